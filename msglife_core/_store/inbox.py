"""Queries on inbound events. An event is `new` until it is `dropped`, or `taken` by a turn."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from .._model.event import Event, Sender, is_said_in_chat
from .._text.clean import clean
from . import codec
from .work import Row, Stage, Transaction, among, as_ids, as_rows, batched, given

ANSWER, FOLLOW_UP = "answered a question", "a follow-up"
"""The `detail` of an event that a turn took after it had begun."""

FROM_STRANGERS = ("not_allowed", "unverified", "bot", "unreadable", "no_content", "failure_notice")
"""The `DropReason`s that need no admitted sender."""
STRANGERS_KEPT = 500
_STRANGER = f"state = 'dropped' AND detail IN {FROM_STRANGERS}"
# No address is longer, and PostgreSQL cannot index more than about 2,700 bytes.
_LONGEST_NAME = 600

_NEW = dict.fromkeys(("account", "identity", "conversation", "thread", "message", "digest"), str)
_ACCEPT = f"""
    INSERT INTO msglife_inbox (state, {", ".join(_NEW)}, body, received_at)
    SELECT 'new', {", ".join(_NEW)}, body, received_at
    FROM {given(**_NEW, body=str, received_at=float)} WHERE true ORDER BY position
    ON CONFLICT (account, identity) DO NOTHING"""
_SORT = f"""
    UPDATE msglife_inbox SET state = given.state, turn = given.turn, detail = given.detail
    FROM {given(id=int, state=str, turn=int, detail=str)} WHERE msglife_inbox.id = given.id"""
_PROGRESS = f"""
    SELECT given.identity, e.state = 'new' OR (e.detail IS NULL AND t.runs = 0),
           e.state = 'new' OR (t.state NOT IN ('done', 'dead') AND coalesce(e.detail, '') <> ?)
    FROM {given(identity=str)} CROSS JOIN msglife_inbox e
    LEFT JOIN msglife_turns t ON t.id = e.turn WHERE e.account = ? AND e.identity = given.identity
"""


class Entry(NamedTuple):
    """A journalled event."""

    id: int
    turn: int | None
    detail: str | None
    received_at: float
    event: Event


class Sorted(NamedTuple):
    """Where an event goes: into a turn, or else it is dropped, with `detail` as the reason."""

    id: int
    turn: int | None
    detail: str | None = None


class Reach(NamedTuple):
    """How far an event has come."""

    is_dispatched: bool
    is_finished: bool


def row_for(account: str, event: Event, body: str, now: float) -> Row:
    return account, event.id, event.conversation, *search_columns(event), body, now


@batched(Stage.EVENTS)
def accept(tx: Transaction, lists: list[list[Row]]) -> list[None]:
    """Journal the events that have not been seen before."""
    if rows := [row for rows in lists for row in rows]:
        tx.execute(_ACCEPT, (as_rows(rows),))
    return [None] * len(lists)


def search_columns(event: Event) -> tuple[str, str | None, str | None]:
    """Its thread, the message that it is a version of, and a digest of that version."""
    thread = indexable(event.thread or "")
    if event.message_id is None or not is_said_in_chat(event):
        return thread, None, None
    # A file with no id may have been swapped, so the event's own id makes the version differ.
    said = event.text, [(media.name, media.id or event.id) for media in event.media]
    digest = hashlib.blake2s(ascii(said).encode(), digest_size=8).hexdigest()
    return thread, indexable(event.message_id), digest


def indexable(name: str) -> str:
    """Shorten a name to fit an index, or its event would be refused and redelivered for ever."""
    name = clean(str(name))
    if len(name) <= _LONGEST_NAME:
        return name
    return f"{name[:100]}…{hashlib.sha256(name.encode()).hexdigest()}"


def select(tx: Transaction, clause: str, *parameters: object) -> list[Entry]:
    """`clause` is a condition with what follows it, and holds no user's text."""
    sql = f"""SELECT id, turn, detail, received_at, body FROM msglife_inbox
              WHERE body IS NOT NULL AND {clause}"""
    rows = tx.execute(sql, parameters)
    return [Entry(id, turn, detail, at, event_in(body)) for id, turn, detail, at, body in rows]


def event_in(body: str) -> Event:
    try:
        return codec.load(body, Event)
    except Exception as error:
        why = f"the stored event cannot be read ({type(error).__name__})"
        return Event(id="", conversation="", sender=Sender(""), unreadable=why)


