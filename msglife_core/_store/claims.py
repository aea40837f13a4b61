"""Claiming ready turns for a run, and storing the state that each run leaves its turn in."""

from collections.abc import Collection, Sequence
from itertools import islice
from typing import NamedTuple

from attrs import Factory, define

from . import inbox, questions, runs, threads
from .inbox import Entry
from .threads import Thread, ThreadChange
from .turns import FOR_ANY_HOLDER, NOT_DONE, TurnState, promote
from .work import (
    LARGEST_FLOAT,
    LOCKED,
    LOCKED_OR_SKIPPED,
    Row,
    Stage,
    Transaction,
    among,
    as_ids,
    as_rows,
    batched,
    given,
)

_FINISHED = (TurnState.DONE, TurnState.DEAD)
_READY = f"""
    SELECT t.id, t.conversation, t.thread, runs + 1, failures, strikes, crashes, refusal,
           is_interrupted, detail, opened_at,
           (SELECT state FROM msglife_threads
            WHERE account = t.account AND conversation = t.conversation AND thread = t.thread)
    FROM msglife_turns t WHERE t.account = ? AND {NOT_DONE} AND state = 'ready'"""
_LATEST_CONSIDERED = 200
_MOVED = {"failures": int, "detail": str, "reply": str}
# An interrupt may have come while the run was ending in a wait.
_SKIPS_WAIT = "is_interrupted = 1 AND given.state IN ('waiting', 'suspended')"
_STILL_HELD = f"SELECT id, runs FROM msglife_turns WHERE {among()} AND holder IS NOT NULL {LOCKED}"
_MOVE = f"""
    UPDATE msglife_turns SET {", ".join(f"{name} = given.{name}" for name in _MOVED)},
        state = CASE WHEN {_SKIPS_WAIT} THEN 'ready' ELSE given.state END,
        due_at = CASE WHEN {_SKIPS_WAIT} THEN 0 ELSE given.due_at END,
        waits_since = given.now, crashes = 0,
        holder = CASE WHEN given.state IN ('running', 'asking') THEN holder END,
        finished_at = CASE WHEN given.state IN ('done', 'dead') THEN given.now END
    FROM {given(id=int, state=str, due_at=float, **_MOVED, now=float)}
    WHERE msglife_turns.id = given.id"""


@define
class Claim:
    """One run of a turn, which this process now holds."""

    id: int
    thread: Thread
    run: int
    """Counts every run from 1. A write that names an earlier one is refused."""
    failures: int
    strikes: int
    """Crashes that the evidence blames on it."""
    crashes: int
    refusal: str | None
    is_interrupted: bool
    detail: str | None
    opened_at: float
    thread_state: str | None
    entries: list[Entry] = Factory(list)


class Claimant(NamedTuple):
    """A process with room for more of an account's turns."""

    account: str
    holder: str
    room: int
    room_for_busy: int
    """Past this many, it takes only turns of conversations that have no other running."""
    busy: set[str]
    is_owner: bool = True


@define
class Move:
    """The state that a run leaves its turn in."""

    claim: Claim
    state: TurnState
    now: float
    due_at: float = 0
    detail: str | None = None
    is_failure: bool = False
    awaits: Collection[str] = ()
    """The tags of the questions whose answers end the wait."""
    reply: str | None = None
    """The token of the intent that goes `Together` with this."""
    thread_changes: Sequence[ThreadChange] = ()
    took_effect: bool = False


@batched(Stage.READS)
def claim(tx: Transaction, claimants: list[Claimant]) -> list[list[Claim]]:
    """Begin a run of as many ready turns as each claimant has room for."""
    merged: dict[tuple[str, str], Claimant] = {}
    for each in claimants:
        if other := merged.get(each[:2]):
            rooms = each.room + other.room, each.room_for_busy + other.room_for_busy
            each = Claimant(*each[:2], *rooms, each.busy | other.busy, each.is_owner)
        merged[each[:2]] = each
    claimed = {key: _claim(tx, claimant) for key, claimant in merged.items()}
    by_id = {claim.id: claim for claims in claimed.values() for claim in claims}
    for entry in inbox.of_turns(tx, list(by_id)) if by_id else ():
        assert entry.turn
        by_id[entry.turn].entries.append(entry)
    unshared = {key: iter(claims) for key, claims in claimed.items()}
    return [list(islice(unshared[each[:2]], each.room)) for each in claimants]


