"""One period of owning an account: everything that runs meanwhile, and its orderly end."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING

from .._inbound.performer import Performer
from .._model.errors import StoreError
from .._model.options import Priority
from .._outbound.owned import OwnedOutbox
from .._outbound.waiters import Waiters
from .._plugins.announcer import Announcer
from .._plugins.lifecycle import Lifecycle
from .._plugins.observers import Observers
from .._rules.account import Phase, Trigger
from .._rules.backoff import LONGEST_BACKOFF
from .._runtime.slot import Slot
from .._runtime.tasks import Tasks
from .._runtime.wakeup import poll_until
from .._store import accounts, signals, state, turns
from .._store.lease import Lease, LeaseLost
from .._store.owned import OwnedStore
from .._store.signals import Signal, Topic
from .._store.state_cache import StateCache
from .._store.store import Store
from .._store.work import Transaction
from . import takeover
from .commands import register_commands
from .connection import Connection
from .hosted import HostedAccount
from .identity import IdentityCheck
from .receiver import Receiver
from .takeover import TakeoverState

if TYPE_CHECKING:
    from .._inbound.owned import OwnedInbox
    from .serving import Serving

_SECONDS_BETWEEN_CHECKS = 0.005
_LONGEST_WAIT_FOR_CALLS = 60


class OwnedAccount:
    """Exists only inside `own`, so having one is what it means to own the account."""

    def __init__(
        self,
        hosted: HostedAccount,
        shared_store: Store,
        store: OwnedStore,
        found: TakeoverState,
        observers: Observers,
        announcer: Announcer,
        waiters: Waiters,
        tasks: Tasks,
    ) -> None:
        account, context = hosted.account, hosted.context
        self.store = store
        self.tasks = tasks
        self.had_work = found.has_work
        self.lifecycle = lifecycle = Lifecycle()
        self.outbox = OwnedOutbox(
            account, context, store, lifecycle, observers, announcer, waiters, tasks
        )
        self.performer = Performer(
            account.channel,
            context,
            shared_store,
            store,
            lifecycle,
            self.outbox,
            hosted.intake.acks,
        )
        self.identity = IdentityCheck(store, found.record)
        self.connection = Connection(
            account.channel,
            context,
            store,
            lifecycle,
            self.outbox.limits,
            self.identity,
            hosted.health,
        )
        self.source_has_ended = False
        self.is_asked_to_hand_over = False
        self.must_read_signals = False
        """The last read of signals failed, though its commit may have removed them."""
        self._hosted = hosted
        self._announcer = announcer
        self._clock = context.clock
        self._inbox: Slot[OwnedInbox] = Slot()
        self._is_starting_to_serve = False
        self._catching_up: asyncio.Task[None] | None = None

    @property
    def is_idle(self) -> bool:
        """No turn runs or is due, and nothing is due to be sent."""
        phase, inbox = self.lifecycle.phase, self._inbox.value
        is_starting = phase is Phase.OPENING or (self._is_starting_to_serve and phase is Phase.OPEN)
        has_caught_up = self._catching_up is None or self._catching_up.done()
        return (
            not is_starting
            and has_caught_up
            and self.outbox.is_idle
            and (not inbox or inbox.is_idle)
        )

    async def expects_a_turn(self) -> bool:
        """Whether a turn will soon run by itself: after an album, a burst or a backoff."""
        store, soon = self.store, self._clock.now() + 2 * LONGEST_BACKOFF
        is_due = partial(turns.is_any_due_by, account=store.account, moment=soon)
        return bool(self._inbox.value) and self.lifecycle.is_open and await store.read(is_due)

    def start(self, found: TakeoverState) -> None:
        self.connection.apply_record(found.record)
        if self.identity.is_needed:
            self.lifecycle.want()
        self.tasks.keep(self.connection.run())
        self.outbox.start(found.in_doubt, found.last_intent)
        self._catching_up = self.tasks.keep(self._catch_up(list(self.outbox.previews.keys())))

    async def serve(self, serving: Serving, until: asyncio.Event) -> None:
        """Receive events, and make turns of them."""
        # Imported late, since a process that only sends starts sooner without it.
        from .._inbound.owned import OwnedInbox

        hosted, store, lifecycle = self._hosted, self.store, self.lifecycle
        options = serving.options
        self._is_starting_to_serve = hosted.submitter.was_used = True
        lifecycle.want()
        async with Tasks(self.tasks) as tasks:
            opened = tasks.keep(self._open_for_serving(max(serving.since, hosted.added_at)))
            await asyncio.wait([opened, tasks.start(until.wait())], return_when="FIRST_COMPLETED")
        if not until.is_set():
            inbox = OwnedInbox(
                hosted.account,
                options,
                hosted.context,
                store,
                lifecycle,
                self.outbox,
                hosted.intake,
                self.performer,
                self._announcer,
                hosted.executor,
                serving.peers,
            )
            with self._inbox.holding(inbox):
                self._is_starting_to_serve = False
                running = inbox.running(hosted.on_due, serving.accounts_on_trial)
                async with running, Tasks(self.tasks) as tasks:
                    tasks.keep(self._receive(tasks, serving.on_source_end))
                    if options.commands is not None:
                        channel, context = hosted.account.channel, hosted.context
                        tasks.keep(register_commands(options.commands, channel, context, lifecycle))
                    await until.wait()
        self._is_starting_to_serve = False
        with suppress(StoreError):
            await store.write(lambda tx: accounts.update(tx, store.account, owner_serves=0))

    async def read_signals(self) -> bool:
        """Act on a page of what other processes have changed. Return whether there may be more."""
        store, inbox = self.store, self._inbox
        missed, self.must_read_signals = self.must_read_signals, True
        received = await store.write(partial(self._take_signals, self._clock.now()))
        topics = set(Topic) - {Topic.HANDOVER} if missed else {signal.topic for signal in received}
        for signal in received:
            if signal.topic is Topic.OUTBOX:
                self.outbox.wake(signal.conversation, signal.priority)
            elif signal.topic is Topic.INBOX:
                self.outbox.previews.mark_not_last(signal.conversation, None)
            elif signal.topic is Topic.REQUEST:
                self.performer.take(signal)
        if missed:
            self.outbox.wake_all()
        if Topic.STATE in topics:
            await store.reload_channel_state()
        if Topic.REPORT in topics:
            self.outbox.reports.look_again()
        if Topic.BROADCAST in topics:
            self.outbox.feed.look_again()
        if inbox.value:
            inbox.value.note_signals(topics)
        if Topic.ACCOUNT in topics:
            self.connection.apply_record(
                await store.write(partial(accounts.get, name=store.account))
            )
        self.is_asked_to_hand_over |= Topic.HANDOVER in topics
        self.must_read_signals = False
        return len(received) == signals.PAGE

    def tidy(self) -> None:
        removals = self.store.cache.forget_expired(self._clock.now())
        self.outbox.limits.forget_expired()
        if removals or self.store.cache.unsaved:
            self.store.write(state.save(removals))
        if old := list(self.outbox.previews.maybe_orphaned(self._clock.now())):
            self.tasks.keep(self._remove_orphans(old))

    async def wind_down(self, drain: float) -> None:
        """Send what is due for up to `drain` seconds, and let the calls in flight finish."""

        def has_ended() -> bool:
            return not (self.connection.is_connected or self.outbox.is_working)

        tasks = self.tasks
        await poll_until(
            lambda: tasks.is_stopped or self.is_idle, drain, every=_SECONDS_BETWEEN_CHECKS
        )
        self.lifecycle.handle(Trigger.RETIRED)
        await poll_until(
            lambda: tasks.is_stopped or has_ended(),
            _LONGEST_WAIT_FOR_CALLS,
            every=_SECONDS_BETWEEN_CHECKS,
        )

    async def _open_for_serving(self, asked_at: float) -> None:
        note_serving, lifecycle = partial(self._note_serving, asked_at), self.lifecycle
        await self.store.write_until_committed(note_serving)
        await lifecycle.changed.until(lambda: lifecycle.is_open)
        # Again, since the account may have turned out to be a new bot's.
        self._hosted.intake.serving_since = await self.store.write_until_committed(note_serving)

    async def _catch_up(self, previews: list[tuple[str, str]]) -> None:
        """Mend what the last owner left, beside the sending."""
        await self._remove_orphans(previews)
        await takeover.retry_what_was_forbidden(self.store, self._clock.now(), self.outbox.wake)

    async def _remove_orphans(self, previews: list[tuple[str, str]]) -> None:
        store, now = self.store, self._clock.now()
        for conversation, key in previews:
            remove = partial(takeover.remove_preview_if_orphaned, account=store.account, now=now)
            await store.write_until_committed(partial(remove, conversation=conversation, key=key))
            self.outbox.wake(conversation, Priority.NORMAL)

    async def _receive(self, tasks: Tasks, on_source_end: Callable[[], None]) -> None:
        hosted = self._hosted
        if "receive" in hosted.account.channel.hooks:
            await Receiver(
                hosted.account.channel,
                hosted.context,
                hosted.intake,
                self.lifecycle,
                self.connection,
                hosted.health,
            ).run(tasks)
            self.source_has_ended = True
            on_source_end()

    def _take_signals(self, now: float, tx: Transaction) -> list[Signal]:
        received = signals.take(tx, self.store.account)
        turns.promote_signalled(tx, received, now)
        return received

    def _note_serving(self, asked_at: float, tx: Transaction) -> float:
        since = accounts.get(tx, self.store.account).serving_since or asked_at
        accounts.update(tx, self.store.account, owner_serves=1, serving_since=since)
        return since


@asynccontextmanager
async def own(
    hosted: HostedAccount,
    lease: Lease,
    tasks: Tasks,
    *,
    store: Store,
    observers: Observers,
    announcer: Announcer,
    waiters: Waiters,
) -> AsyncIterator[OwnedAccount]:
    """Take over the account's stored state, and run its outbox on `tasks` until the block ends."""
    account, clock = hosted.account, hosted.context.clock
    found = await store.write(partial(takeover.take_over, account=account, now=clock.now()), lease)
    owned_store = OwnedStore(
        store, account.name, lease, StateCache(account.name, found.state), clock
    )
    owned = OwnedAccount(hosted, store, owned_store, found, observers, announcer, waiters, tasks)
    with hosted.owned_store.holding(owned_store):
        async with tasks:
            with (
                hosted.submitter.owned.holding(owned.outbox),
                hosted.relay.perform.holding(owned.performer.perform),
            ):
                owned.start(found)
                yield owned
    owned.outbox.report_losses()
    if executor := hosted.executor.value:
        executor.note_account_moved()
    with suppress(StoreError):
        await owned_store.write(partial(takeover.hand_on, account=account.name))
    await hosted.intake.acks.nack_all(LeaseLost("This host no longer owns the account."))
