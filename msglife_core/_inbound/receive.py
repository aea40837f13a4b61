"""The `Inbox` that a channel feeds: every event is journalled before anything else."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial

from .._model.errors import StoreError
from .._model.event import Event, EventKind
from .._model.jsontype import Json
from .._model.options import AckPolicy
from .._outbound.owned import OwnedOutbox
from .._plugins.account import Account
from .._runtime.clock import Clock
from .._runtime.slot import Slot
from .._runtime.tasks import Tasks
from .._runtime.wakeup import poll_until
from .._store import inbox, signals
from .._store import state as stored_state
from .._store.inbox import Reach
from .._store.owned import OwnedStore
from .._store.signals import Signal, Topic
from .._store.state import Kind
from .._store.store import Store
from .._store.work import Together, Work
from .acks import AckBook, Acknowledgement
from .storable import storable

_LONGEST_WAIT_FOR_ANOTHER_PROCESS = 60
_UNSORTED_TO_REFUSE_STRANGERS = 500


class Intake:
    """Lasts as long as the account is configured, since any process may take its webhooks."""

    def __init__(
        self,
        account: Account,
        store: Store,
        owned_store: Slot[OwnedStore],
        outbox: Slot[OwnedOutbox],
        clock: Clock,
        tasks: Tasks,
    ) -> None:
        self.acks = AckBook(account, clock)
        self.serving_since = 0.0
        self.requested_kinds = frozenset[EventKind]()
        self._owned_store = owned_store
        self.on_alive = Slot[Callable[[], None]]()
        self.on_arrival = Slot[Callable[[], None]]()
        """Held while this process admits the account's events."""
        self._account = account
        self._store = store
        self._outbox = outbox
        self._clock = clock
        self._tasks = tasks

    @property
    def ack_policy(self) -> AckPolicy:
        return self.acks.policy

    def alive(self) -> None:
        if self.on_alive.value:
            self.on_alive.value()

    async def accept(
        self,
        events: Sequence[Event],
        *,
        state: Mapping[str, Json] | None = None,
        on_ack: Callable[[], Awaitable[object]] | None = None,
        on_nack: Callable[[BaseException], Awaitable[object]] | None = None,
    ) -> Acknowledgement:
        allows = self._account.allows
        stored = [storable(event, is_stranger=not allows(event.sender)) for event in events]
        identities = [event.id for event, _ in stored]
        batch = Acknowledgement(identities, on_ack, on_nack)
        acks_later = bool(events) and self.ack_policy is not AckPolicy.AFTER_RECEIVE_RECORD
        runs_here = self.on_arrival.value is not None
        if events and not runs_here and not any(allows(event.sender) for event in events):
            await self._require_room_for_strangers()
        if acks_later and runs_here:
            self.acks.add(batch)
        try:
            if events or state:
                await self._journal(stored, state or {})
            batch.is_journalled = True
            # No handler will see a repeated event again, so nothing else would acknowledge it.
            past = await self._past_their_stage(identities) if acks_later and runs_here else ()
        except BaseException:
            self.acks.remove(batch)
            raise
        self.alive()

        if not acks_later:
            await batch.ack()
        elif runs_here:
            await self.acks.ack(past)
        else:
            self._tasks.start(self._ack_when_another_process_is_done(batch, identities))
        return batch

    async def ack_what_has_passed(self) -> None:
        """A process may have ended between storing a turn's end and asking for its ack."""
        while identities := self.acks.journalled:
            with suppress(StoreError):
                await self.acks.ack(await self._past_their_stage(identities))
                return
            await self._clock.sleep(1)

    async def _require_room_for_strangers(self) -> None:
        """Limit strangers' events while nobody serves, since only sorting removes old ones."""
        name = self._account.name
        is_full = partial(inbox.has_unsorted, account=name, more_than=_UNSORTED_TO_REFUSE_STRANGERS)
        if await self._store.read(is_full):
            raise StoreError(f"Account {name} stores no more from strangers until it is served.")

    async def _journal(self, events: list[tuple[Event, str]], state: Mapping[str, Json]) -> None:
        name, now = self._account.name, self._clock.now()
        work: Work[object] = inbox.accept([inbox.row_for(name, *each, now) for each in events])
        if state:
            work = Together(stored_state.save(stored_state.changes_for(name, state)), work)
        owned = self._owned_store.value
        if owned is None:
            news = [Signal(name, Topic.INBOX, event.conversation) for event, _ in events]
            if state:
                news.insert(0, Signal(name, Topic.STATE))
            await self._store.write(Together(work, partial(signals.leave, signals=news)))
            return
        self._note_arrivals(event for event, _ in events)
        commit = owned.write(work)
        if events and self.on_arrival.value:
            self.on_arrival.value()
        await commit
        owned.cache[Kind.CHANNEL].apply(state)

    def _note_arrivals(self, events: Iterable[Event]) -> None:
        if outbox := self._outbox.value:
            for event in events:
                if event.callback:
                    outbox.callbacks.add(event.id, event.callback)
                if event.kind is EventKind.MESSAGE and not event.is_own:
                    outbox.previews.mark_not_last(event.conversation, event.thread)

    async def _past_their_stage(self, identities: list[str]) -> list[str]:
        def has_passed(reach: Reach) -> bool:
            is_dispatch = self.ack_policy is AckPolicy.AFTER_AGENT_DISPATCH
            return reach.is_dispatched if is_dispatch else reach.is_finished

        name = self._account.name
        found = await self._store.read(lambda tx: inbox.reach_of(tx, name, identities))
        return [identity for identity, reach in found.items() if has_passed(reach)]

    async def _ack_when_another_process_is_done(
        self, batch: Acknowledgement, identities: list[str]
    ) -> None:
        async def is_done() -> bool:
            return set(await self._past_their_stage(identities)) == set(identities)

        try:
            if not await poll_until(is_done, _LONGEST_WAIT_FOR_ANOTHER_PROCESS, every=0.05):
                raise TimeoutError("The process that serves the account has not got to it.")
        except (TimeoutError, StoreError) as error:
            await self.acks.tell_platform(partial(batch.nack, error))
        else:
            await self.acks.tell_platform(batch.ack)
