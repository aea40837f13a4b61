"""Looking through inbound events, and running again those that got no answer."""

from collections.abc import AsyncIterator, Callable, Sequence
from functools import partial
from typing import ClassVar, Unpack

from .._inbound.sorting import is_empty
from .._model.event import DropReason
from .._store import fates, repairs, signals
from .._store.fates import FoundEvent, Outcome
from .._store.search import Search
from .._store.signals import Signal, Topic
from .._store.work import Transaction
from .context import AdminContext
from .filters import Ages, check_names, choice, is_id, of_age
from .paging import OnProgress, Pager
from .records import Page, Refused, StoredEvent, Tally, moment

_STATUSES = {status: status for status in fates.STATUSES}
_OUTCOMES = {outcome.value: outcome for outcome in Outcome}
_REASONS = {reason: reason for reason in (*map(str, DropReason), fates.DISMISSED)}

_Action = Callable[[Transaction, StoredEvent], int]
"""An action on one event, which returns how many events it changed."""


class EventFilter(Ages, total=False):
    """Which events an operator means."""

    status: str | None
    """`dead`, `dropped`, `pending`, `running` or `done`."""
    outcome: str | None
    """An `Outcome`."""
    reason: str | None
    """Those that were dropped for this `DropReason`. Only `echo` gives the bot's own echoes."""
    source: str | None
    """An account, or an address."""


class InboxOperator:
    """An action on a dead letter takes its whole turn along: the album, or the burst."""

    STATUSES: ClassVar[Sequence[str]] = tuple(_STATUSES)
    """What a filter's `status` takes."""
    REASONS: ClassVar[Sequence[str]] = tuple(_REASONS)
    """What a filter's `reason` takes."""

    def __init__(self, context: AdminContext) -> None:
        self._context = context
        self._store = context.store
        self._clock = context.clock
        self._pager = Pager(context.store, context.clock)

    async def list(
        self, *, last: int | None = None, **where: Unpack[EventFilter]
    ) -> AsyncIterator[StoredEvent]:
        """Oldest first. Without a `status`, `outcome` or `reason`, those that have no answer."""
        async for stored in self._pager.each(await self._search(where), where, last, _load):
            yield stored

    async def page(
        self, *, cursor: str | None = None, limit: int = 50, **where: Unpack[EventFilter]
    ) -> Page[StoredEvent]:
        """As `list`, but newest first. For the older ones, give its `next` as the cursor."""
        return await self._pager.page(await self._search(where), where, cursor, limit, _load)

    async def show(self, id: int) -> StoredEvent:
        return await self._store.read(partial(_get, id))

    async def retry(self, id: int, *, repeat_steps: bool = False) -> StoredEvent:
        """Run a dead letter again, or let a dropped event through to the handler.

        `repeat_steps` says that the turn's steps in doubt took no effect, so they run again.
        """

        def reopen(tx: Transaction, stored: StoredEvent) -> int:
            if repeat_steps and stored.turn:
                repairs.forget_steps_in_doubt(tx, stored.turn)
            return self._reopen(tx, stored)

        return await self._act(id, reopen)

    async def dismiss(self, id: int) -> StoredEvent:
        """Leave a dead letter unanswered. It is then `dropped`, and retention removes it."""
        return await self._act(id, self._dismiss)

    async def retry_all(
        self, *, on_progress: OnProgress | None = None, **where: Unpack[EventFilter]
    ) -> Tally:
        """The dead letters that match, or with a `reason`, the dropped events."""
        if "dropped" in (where.get("status"), where.get("outcome")) and not where.get("reason"):
            raise ValueError("Name a reason, or bots and strangers would be answered too.")
        rows = await self._search(where, unless_given="dead")
        return await self._pager.work_through(
            rows, partial(_act_on_each, self._reopen), on_progress
        )

    async def dismiss_all(
        self, *, on_progress: OnProgress | None = None, **where: Unpack[EventFilter]
    ) -> Tally:
        rows = await self._search(where, unless_given="dead")
        return await self._pager.work_through(
            rows, partial(_act_on_each, self._dismiss), on_progress
        )

    async def _search(self, where: EventFilter, unless_given: str | None = None) -> Search:
        check_names(where, EventFilter.__optional_keys__, "events")
        status, outcome, reason = where.get("status"), where.get("outcome"), where.get("reason")
        status = status or (reason and "dropped") or (None if outcome else unless_given)
        rows = fates.unanswered()
        if status or outcome:
            rows = fates.having(
                choice(_STATUSES, status, "an event's status") if status else None,
                choice(_OUTCOMES, outcome, "an outcome") if outcome else None,
                choice(_REASONS, reason, "a reason") if reason else None,
            )
        rows = of_age(rows.where("body IS NOT NULL"), "received_at", where, self._clock)
        return await self._context.narrow(rows, where.get("source"))

    async def _act(self, id: int, action: _Action) -> StoredEvent:
        def act(tx: Transaction) -> StoredEvent:
            action(tx, _get(id, tx))
            return _get(id, tx)

        return await self._store.write_for_owner(act)

    def _reopen(self, tx: Transaction, stored: StoredEvent) -> int:
        _require(stored, "retried", "dead", "dropped")
        if stored.event.unreadable:
            raise Refused(f"Event {stored.id} cannot be read, so no handler could answer it.")
        if is_empty(stored.event):
            raise Refused(f"Event {stored.id} holds nothing that a handler could answer.")
        account, now = stored.address.partition(":")[0], self._clock.now()
        signals.leave(tx, [Signal(account, Topic.INBOX, stored.event.conversation)])
        reopened = stored.turn and repairs.reopen_turn(tx, stored.turn, now)
        return reopened or repairs.admit(tx, account, stored.id, stored.event, now)

    def _dismiss(self, tx: Transaction, stored: StoredEvent) -> int:
        _require(stored, "dismissed", "dead")
        assert stored.turn
        return repairs.dismiss(tx, stored.turn, self._clock.now())


def _act_on_each(action: _Action, ids: Sequence[int], tx: Transaction) -> Tally:
    changed, refusals, turns_done = 0, {}, set[int]()
    for stored in _load(ids, tx):
        if stored.turn not in turns_done:
            try:
                changed += action(tx, stored)
                turns_done.update([stored.turn] if stored.turn else ())
            except Refused as refusal:
                refusals[stored.id] = str(refusal)
    return Tally(changed, refusals)


def _require(stored: StoredEvent, action: str, *statuses: str) -> None:
    if stored.status not in statuses:
        raise Refused(f"Event {stored.id} is {stored.status}, so it cannot be {action}.")


def _get(id: int, tx: Transaction) -> StoredEvent:
    if is_id(id) and (found := _load([id], tx)):
        return found[0]
    raise Refused(f"The store has no event {id}; see `msglife inbox list`.")


def _load(ids: Sequence[int], tx: Transaction) -> list[StoredEvent]:
    return [_describe(found) for found in fates.events(tx, ids)]


def _describe(found: FoundEvent) -> StoredEvent:
    is_finished = found.status in ("done", "dead", "dropped")
    turn = found.found_turn
    finished_at = (turn and turn.finished_at) or found.received_at
    return StoredEvent(
        id=found.id,
        address=f"{found.account}:{found.event.conversation}",
        status=found.status,
        outcome=found.outcome,
        reason=found.detail or (turn.detail if turn else None),
        turn=found.turn,
        runs=turn.runs if turn else 0,
        reply=turn.reply if turn else None,
        has_step_in_doubt=bool(turn and turn.has_step_in_doubt),
        received_at=moment(found.received_at),
        finished_at=moment(finished_at) if is_finished else None,
        event=found.event,
    )
