"""Queries on turns. Each thread has at most one at its front, and the others are queued behind.

The owner adds turns while other processes end them, and neither may see the other's change until it
commits. So those others leave `signals_for` what they did, and the owner then promotes again.
"""

from collections.abc import Collection, Sequence
from enum import StrEnum

from attrs import define

from . import inbox
from .signals import Signal, Topic
from .threads import GIVEN, IS_GIVEN, Thread, rows_of
from .work import (
    LOCKED,
    Transaction,
    among,
    as_ids,
    as_rows,
    given,
)


class TurnState(StrEnum):
    """The five from `WAITING` to `ASKING` are at the front of their thread."""

    QUEUED = "queued"
    WAITING = "waiting"
    """For `due_at`: more of an album, a backoff, or a question that no handler waits in."""
    SUSPECT = "suspect"
    """Crashes have cut it twice, so it runs only as `crashes.py` decides."""
    READY = "ready"
    RUNNING = "running"
    ASKING = "asking"
    """Its handler waits in place for an answer, until `due_at`."""
    SUSPENDED = "suspended"
    """It is queued again at `due_at`, or by an answer. Meanwhile its thread moves on."""
    DONE = "done"
    DEAD = "dead"


# The conditions of partial indexes, which a query must repeat to the letter.
NOT_DONE = "state <> 'done'"
AT_FRONT = "state IN ('waiting', 'suspect', 'ready', 'running', 'asking')"
OPEN = f"{NOT_DONE} AND state <> 'dead'"
HELD = f"{NOT_DONE} AND state IN ('running', 'asking')"

CRASHES_TO_SUSPECT = 2
# A suspect runs only on the owner, since the owner's survival is what clears or convicts it.
FOR_ANY_HOLDER = f"needs_owner = 0 AND crashes < {CRASHES_TO_SUSPECT}"

INTERRUPTED, SILENT = "interrupted", "silent"
"""The `detail` of a turn that is done without an answer."""

_FIRST_QUEUED = f"""SELECT id FROM msglife_turns WHERE {IS_GIVEN} AND state = 'queued'
                    ORDER BY urgency DESC, id LIMIT 1"""
_FRONT = f"SELECT id FROM msglife_turns WHERE {IS_GIVEN} AND {AT_FRONT}"
# `due_at` also orders the ready turns, so that a busy thread goes to the back each time.
_PROMOTE = f"""
    UPDATE msglife_turns SET state = CASE WHEN due_at > ? THEN 'waiting' ELSE 'ready' END,
                             due_at = CASE WHEN due_at > ? THEN due_at ELSE ? END
    WHERE id IN (SELECT ({_FIRST_QUEUED}) FROM {given(**GIVEN)} WHERE NOT EXISTS ({_FRONT}))
    AND state || '' = 'queued'"""
_NEW = {
    "id": int,
    **GIVEN,
    "urgency": int,
    "gathering": str,
    "refusal": str,
    "due_at": float,
    "needs_owner": int,
}
_SAVE_NEW = f"""
    INSERT INTO msglife_turns (state, waits_since, opened_at, {", ".join(_NEW)})
    SELECT 'queued', now, now, {", ".join(_NEW)} FROM {given(**_NEW, now=float)} WHERE true
    ON CONFLICT (id) DO UPDATE SET gathering = excluded.gathering, refusal = excluded.refusal,
        due_at = excluded.due_at, waits_since = excluded.waits_since,
        needs_owner = excluded.needs_owner,
        state = CASE WHEN msglife_turns.state = 'queued' THEN 'queued'
                     WHEN excluded.due_at > excluded.waits_since THEN 'waiting' ELSE 'ready' END"""
_GATHERING = f"""
    SELECT t.id, t.account, t.conversation, t.thread, gathering, refusal, due_at, needs_owner
    FROM {given(**GIVEN)} CROSS JOIN msglife_turns t
    WHERE t.account = given.account AND t.conversation = given.conversation
    AND t.thread = given.thread AND gathering IS NOT NULL"""
_END_WAIT = f"""
    UPDATE msglife_turns SET due_at = 0,
        state = CASE state WHEN 'waiting' THEN 'ready' WHEN 'suspended' THEN 'queued' ELSE state END
    WHERE {among()} RETURNING account, conversation, thread"""


@define
class NewTurn:
    """A turn that has not begun, and so may still gain events."""

    id: int
    thread: Thread
    gathering: str | None = None
    """What decides whether another event joins it. None if none can."""
    refusal: str | None = None
    """Why it will be dropped, unless an event that joins it changes that."""
    due_at: float = 0
    needs_owner: bool = False
    """Its reply's route lives in the owner's memory."""
    is_urgent: bool = False


