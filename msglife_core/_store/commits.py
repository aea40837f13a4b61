"""Group commit: whatever gathered during one transaction becomes the next."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Generator
from contextlib import AbstractContextManager, asynccontextmanager
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import anyio

from .._model.errors import StoreError

if TYPE_CHECKING:
    from .database import Transaction, Work

T = TypeVar("T")


class Commit(Generic[T]):
    """A queued write. Await it for its answer; not awaiting it does not withdraw it."""

    __slots__ = ("_done", "error", "on_success", "value", "work")
    value: T

    def __init__(self, work: Work[T], done: anyio.Event | None = None) -> None:
        self.work = work
        self.error: Exception | None = None
        self.on_success: Callable[[], None] | None = None
        # A batch finishes all at once, so its commits can share one.
        self._done = done or anyio.Event()

    def finish(self) -> None:
        if self.on_success and not self.error:
            self.on_success()
        self._done.set()

    def __await__(self) -> Generator[Any, None, T]:
        if not self._done.is_set():
            yield from self._done.wait().__await__()
        if self.error:
            raise self.error
        return self.value


class GroupCommit:
    """Runs writes in a thread, one transaction at a time, with no timer."""

    def __init__(self, transaction: Callable[[], AbstractContextManager[Transaction]]) -> None:
        self._transaction = transaction
        self._gathered: list[Commit[Any]] = []
        self._open = False
        self.is_busy = False

    def write(self, work: Work[T]) -> Commit[T]:
        if not self._open:
            commit = Commit(work)
            commit.error = StoreError("The store is closed.")
            commit.finish()
            return commit
        if not self._gathered:
            self._batch_done = anyio.Event()
        commit = Commit(work, self._batch_done)
        self._gathered.append(commit)
        if not self.is_busy:
            self.is_busy = True
            self._wake.set()
        return commit

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """On leaving, what is queued is still committed."""
        self._wake = anyio.Event()
        self._open = True
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._pump)
            try:
                yield
            finally:
                self._open = False
                self._wake.set()

    async def _pump(self) -> None:
        # Its own limiter, so that an application that fills the thread pool cannot stall it.
        limiter = anyio.CapacityLimiter(1)
        with anyio.CancelScope(shield=True):
            while self._open or self._gathered:
                if not self._gathered:
                    self.is_busy = False
                    await self._wake.wait()
                    self._wake = anyio.Event()
                    continue
                batch, self._gathered = self._gathered, []
                await anyio.to_thread.run_sync(self.commit_batch, batch, limiter=limiter)
                for commit in batch:
                    commit.finish()
            self.is_busy = False

    def commit_batch(self, batch: list[Commit[Any]]) -> None:
        """A write that raises is left out, and the rest are run again without it."""
        while batch:
            running = None
            try:
                with self._transaction() as transaction:
                    for running in batch:
                        running.value = running.work(transaction)
                    running = None
                return
            except Exception as error:
                for failed in [running] if running else batch:
                    failed.error = error
                batch = [commit for commit in batch if not commit.error]
