"""Starting and stopping a host's tasks, apart from the fate of the code that uses it."""

from collections.abc import Iterable

import anyio

from .._model.clock import Clock
from .._outbound.alarms import Alarms
from .._outbound.bell import Bell
from .._outbound.owner import Services
from .._outbound.waiters import Waiters
from .._plugins.account import Account, first_cause
from .._plugins.observers import Observers
from .._store.database import Database
from .runtime import Runtime


class Lifetime:
    """The tasks are shielded, so that cancelling the caller still ends them in good order."""

    def __init__(
        self,
        database: Database,
        clock: Clock,
        observers: Observers,
        *,
        is_worker: bool,
        drain: float,
    ) -> None:
        self.runtime: Runtime | None = None
        self._database = database
        self._clock = clock
        self._observers = observers
        self._is_worker = is_worker
        self._drain = drain
        self._root = anyio.create_task_group()
        self._work = anyio.CancelScope()
        self._started, self._closing, self._ended = anyio.Event(), anyio.Event(), anyio.Event()
        self._failure: BaseException | None = None
        self._started_by = anyio.get_current_task()

    async def start(self, accounts: Iterable[Account]) -> Runtime:
        await self._root.__aenter__()
        self._root.start_soon(self._run, accounts)
        try:
            await self._started.wait()
        except BaseException:
            await self.stop()
            raise
        if self._failure:
            await self.stop()
        assert self.runtime
        return self.runtime

    async def stop(self) -> None:
        """Raises whatever kept the host from starting, or ended it early."""
        self._closing.set()
        try:
            with anyio.CancelScope(shield=True):
                await self._ended.wait()
        except BaseException:
            # Cancelled past the shield, as by a second Ctrl-C.
            self.halt()
            raise
        finally:
            # Frameworks run their start-up and shut-down hooks in different tasks. Only the task
            # that entered a group can leave it, and by now this one is empty.
            if anyio.get_current_task() == self._started_by:
                await self._root.__aexit__(None, None, None)
        if self._failure:
            raise self._failure

    def halt(self) -> None:
        """Stop as a kill would: no call is finished, and nothing more is recorded."""
        self._work.cancel()
        if self.runtime:
            self.runtime.note_closing()

    async def _run(self, accounts: Iterable[Account]) -> None:
        store_changed, waiters, alarms = Bell(), Waiters(), Alarms(self._clock)
        try:
            with anyio.CancelScope(shield=True):
                async with self._database.running(store_changed.ring):
                    with self._work:
                        async with anyio.create_task_group() as tasks:
                            services = Services(
                                self._database, self._clock, self._observers, waiters, alarms, tasks
                            )
                            self.runtime = Runtime(
                                services, store_changed, is_worker=self._is_worker
                            )
                            await self.runtime.start(accounts)
                            self._started.set()
                            await self._closing.wait()
                            await self.runtime.close(self._drain)
                            tasks.cancel_scope.cancel()
        except Exception as error:
            self._failure = first_cause(error)
            if self._started.is_set():
                raise
        finally:
            if self.runtime:
                self.runtime.note_closing()
            waiters.dismiss()
            self._started.set()
            self._ended.set()