def save_new(tx: Transaction, turns: Collection[NewTurn], now: float) -> None:
    """Store turns that are new or have gained events, queued until `promote`."""
    rows = [
        (t.id, *t.thread, +t.is_urgent, t.gathering, t.refusal, t.due_at, +t.needs_owner, now)
        for t in turns
    ]
    if rows:
        tx.execute(_SAVE_NEW, (as_rows(rows),))


def save_dead(tx: Transaction, id: int, thread: Thread, why: str, now: float) -> None:
    tx.execute(
        """INSERT INTO msglife_turns
               (id, account, conversation, thread, state, detail, opened_at, finished_at)
           VALUES (?, ?, ?, ?, 'dead', ?, ?, ?)""",
        (id, *thread, why, now, now),
    )


def gathering_in(tx: Transaction, places: Collection[Thread]) -> list[NewTurn]:
    rows = sorted(tx.execute(_GATHERING, (rows_of(places),))) if places else ()
    return [NewTurn(row[0], Thread(*row[1:4]), *row[4:]) for row in rows]


def are_gathering(tx: Transaction, ids: Sequence[int]) -> bool:
    """Whether all these turns still gather events. It locks them, so nobody claims them now."""
    sql = f"SELECT id FROM msglife_turns WHERE {among()} AND length(gathering) > 0 {LOCKED}"
    return not ids or len(tx.execute(sql, (as_ids(ids),))) == len(ids)


def being_answered(tx: Transaction, places: Collection[Thread]) -> set[Thread]:
    """The threads whose front turn is a message that was meant for the bot."""
    sql = f"""SELECT account, conversation, thread FROM {given(**GIVEN)}
              WHERE EXISTS ({_FRONT} AND refusal IS NULL AND EXISTS (
                  SELECT 1 FROM msglife_inbox e
                  WHERE e.id = msglife_turns.id AND digest IS NOT NULL))"""
    return {Thread(*row) for row in tx.execute(sql, (rows_of(places),))} if places else set()


def promote(tx: Transaction, places: Collection[Thread], now: float) -> None:
    """Bring the next turn to the front of each of these threads that has none there."""
    if places:
        tx.execute(_PROMOTE, (now, now, now, rows_of(places)))


def interrupt(tx: Transaction, thread: Thread, by: int) -> int | None:
    """Mark the thread's front turn and return its id, unless it is an interrupt yet to run."""
    rows = tx.execute(
        f"""UPDATE msglife_turns SET is_interrupted = 1, gathering = NULL, due_at = 0,
                state = CASE WHEN state IN ('waiting', 'suspect') THEN 'ready' ELSE state END
            WHERE id < ? AND (urgency = 0 OR runs > 0) AND finished_at IS NULL
            AND id = (SELECT ({_FRONT}) FROM {given(**GIVEN)}) RETURNING id""",
        (by, rows_of([thread])),
    )
    return rows[0][0] if rows else None


def threads_busy_for(tx: Transaction, chat: Thread, sender: str) -> set[Thread]:
    """The threads of a conversation in which a turn of this sender's has begun."""
    sql = f"""SELECT id, thread FROM msglife_turns WHERE account = ? AND conversation = ?
              AND {AT_FRONT}"""
    names = {row[0]: row[1] for row in tx.execute(sql, chat[:2])}
    entries = (each for each in inbox.of_turns(tx, list(names)) if each.id in names)
    return {chat._replace(name=names[e.id]) for e in entries if e.event.sender.id == sender}


def interrupt_suspended(tx: Transaction, thread: Thread, sender: str, now: float) -> None:
    """Mark the sender's suspended turns in the thread, and end their waits."""
    sql = """SELECT id FROM msglife_turns
             WHERE account = ? AND conversation = ? AND thread = ? AND state = 'suspended'"""
    entries = inbox.of_turns(tx, [id for (id,) in tx.execute(sql, thread)])
    ids = [each.id for each in entries if each.id == each.turn and each.event.sender.id == sender]
    tx.execute(f"UPDATE msglife_turns SET is_interrupted = 1 WHERE {among()}", (as_ids(ids),))
    end_waits(tx, ids, now)


def interrupted(tx: Transaction, account: str) -> list[int]:
    sql = f"SELECT id FROM msglife_turns WHERE account = ? AND {HELD} AND is_interrupted = 1"
    return [id for (id,) in tx.execute(sql, (account,))]


def end_waits(tx: Transaction, ids: Sequence[int], now: float) -> set[Thread]:
    """Let turns go on whose time or answer has come. Return their threads."""
    places = {Thread(*row) for row in tx.execute(_END_WAIT, (as_ids(ids),))} if ids else set()
    promote(tx, places, now)
    return places


