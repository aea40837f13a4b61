"""The inbound side of an account, for as long as this process owns and serves it."""

import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

from .._model.errors import MsglifeError, StoreError
from .._outbound.compose import Composer
from .._outbound.destination import Route
from .._outbound.owned import OwnedOutbox
from .._outbound.submit import Submitter
from .._plugins.announcer import Announcer
from .._plugins.context import Context
from .._plugins.lifecycle import Lifecycle
from .._runtime.tasks import Tasks
from .._store import turns
from .._store.owned import OwnedStore
from .admit import Admitter
from .execute import Executor
from .handler_limit import HandlerLimit
from .options import ServeOptions
from .questions import QuestionBoard
from .receive import Intake
from .runner import TurnRunner
from .suspects import try_suspects
from .toasts import Toaster
from .typist import Typist

_SECONDS_TO_UNWIND = 1


class OwnedInbox:
    """Builds the parts that admit events and run turns. They work while `running` is entered."""

    def __init__(
        self,
        options: ServeOptions,
        limit: HandlerLimit,
        context: Context,
        store: OwnedStore,
        lifecycle: Lifecycle,
        outbox: OwnedOutbox,
        submitter: Submitter,
        composer: Composer,
        intake: Intake,
        announcer: Announcer,
        route: Route,
    ) -> None:
        account, clock, acks = submitter.account, context.clock, intake.acks
        self._options, self._limit, self._store, self._intake = options, limit, store, intake
        self._clock, self._most_handlers = clock, account.options.concurrency
        self._tasks = tasks = Tasks(outbox.tasks)
        self._handlers = Tasks(tasks)
        self.board = board = QuestionBoard(store, route, clock, tasks)
        self._toaster = toaster = Toaster(account.channel, context, outbox.limits, tasks)
        intake.requested_kinds = options.events
        runner = TurnRunner(
            options,
            context,
            store,
            submitter,
            composer,
            board,
            toaster,
            acks,
            announcer,
            outbox.tasks,
        )
        self._executor = executor = Executor(
            options,
            store,
            runner,
            Typist(account.channel, context, outbox.limits, tasks),
            limit,
            f"{os.getpid()}@{socket.gethostname()}",
            clock,
            self._handlers,
            tasks,
        )
        self._admitter = Admitter(
            account,
            context,
            options,
            store,
            lifecycle,
            outbox,
            board,
            toaster,
            executor,
            acks,
            announcer,
            tasks,
        )

    @property
    def is_idle(self) -> bool:
        return self._admitter.is_idle and self._executor.is_idle

    def look_again(self) -> None:
        """Somebody else has changed the account's events or turns."""
        self._admitter.note_arrival()
        self._executor.note_due(0)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """On leaving, turns get `grace` to finish, and the rest are put back."""
        store, executor = self._store, self._executor
        with self._limit.shared_with(store.account, self._most_handlers):
            async with self._tasks as tasks, self._handlers:
                tasks.keep(executor.keep_waking())
                tasks.keep(try_suspects(store, self._options, executor.look_for_turns, self._clock))
                with self._intake.on_arrival.holding(self._admitter.note_arrival):
                    tasks.keep(self._admitter.run())
                    yield
                    await executor.let_turns_finish()
                tasks.stop(_SECONDS_TO_UNWIND)
        await self._intake.acks.nack_all(MsglifeError("The host has stopped serving."))
        with suppress(StoreError):
            await store.write(partial(turns.put_back, account=store.account))
