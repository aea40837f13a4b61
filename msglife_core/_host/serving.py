"""One call of `serve`: running each account's turns, whichever process owns the account."""

import asyncio
from collections.abc import Callable

from .._inbound.execute import Executor
from .._inbound.fetching import Fetcher
from .._inbound.handler_limit import HandlerLimit
from .._inbound.options import ServeOptions
from .._inbound.peers import Peers
from .._inbound.presence import Holder, Presence
from .._inbound.questions import QuestionBoard
from .._inbound.received_file import ReceivedFile
from .._inbound.runner import TurnRunner
from .._inbound.turn_acks import TurnAcks
from .._inbound.typist import Typist
from .._inbound.watcher import Watcher
from .._model.errors import MsglifeError, StoreError
from .._model.event import Media
from .._outbound.destination import Destination, Route
from .._plugins.announcer import Announcer
from .._runtime.clock import Clock
from .._runtime.tasks import Tasks
from .._store.holding import HolderStore
from .._store.store import Store
from .hosted import HostedAccount

_SECONDS_TO_UNWIND = 1
_SECONDS_WITHOUT_STORE = 0.2
_SECONDS_AFTER_CRASH = 1


class Serving:
    """Shared by the host's accounts, as are its handler slots and its lease.

    Args:
        since: When `serve` was called. What people say from then on is never history.
        find: Gives any of the host's accounts by its name.
        on_source_end: Called when an account's `receive` hook has nothing more to give.
    """

    def __init__(
        self,
        options: ServeOptions,
        since: float,
        store: Store,
        clock: Clock,
        announcer: Announcer,
        route: Route,
        find: Callable[[str], HostedAccount],
        on_source_end: Callable[[], None],
    ) -> None:
        self.options = options
        self.since = since
        self.peers = Peers(store, clock)
        self.on_source_end = on_source_end
        self.accounts_on_trial: set[str] = set()
        """Those that are rerunning suspects. A crash cuts every account, so they take turns."""
        self._store = store
        self._clock = clock
        self._announcer = announcer
        self._route = route
        self._find = find
        self._limit = HandlerLimit(options.concurrency)
        self._presence = Presence(store, self.peers)
        self._watcher = Watcher(store, self.peers)

    def start(self, tasks: Tasks) -> None:
        tasks.keep(self.peers.keep_counting())
        tasks.keep(self._watcher.run())

    async def run_turns(self, hosted: HostedAccount, until: asyncio.Event, parent: Tasks) -> None:
        """Once `until` is set, running turns get `grace` to finish, and the rest are put back."""
        while not until.is_set():
            try:
                async with self._presence.held() as holder:
                    await self._hold(hosted, holder, until, parent)
            except StoreError:
                await asyncio.sleep(_SECONDS_WITHOUT_STORE)
        await hosted.intake.acks.nack_all(MsglifeError("The host has stopped serving."))

    async def _hold(
        self, hosted: HostedAccount, holder: Holder, until: asyncio.Event, parent: Tasks
    ) -> None:
        name, clock, has_crashed = hosted.account.name, self._clock, asyncio.Event()
        store = HolderStore(self._store, name, holder.name, holder.lease, hosted.owned_store, clock)
        await holder.join(name)
        with self._limit.shared_with(name, hosted.account.options.concurrency):
            async with Tasks(parent, has_crashed.set) as tasks, Tasks(tasks) as handlers:
                executor = self._executor(hosted, store, tasks, handlers, parent)
                work = tasks.keep(self._execute(hosted, executor, until, tasks))
                cuts = holder.follow_lease(), holder.must_end.wait(), has_crashed.wait()
                await asyncio.wait([work, *map(tasks.start, cuts)], return_when="FIRST_COMPLETED")
                was_cut = has_crashed.is_set() or not work.done()
                executor.stop_claiming()
                tasks.stop(_SECONDS_TO_UNWIND)
        await holder.leave(name, clock.now(), was_cut=was_cut)
        if has_crashed.is_set():
            await asyncio.sleep(_SECONDS_AFTER_CRASH)

    async def _execute(
        self, hosted: HostedAccount, executor: Executor, until: asyncio.Event, tasks: Tasks
    ) -> None:
        with hosted.executor.holding(executor), self._watcher.watching_for(executor):
            tasks.keep(executor.keep_reading_news())
            if executor.is_admitting:
                executor.look_for_turns()
            await until.wait()
            await executor.let_turns_finish()

    def _executor(
        self,
        hosted: HostedAccount,
        store: HolderStore,
        tasks: Tasks,
        handlers: Tasks,
        lasting: Tasks,
    ) -> Executor:
        def route(address: str) -> Destination:
            submitter, composer, conversation = self._route(address)
            return Destination(submitter.under(store.lease), composer, conversation)

        options, clock, relay = self.options, self._clock, hosted.relay
        submitter, board = hosted.submitter.under(store.lease), QuestionBoard(store, route, clock)
        runner = TurnRunner(
            options,
            clock,
            store,
            submitter,
            hosted.composer,
            board,
            relay,
            TurnAcks(hosted.intake.acks, relay, submitter, lasting),
            self._open_file,
            self._announcer,
            tasks,
        )
        typist = Typist(hosted.account.channel, relay, clock, tasks)
        return Executor(
            options,
            store,
            runner,
            typist,
            board,
            self._limit,
            hosted.on_due,
            clock,
            tasks,
            handlers,
        )

    def _open_file(self, account: str, media: Media) -> ReceivedFile:
        hosted = self._find(account)
        channel, outbox = hosted.account.channel, hosted.submitter.owned
        return Fetcher(channel, hosted.context, outbox, hosted.relay, self._store).open(media)
