"""The `Inbox` that a channel feeds: every event is journalled before anything else."""

from __future__ import annotations

import hashlib
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial

import anyio
from attrs import evolve

from .._model.errors import MsglifeError, StoreError
from .._model.event import Event, EventKind
from .._model.jsontype import Json
from .._model.options import AckPolicy
from .._outbound.dispatch import Dispatcher
from .._outbound.submit import Outlet
from .._store import journal, signals
from .._store.database import Transaction
from .._store.journal import EventState
from .._store.memory import Space
from .._store.signals import Signal
from .._text.clean import clean
from .acks import AckBook, Acknowledgement

_OPEN = (EventState.PENDING, EventState.RUNNING)
_SECONDS_BETWEEN_LOOKS = 0.05
_LONGEST_WAIT_FOR_ANOTHER_PROCESS = 60
# No address is longer, and PostgreSQL cannot index more than about 2,700 bytes.
_LONGEST_NAME = 600


class Intake:
    def __init__(self, outlet: Outlet) -> None:
        self.acks = AckBook(outlet.account)
        self.serving_since = 0.0
        self.on_alive: Callable[[], None] | None = None
        self.wake: Callable[[str], None] | None = None
        """Set while this process runs the account's turns."""
        self._outlet = outlet
        self._account = outlet.account.name

    @property
    def ack_policy(self) -> AckPolicy:
        return self._outlet.account.ack_policy

    def alive(self) -> None:
        if self.on_alive:
            self.on_alive()

    async def accept(
        self,
        events: Sequence[Event],
        *,
        state: Mapping[str, Json] | None = None,
        on_ack: Callable[[], Awaitable[object]] | None = None,
        on_nack: Callable[[BaseException], Awaitable[object]] | None = None,
    ) -> Acknowledgement:
        events = [_storable(event) for event in events]
        batch = Acknowledgement((event.id for event in events), on_ack, on_nack)
        acks_later = self.ack_policy is not AckPolicy.AFTER_RECEIVE_RECORD
        runs_here = self.wake is not None
        if acks_later and runs_here:
            self.acks.add(batch)
        try:
            states = await self._journal(events, state or {}) if events or state else {}
        except BaseException:
            self.acks.remove(batch)
            raise
        self.alive()

        if not acks_later or not events:
            await batch.ack()
        elif runs_here:
            # No handler will see these again, so nothing else would acknowledge them.
            await self.acks.ack(id for id, found in states.items() if self._is_past_stage(found))
        else:
            self._outlet.services.tasks.start_soon(self._ack_when_another_process_is_done, batch)
        return batch

    async def _journal(
        self, events: list[Event], state: Mapping[str, Json]
    ) -> dict[str, EventState]:
        services, dispatcher = self._outlet.services, self._outlet.dispatcher
        record = partial(self._record, events, services.clock.now())
        conversations = dict.fromkeys(event.conversation for event in events)
        if dispatcher is None:
            if state:
                raise MsglifeError("Only the account's owner can store a cursor.")
            return await services.database.write(partial(self._for_owner, record, conversations))

        shelf = dispatcher.owner.store.memory[Space.CHANNEL]
        changes = shelf.changes_for(state)

        def with_cursor(tx: Transaction) -> dict[str, EventState]:
            for change in changes:
                change.write(tx, self._account)
            return record(tx)

        self._note_arrival(dispatcher, events)
        commit = dispatcher.owner.store.write(with_cursor)
        if self.wake:
            for conversation in conversations:
                self.wake(conversation)
        states = await commit
        shelf.apply(state)
        return states

    def _record(self, events: list[Event], now: float, tx: Transaction) -> dict[str, EventState]:
        return {
            event.id: EventState.PENDING
            if journal.accept(tx, self._account, event, now)
            else journal.state_of(tx, self._account, event.id)
            for event in events
        }

    def _for_owner(
        self,
        record: Callable[[Transaction], dict[str, EventState]],
        conversations: Mapping[str, None],
        tx: Transaction,
    ) -> dict[str, EventState]:
        for conversation in conversations:
            signals.leave(tx, self._account, Signal.INBOX, conversation)
        return record(tx)

    def _note_arrival(self, dispatcher: Dispatcher, events: list[Event]) -> None:
        for event in events:
            if event.callback:
                dispatcher.attempter.callbacks.add(event.id, event.callback)
            if event.kind is EventKind.MESSAGE and not event.is_own:
                dispatcher.settler.previews.bury(event.conversation, event.thread)

    def _is_past_stage(self, state: EventState) -> bool:
        if self.ack_policy is AckPolicy.AFTER_AGENT_DISPATCH:
            return state is not EventState.PENDING
        return state not in _OPEN

    async def _ack_when_another_process_is_done(self, batch: Acknowledgement) -> None:
        def is_done(tx: Transaction) -> bool:
            states = (journal.state_of(tx, self._account, id) for id in batch.outstanding)
            return all(map(self._is_past_stage, states))

        try:
            with anyio.fail_after(_LONGEST_WAIT_FOR_ANOTHER_PROCESS):
                while not await self._outlet.services.database.read(is_done):
                    await anyio.sleep(_SECONDS_BETWEEN_LOOKS)
        except (TimeoutError, StoreError) as error:
            await self.acks.telling(batch.nack(error))
        else:
            await self.acks.telling(batch.ack())


def _storable(event: Event) -> Event:
    id, conversation, text = _indexable(event.id), _indexable(event.conversation), clean(event.text)
    is_clean = (id, conversation, text) == (event.id, event.conversation, event.text)
    if is_clean and not event.callback:
        return event
    return evolve(
        event, id=id, conversation=conversation, text=text, has_callback=bool(event.callback)
    )


def _indexable(name: str) -> str:
    """An event that the journal refused would be delivered again for ever, ahead of all others."""
    name = clean(name)
    if len(name) <= _LONGEST_NAME:
        return name
    return f"{name[:100]}…{hashlib.sha256(name.encode()).hexdigest()}"