def _choose(tx: Transaction, claimant: Claimant) -> list[Row]:
    """The turns that have waited longest, and for the last of the room, those of quiet chats."""
    account, _, room, room_for_busy, _, is_owner = claimant
    ready = _READY if is_owner else f"{_READY} AND {FOR_ANY_HOLDER}"
    oldest = tx.execute(f"{ready} ORDER BY due_at, id LIMIT ? {LOCKED_OR_SKIPPED}", (account, room))
    chosen = oldest[:room_for_busy]
    busy = claimant.busy.union(row[1] for row in chosen)

    def add_quiet(rows: Sequence[Row]) -> None:
        for row in rows:
            if len(chosen) < room and row[1] not in busy:
                busy.add(row[1])
                chosen.append(row)

    add_quiet(oldest[room_for_busy:])
    if len(chosen) < len(oldest) == room:
        # A quiet chat's turn is looked for as it arrives, so a long line need not be read.
        latest = f"{ready} ORDER BY due_at DESC, id DESC LIMIT ? {LOCKED_OR_SKIPPED}"
        add_quiet(tx.execute(latest, (account, _LATEST_CONSIDERED))[::-1])
    return chosen


def _claim(tx: Transaction, claimant: Claimant) -> list[Claim]:
    account, holder = claimant.account, claimant.holder
    if rows := _choose(tx, claimant):
        tx.execute(
            f"""UPDATE msglife_turns SET state = 'running', runs = runs + 1, holder = ?,
                    gathering = NULL WHERE {among()}""",
            (holder, as_ids([row[0] for row in rows])),
        )
    return [Claim(row[0], Thread(account, row[1], row[2]), *row[3:]) for row in rows]


@batched(Stage.TURN_ENDS)
def move(tx: Transaction, moves: list[Move]) -> list[bool]:
    """False if the run no longer holds its turn, as when this very write was committed before."""
    # Locked first, so that an answer either shows below, or waits and then ends the turn's wait.
    held = set(tx.execute(_STILL_HELD, (as_ids([move.claim.id for move in moves]),)))
    answered = questions.answered_among(tx, [tag for move in moves for tag in move.awaits])
    rows, freed, changes = {}, dict[Thread, None](), list[ThreadChange]()
    gone_wrong = []
    for each in moves:
        claim, state, due_at = each.claim, each.state, min(each.due_at, LARGEST_FLOAT)
        each.took_effect = (claim.id, claim.run) in held
        if not each.took_effect:
            continue
        if answered.intersection(each.awaits):
            state, due_at = TurnState.QUEUED if state is TurnState.SUSPENDED else state, 0
        if state not in (TurnState.RUNNING, TurnState.ASKING):
            held.remove((claim.id, claim.run))
        if each.state in (*_FINISHED, TurnState.SUSPENDED):
            freed[claim.thread] = None
        failures = claim.failures + each.is_failure
        rows[claim.id] = (claim.id, state, due_at, failures, each.detail, each.reply, each.now)
        changes += each.thread_changes
        if each.detail and each.state is not TurnState.DONE:
            ending = runs.FAILED if each.is_failure else runs.PUT_OFF
            gone_wrong.append(runs.RunRecord(claim.id, claim.run, ending, each.detail, each.now))
    if rows:
        tx.execute(_MOVE, (as_rows(list(rows.values())),))
    runs.save(tx, gone_wrong)
    threads.save(tx, changes, moves[-1].now)
    promote(tx, freed, moves[-1].now)
    return [each.took_effect for each in moves]


def drop(tx: Transaction, claim: Claim, now: float) -> None:
    """Remove a turn that no event made worth running."""
    inbox.sort(tx, [inbox.Sorted(entry.id, None, claim.refusal) for entry in claim.entries])
    tx.execute("DELETE FROM msglife_turns WHERE id = ?", (claim.id,))
    promote(tx, [claim.thread], now)
