"""The inbound side of an account, for as long as this process owns and serves it."""

import math
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from .._outbound.owned import OwnedOutbox
from .._plugins.account import Account
from .._plugins.announcer import Announcer
from .._plugins.context import Context
from .._plugins.lifecycle import Lifecycle
from .._runtime.slot import Slot
from .._runtime.tasks import Tasks
from .._runtime.wakeup import Wakeup, poll_until
from .._store.owned import OwnedStore
from .._store.signals import Topic
from .admit import Admitter
from .dispatch import Dispatcher
from .execute import Executor
from .options import ServeOptions
from .peers import Peers
from .performer import Performer
from .receive import Intake
from .suspects import try_suspects


class OwnedInbox:
    """Builds the parts that make turns of events. They work while `running` is entered."""

    def __init__(
        self,
        account: Account,
        options: ServeOptions,
        context: Context,
        store: OwnedStore,
        lifecycle: Lifecycle,
        outbox: OwnedOutbox,
        intake: Intake,
        performer: Performer,
        announcer: Announcer,
        executor: Slot[Executor],
        peers: Peers,
    ) -> None:
        self._options, self._store, self._intake = options, store, intake
        self._executor, self._peers, self._clock = executor, peers, context.clock
        self._tasks = tasks = Tasks(outbox.tasks)
        self._holders_changed = Wakeup()
        intake.requested_kinds = options.events
        self._dispatcher = Dispatcher(store, executor, peers, context.clock, tasks)
        self._admitter = Admitter(
            account,
            context,
            options,
            store,
            lifecycle,
            outbox,
            performer,
            self._dispatcher,
            intake.acks,
            announcer,
            tasks,
        )

    @property
    def is_idle(self) -> bool:
        return self._admitter.is_idle and self._dispatcher.is_idle

    def note_signals(self, topics: set[Topic]) -> None:
        """Somebody else has changed the account's events or turns."""
        if Topic.INBOX in topics:
            self._admitter.note_arrival()
        if Topic.TURN in topics:
            self._dispatcher.offer_turns()
        if topics & {Topic.INBOX, Topic.ANSWER, Topic.WAIT, Topic.HOLDERS}:
            self._dispatcher.note_due(0)
        if Topic.ANSWER in topics:
            self._dispatcher.have_runs_look()
        if Topic.HOLDERS in topics:
            self._peers.look_again()
            self._holders_changed.notify()
            self._tasks.keep(self._intake.ack_what_has_passed())

    @asynccontextmanager
    async def running(
        self, on_due: Slot[Callable[[float], None]], accounts_on_trial: set[str]
    ) -> AsyncIterator[None]:
        """On leaving, only the turns that cannot go on without this owner are waited for."""
        store, dispatcher, clock = self._store, self._dispatcher, self._clock
        executor, options = self._executor, self._options
        try:
            async with self._tasks as tasks:
                with (
                    on_due.holding(dispatcher.note_due),
                    self._intake.on_arrival.holding(self._admitter.note_arrival),
                ):
                    self._peers.look_again()
                    dispatcher.have_runs_look()
                    tasks.keep(dispatcher.keep_waking())
                    offer, changed = dispatcher.offer_turns, self._holders_changed
                    tasks.keep(
                        try_suspects(
                            store, options.attempts, accounts_on_trial, offer, changed, clock
                        )
                    )
                    tasks.keep(self._admitter.run())
                    yield
                    with clock.timeout(options.grace):
                        await poll_until(
                            lambda: not (executor.value and executor.value.uses_callbacks), math.inf
                        )
        finally:
            # From now on, the executor must find its work in the store.
            store.changed.notify()