def due(tx: Transaction, account: str, now: float, limit: int) -> list[int]:
    sql = f"""SELECT id FROM msglife_turns WHERE account = ? AND {NOT_DONE}
              AND state IN ('waiting', 'suspended') AND due_at <= ? LIMIT ?"""
    return [id for (id,) in tx.execute(sql, (account, now, limit))]


def end_waits_of_queued(tx: Transaction, account: str, now: float) -> None:
    """Clear queued turns' past due times, for if the clock went back nothing would wake them."""
    sql = f"""UPDATE msglife_turns SET due_at = 0 WHERE account = ? AND {NOT_DONE}
              AND state = (SELECT ?) AND due_at > 0 AND due_at <= ?"""
    tx.execute(sql, (account, "queued", now))


def next_due(tx: Transaction, account: str, now: float) -> float | None:
    # A planner that saw the state could take that state's own index, which is in another order.
    first = f"""(SELECT due_at FROM msglife_turns WHERE account = ? AND {NOT_DONE}
                 AND state = (SELECT ?) AND due_at > ? ORDER BY due_at LIMIT 1)"""
    [times] = tx.execute(
        f"SELECT {first}, {first}, {first}",
        (account, "waiting", -1, account, "suspended", -1, account, "queued", now),
    )
    return min((time for time in times if time is not None), default=None)


def restart_waits(tx: Transaction, account: str, now: float, *, of_new_turns: bool) -> None:
    """Begin anew each wait that the clock has gone back past, and if asked, each gathering."""
    tx.execute(
        f"""UPDATE msglife_turns SET due_at = ? + (due_at - waits_since), waits_since = ?
            WHERE account = ? AND {NOT_DONE} AND state IN ('waiting', 'queued') AND due_at > 0
            AND (waits_since > ? OR (runs = 0 AND ? = 1))""",
        (now, now, account, now, int(of_new_turns)),
    )


def signals_for(thread: Thread, *, waits: bool = False) -> list[Signal]:
    """What a process that is not the account's owner leaves with a change to one of its turns."""
    changed = Signal(thread.account, Topic.TURN, thread.conversation, body=thread.name)
    return [changed, Signal(thread.account, Topic.WAIT)] if waits else [changed]


def promote_signalled(tx: Transaction, received: Sequence[Signal], now: float) -> None:
    changed = (each for each in received if each.topic is Topic.TURN)
    promote(tx, dict.fromkeys(Thread(s.account, s.conversation, s.body) for s in changed), now)


def queued_behind(tx: Transaction, thread: Thread, limit: int) -> list[int]:
    """The thread's next turns that have not begun, but for interrupts."""
    sql = f"""SELECT id FROM msglife_turns WHERE account = ? AND conversation = ? AND thread = ?
              AND state = 'queued' AND urgency = 0 AND runs = 0 AND refusal IS NULL
              ORDER BY id LIMIT {limit} {LOCKED}"""
    return [id for (id,) in tx.execute(sql, thread)]


def remove(tx: Transaction, ids: Sequence[int]) -> None:
    tx.execute(f"DELETE FROM msglife_turns WHERE {among()}", (as_ids(ids),))


def put_back(tx: Transaction, account: str, holder: str, *, but: Sequence[int] = ()) -> None:
    """Release the turns whose handlers were stopped, at no cost to them."""
    tx.execute(
        f"""UPDATE msglife_turns SET holder = NULL,
                state = CASE WHEN state = 'asking' THEN 'waiting' ELSE 'ready' END
            WHERE account = ? AND {HELD} AND holder = ? AND NOT {among()}""",
        (account, holder, as_ids(but)),
    )


def are_open(tx: Transaction, ids: Sequence[int]) -> set[int]:
    sql = f"SELECT id FROM msglife_turns WHERE {among()} AND finished_at IS NULL"
    return {id for (id,) in tx.execute(sql, (as_ids(ids),))}


def is_any_due_by(tx: Transaction, account: str, moment: float) -> bool:
    """Whether a turn will run by then of itself, rather than when a person answers."""
    sql = f"""SELECT 1 FROM msglife_turns t WHERE account = ? AND {NOT_DONE}
              AND state IN ('waiting', 'suspect') AND due_at <= ? AND NOT EXISTS (
                  SELECT 1 FROM msglife_questions WHERE turn = t.id AND state || '' = 'open')
              LIMIT 1"""
    return bool(tx.execute(sql, (account, moment)))


def has_unfinished(tx: Transaction, account: str) -> bool:
    sql = f"SELECT 1 FROM msglife_turns WHERE account = ? AND {OPEN} LIMIT 1"
    return inbox.has_unsorted(tx, account) or bool(tx.execute(sql, (account,)))
