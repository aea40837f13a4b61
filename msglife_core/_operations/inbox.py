"""Looking through inbound events, and running again those that got no answer."""

from collections.abc import AsyncIterator, Callable, Sequence
from datetime import timedelta
from functools import partial
from typing import TypedDict, Unpack

from .._model.event import DropReason
from .._store import journal, repairs, signals
from .._store.database import Transaction
from .._store.journal import Entry, EventState
from .._store.search import DEAD_EVENT, OPEN_EVENT, Search, among
from .._store.signals import Signal
from .desk import Desk, OnProgress, choice, is_id, moment
from .records import Refused, StoredEvent, Tally

STATUSES = {
    "dead": (DEAD_EVENT,),
    "dropped": ("state = 'dropped'",),
    "pending": (f"{OPEN_EVENT} AND state = 'pending'",),
    "running": (f"{OPEN_EVENT} AND state = 'running'",),
    "done": ("state = 'done'",),
}
REASONS = {reason: reason for reason in (*map(str, DropReason), "dismissed")}

_Action = Callable[[Transaction, Entry], int]


class EventFilter(TypedDict, total=False):
    status: str | None
    """`dead`, `dropped`, `pending`, `running` or `done`."""
    reason: str | None
    """Those that were dropped for this `DropReason`."""
    source: str | None
    """An account, or an address."""
    older_than: float | timedelta | None
    newer_than: float | timedelta | None


class InboxOperator:
    """An action on a dead letter takes its whole turn along: the album, or the burst."""

    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._database = desk.database

    async def list(
        self, *, last: int | None = None, **where: Unpack[EventFilter]
    ) -> AsyncIterator[StoredEvent]:
        """Oldest first. Without a `status`, all that are not `done`."""
        async for ids in self._desk.pages(await self._search(where, "state <> 'done'"), last):
            for entry in await self._database.read(partial(_load, ids)):
                yield _describe(entry)

    async def show(self, id: int) -> StoredEvent:
        return _describe(await self._database.read(partial(_get, id)))

    async def retry(self, id: int) -> StoredEvent:
        """Run a dead letter again, or let a dropped event through to the handler."""
        return await self._act(id, _reopen)

    async def dismiss(self, id: int) -> StoredEvent:
        """Leave a dead letter unanswered. It is then `dropped`, and retention removes it."""
        return await self._act(id, self._dismiss)

    async def retry_all(
        self, *, on_progress: OnProgress | None = None, **where: Unpack[EventFilter]
    ) -> Tally:
        """The dead letters that match, or with a `reason`, the dropped events."""
        if where.get("status") == "dropped" and not where.get("reason"):
            raise ValueError("Name a reason, or echoes and strangers would be answered too.")
        rows = await self._search(where, DEAD_EVENT)
        return await self._desk.work_through(rows, partial(_act_on_each, _reopen), on_progress)

    async def dismiss_all(
        self, *, on_progress: OnProgress | None = None, **where: Unpack[EventFilter]
    ) -> Tally:
        rows, dismiss = await self._search(where, DEAD_EVENT), partial(_act_on_each, self._dismiss)
        return await self._desk.work_through(rows, dismiss, on_progress)

    async def _search(self, where: EventFilter, unless_given: str) -> Search:
        for name in where.keys() - EventFilter.__optional_keys__:
            raise TypeError(f"{name!r} is not a filter of events.")
        desk, reason = self._desk, where.get("reason")
        status = where.get("status") or (reason and "dropped")
        sets = choice(STATUSES, status, "an event's status") if status else (unless_given,)
        rows = (
            Search("msglife_events", sets)
            .where("body IS NOT NULL")
            .where("detail = ?", choice(REASONS, reason, "a reason") if reason else None)
            .where("received_at <= ?", desk.ago(where.get("older_than")))
            .where("received_at > ?", desk.ago(where.get("newer_than")))
        )
        return await desk.narrow(rows, where.get("source"))

    async def _act(self, id: int, action: _Action) -> StoredEvent:
        def act(tx: Transaction) -> Entry:
            action(tx, _get(id, tx))
            return _get(id, tx)

        return _describe(await self._database.write(act))

    def _dismiss(self, tx: Transaction, entry: Entry) -> int:
        _require(entry, "dismissed", EventState.DEAD)
        return repairs.dismiss(tx, entry, self._desk.clock.now())


def _reopen(tx: Transaction, entry: Entry) -> int:
    _require(entry, "retried", EventState.DEAD, EventState.DROPPED)
    signals.leave(tx, entry.account, Signal.INBOX, entry.event.conversation)
    return repairs.reopen(tx, entry)


def _act_on_each(action: _Action, ids: Sequence[int], tx: Transaction) -> Tally:
    changed, refusals = 0, {}
    for entry in _load(ids, tx):
        try:
            changed += action(tx, entry)
        except Refused as refusal:
            refusals[entry.id] = str(refusal)
    return Tally(changed, refusals)


def _require(entry: Entry, action: str, *states: EventState) -> None:
    if entry.state not in states:
        raise Refused(f"Event {entry.id} is {entry.state}, so it cannot be {action}.")


def _get(id: int, tx: Transaction) -> Entry:
    if is_id(id) and (found := _load([id], tx)):
        return found[0]
    raise Refused(f"The store has no event {id}; see `msglife inbox list`.")


def _load(ids: Sequence[int], tx: Transaction) -> list[Entry]:
    return journal.select(tx, f"{among(ids)} ORDER BY id", *ids)


def _describe(entry: Entry) -> StoredEvent:
    return StoredEvent(
        id=entry.id,
        address=f"{entry.account}:{entry.event.conversation}",
        status=entry.state,
        reason=entry.detail,
        turn=entry.turn,
        received_at=moment(entry.received_at),
        finished_at=moment(entry.finished_at) if entry.finished_at else None,
        event=entry.event,
    )