def by_ids(tx: Transaction, ids: Sequence[int]) -> list[Entry]:
    return select(tx, f"{among()} ORDER BY id", as_ids(ids))


def unsorted(tx: Transaction, account: str, limit: int) -> list[Entry]:
    return select(tx, "account = ? AND state = 'new' ORDER BY id LIMIT ?", account, limit)


def are_unsorted(tx: Transaction, ids: Sequence[int]) -> bool:
    sql = f"SELECT count(*) FROM msglife_inbox WHERE {among()} AND state || '' = 'new'"
    return tx.execute(sql, (as_ids(ids),)) == [(len(ids),)]


def of_turns(tx: Transaction, turns: Sequence[int]) -> list[Entry]:
    return select(tx, f"{among('turn')} AND turn IS NOT NULL ORDER BY id + 0", as_ids(turns))


def sort(tx: Transaction, events: Sequence[Sorted]) -> None:
    rows = [(id, "taken" if turn else "dropped", turn, detail) for id, turn, detail in events]
    tx.execute(_SORT, (as_rows(rows),))


def take_back(tx: Transaction, account: str, edit: Entry) -> None:
    """After a deletion or an empty edit, no version of its message is found again."""
    message = indexable(edit.event.message_id or "")
    tx.execute(
        """UPDATE msglife_inbox SET message = NULL
           WHERE account = ? AND conversation = ? AND message = ? AND id <= ?""",
        (account, edit.event.conversation, message, edit.id),
    )


def last_version(tx: Transaction, account: str, conversation: str, message: str) -> Event | None:
    versions = "account = ? AND conversation = ? AND message = ? ORDER BY id DESC LIMIT 1"
    found = select(tx, versions, account, conversation, indexable(message))
    return found[0].event if found else None


def rewrite(tx: Transaction, id: int, event: Event) -> None:
    sql = "UPDATE msglife_inbox SET body = ?, thread = ? WHERE id = ?"
    tx.execute(sql, (codec.dump(event), indexable(event.thread or ""), id))


def forget_older_strangers(tx: Transaction, account: str, reason: str) -> None:
    """Anybody can write to a bot, so only the latest of what they wrote is kept."""
    tx.execute(
        f"""DELETE FROM msglife_inbox WHERE account = ? AND detail = ? AND {_STRANGER} AND id <= (
                SELECT id FROM msglife_inbox WHERE account = ? AND detail = ? AND {_STRANGER}
                ORDER BY id DESC LIMIT 1 OFFSET {STRANGERS_KEPT})""",
        (account, reason) * 2,
    )


def same_version_before(tx: Transaction, account: str, edit: Entry) -> list[str | None]:
    """The `detail` of the message's last version, if that said what the edit does."""
    _, message, digest = search_columns(edit.event)
    rows = tx.execute(
        """SELECT digest, detail FROM msglife_inbox
           WHERE account = ? AND conversation = ? AND message = ? AND id < ?
           ORDER BY id DESC LIMIT 1""",
        (account, edit.event.conversation, message, edit.id),
    )
    return [detail for earlier, detail in rows if earlier == digest]


def reach_of(tx: Transaction, account: str, identities: Sequence[str]) -> dict[str, Reach]:
    """An event that the journal has forgotten counts as finished."""
    names = as_rows([(identity,) for identity in identities])
    found = {
        identity: Reach(not (is_undispatched and is_open), not is_open)
        for identity, is_undispatched, is_open in tx.execute(_PROGRESS, (ANSWER, names, account))
    }
    return {identity: found.get(identity, Reach(True, True)) for identity in identities}


def last_id(tx: Transaction) -> int:
    return int(tx.execute("SELECT coalesce(max(id), 0) FROM msglife_inbox")[0][0])


def has_unsorted(tx: Transaction, account: str, more_than: int = 0) -> bool:
    sql = "SELECT 1 FROM msglife_inbox WHERE account = ? AND state = 'new' LIMIT 1 OFFSET ?"
    return bool(tx.execute(sql, (account, more_than)))


def forget_identities(tx: Transaction, account: str) -> None:
    """Another bot numbers its events afresh, and must not have them taken for repeats."""
    tx.execute(
        """UPDATE msglife_inbox SET identity = 'former:' || CAST(id AS TEXT), message = NULL
           WHERE account = ?""",
        (account,),
    )
