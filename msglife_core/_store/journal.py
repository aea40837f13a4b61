"""Queries on inbound events: accept, pending, claim, complete and release."""

import json
from collections.abc import Mapping, Sequence
from enum import StrEnum

from attrs import frozen

from .._model.event import Event
from .._model.jsontype import Json
from . import codec
from .database import Row, Transaction

CRASHES_BEFORE_ISOLATION = 2


class EventState(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    DONE = "done"
    DROPPED = "dropped"
    DEAD = "dead"


@frozen
class Entry:
    """A journalled event. A turn's counts and notes are on its first entry."""

    id: int
    account: str
    state: EventState
    turn: int | None
    """The first entry of the turn that it belongs to. Set once it is admitted."""
    failures: int
    crashes: int
    """Runs that a crash cut while others ran too, so that it could not be blamed."""
    detail: str | None
    notes: Mapping[str, Json]
    received_at: float
    finished_at: float | None
    event: Event


_SELECT = """
    SELECT id, account, state, turn, failures, crashes, detail, notes, received_at, finished_at,
           body
    FROM msglife_events WHERE body IS NOT NULL
"""


def accept(tx: Transaction, account: str, event: Event, now: float) -> bool:
    """False if the event was seen before."""
    rows = tx.execute(
        """INSERT INTO msglife_events (account, identity, conversation, state, received_at, body)
           VALUES (?, ?, ?, 'pending', ?, ?) ON CONFLICT (account, identity) DO NOTHING
           RETURNING id""",
        (account, event.id, event.conversation, now, codec.dump(event)),
    )
    return bool(rows)


def state_of(tx: Transaction, account: str, identity: str) -> EventState:
    sql = "SELECT state FROM msglife_events WHERE account = ? AND identity = ?"
    rows = tx.execute(sql, (account, identity))
    return EventState(rows[0][0]) if rows else EventState.DONE


def was_accepted_before(tx: Transaction, account: str, identity: str, moment: float) -> bool:
    sql = "SELECT 1 FROM msglife_events WHERE account = ? AND identity = ? AND received_at < ?"
    return bool(tx.execute(sql, (account, identity, moment)))


def select(tx: Transaction, clause: str, *parameters: object) -> list[Entry]:
    """`clause` is a condition with what follows it, and holds no user's text."""
    return [_entry(row) for row in tx.execute(f"{_SELECT} AND {clause}", parameters)]


def pending(
    tx: Transaction, account: str, conversation: str, limit: int, after: int = 0
) -> list[Entry]:
    clause = """account = ? AND conversation = ? AND finished_at IS NULL AND id > ?
                ORDER BY urgency DESC, id LIMIT ?"""
    return select(tx, clause, account, conversation, after, limit)


def conversations_waiting(tx: Transaction, account: str) -> list[str]:
    rows = tx.execute(
        """SELECT conversation FROM msglife_events WHERE account = ? AND finished_at IS NULL
           GROUP BY conversation ORDER BY min(id)""",
        (account,),
    )
    return [conversation for (conversation,) in rows]


def open_turns(tx: Transaction, account: str, conversation: str) -> set[int]:
    rows = tx.execute(
        """SELECT turn FROM msglife_events
           WHERE account = ? AND conversation = ? AND finished_at IS NULL AND turn IS NOT NULL""",
        (account, conversation),
    )
    return {turn for (turn,) in rows}


def claim(tx: Transaction, ids: Sequence[int]) -> None:
    """Fix a turn's members, and note that it runs."""
    _update(tx, ids, "state = 'running', turn = ?", ids[0])


def release(tx: Transaction, ids: Sequence[int], failures: int, detail: str | None) -> None:
    _update(tx, ids, "state = 'pending', failures = ?, detail = ?", failures, detail)


def complete(
    tx: Transaction, ids: Sequence[int], state: EventState, now: float, detail: str | None = None
) -> bool:
    """False if they were finished already."""
    return _update(tx, ids, "state = ?, finished_at = ?, detail = ?", state.value, now, detail)


def put_first(tx: Transaction, id: int) -> None:
    """Make an admitted event a turn of its own, ahead of the conversation's queue."""
    _update(tx, [id], "urgency = 1, turn = id")


def save_notes(tx: Transaction, id: int, notes: Mapping[str, Json]) -> None:
    _update(tx, [id], "notes = ?", codec.to_json(notes))


def release_crashed(tx: Transaction, account: str) -> None:
    """Put back the turns that the last owner left running. Only one that ran alone is blamed."""
    tx.execute(
        """UPDATE msglife_events SET state = 'pending',
                detail = 'the process ended while the handler ran',
                failures = failures + CASE WHEN crashes < ? THEN 0 ELSE 1 END,
                crashes = crashes + CASE WHEN crashes < ? THEN 1 ELSE 0 END
            WHERE account = ? AND finished_at IS NULL AND state = 'running'""",
        (CRASHES_BEFORE_ISOLATION, CRASHES_BEFORE_ISOLATION, account),
    )


def release_running(tx: Transaction, account: str) -> None:
    """Put back the turns that a clean stop has cancelled, at no cost to them."""
    tx.execute(
        """UPDATE msglife_events SET state = 'pending'
           WHERE account = ? AND finished_at IS NULL AND state = 'running'""",
        (account,),
    )


def forget_identities(tx: Transaction, account: str) -> None:
    """Another bot numbers its events afresh, and must not have them taken for repeats."""
    tx.execute(
        "UPDATE msglife_events SET identity = 'former:' || CAST(id AS TEXT) WHERE account = ?",
        (account,),
    )


def _update(tx: Transaction, ids: Sequence[int], assignments: str, *values: object) -> bool:
    sql = f"""UPDATE msglife_events SET {assignments}
              WHERE id IN ({", ".join("?" * len(ids))}) AND finished_at IS NULL RETURNING id"""
    return bool(tx.execute(sql, (*values, *ids)))


def _entry(row: Row) -> Entry:
    id, account, state, turn, failures, crashes, detail, notes, received_at, finished_at, body = row
    return Entry(
        id=id,
        account=account,
        state=EventState(state),
        turn=turn,
        failures=failures,
        crashes=crashes,
        detail=detail,
        notes=json.loads(notes) if notes else {},
        received_at=received_at,
        finished_at=finished_at,
        event=codec.load(body, Event),
    )
