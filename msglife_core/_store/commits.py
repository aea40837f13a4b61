"""Group commit: whatever gathered during one transaction becomes the next."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Generator, Iterator
from contextlib import AbstractContextManager, asynccontextmanager, suppress
from queue import SimpleQueue
from typing import Any, Generic, TypeAlias, TypeVar

import anyio

from .._model.errors import StoreError
from .lease import Lease
from .work import Batched, BatchedQuery, Together, Transaction, Work

T = TypeVar("T")

_ROUNDS_TO_GATHER = 4


class Commit(Generic[T]):
    """A queued write. Await it for its answer; not awaiting it does not withdraw it."""

    __slots__ = ("_callbacks", "error", "is_done", "lease", "pieces", "value", "work")
    value: T

    def __init__(self, work: Work[T], lease: Lease | None = None) -> None:
        self.work = work
        self.lease = lease
        self.error: Exception | None = None
        self.is_done = False
        self.pieces = _batched_pieces(work)
        """Its items for the statements that it shares. None if it runs alone."""
        self._callbacks: list[Callable[[], object] | asyncio.Future[T]] = []

    @classmethod
    def refused(cls, work: Work[T], why: str) -> Commit[T]:
        commit = cls(work)
        commit.error, commit.is_done = StoreError(why), True
        return commit

    def then(self, callback: Callable[[], object]) -> None:
        """Call it on the event loop once this has committed or failed, and never at once."""
        if self.is_done:
            asyncio.get_running_loop().call_soon(callback)
        else:
            self._callbacks.append(callback)

    def finish(self) -> None:
        self.is_done = True
        for callback in self._callbacks:
            try:
                if callable(callback):
                    callback()
                elif not callback.cancelled():
                    self._answer(callback)
            except Exception as error:
                report = {"message": "A commit's callback failed", "exception": error}
                asyncio.get_running_loop().call_exception_handler(report)
        self._callbacks.clear()

    def __await__(self) -> Generator[Any, None, T]:
        done: asyncio.Future[T] = asyncio.Future()
        if self.is_done:
            self._answer(done)
        else:
            self._callbacks.append(done)
        return done.__await__()

    def _answer(self, done: asyncio.Future[T]) -> None:
        if self.error:
            done.set_exception(self.error)
        else:
            done.set_result(self.value)


Batch: TypeAlias = list[Commit[Any]]
"""The writes that share one transaction."""


class GroupCommit:
    """Runs writes in a thread, one transaction at a time, with no timer.

    Args:
        transaction: Begins one for a batch. It may refuse some of them by setting their `error`.
    """

    def __init__(self, transaction: Callable[[Batch], AbstractContextManager[Transaction]]) -> None:
        self.is_busy = False
        self._transaction = transaction
        self._gathered: Batch = []
        self._is_open = False

    def write(self, work: Work[T], lease: Lease | None = None) -> Commit[T]:
        if not self._is_open:
            return Commit.refused(work, "The store is closed.")
        commit = Commit(work, lease)
        self._gathered.append(commit)
        if not self.is_busy:
            self.is_busy = True
            self._loop.call_soon(self._hand_over)
        return commit

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """On leaving, what is queued is still committed."""
        self._loop = asyncio.get_running_loop()
        # A thread of its own: a pool's hand-off costs a lone send three times as much.
        self._batches: SimpleQueue[Batch | None] = SimpleQueue()
        threading.Thread(target=self._work, name="msglife-writer", daemon=True).start()
        self._is_open = True
        try:
            yield
        finally:
            self._is_open = False
            try:
                with anyio.CancelScope(shield=True):
                    while self.is_busy:
                        await asyncio.sleep(0.001)
            finally:
                self._batches.put(None)

    def commit_batch(self, batch: Batch) -> None:
        """A write that raises is left out, and the rest are run again without it."""
        while batch := [commit for commit in batch if not commit.error]:
            running: Batch = []
            try:
                with self._transaction(batch) as tx:
                    for running in _run_each(batch, tx):  # noqa: B007
                        pass
                    running = []
                return
            except Exception as error:
                self.on_failure(error, running, batch)

    def commit_at_once(self, batch: Batch) -> bool:
        """A store may commit it on the event loop, if that is quicker than waking the thread."""
        return False

    def on_failure(self, error: Exception, running: Batch, batch: Batch) -> None:
        """Set `error` on the commits that are not to be run again. `running` raised it, if any."""
        for commit in running or batch:
            if len(running) > 1:
                commit.pieces = None
            else:
                commit.error = commit.error or error

    def _hand_over(self, seen: int = 1, rounds_left: int = _ROUNDS_TO_GATHER) -> None:
        """While each round of the event loop brings more writes, the next may join them too."""
        if rounds_left and len(self._gathered) > seen:
            self._loop.call_soon(self._hand_over, len(self._gathered), rounds_left - 1)
            return
        batch, self._gathered = self._gathered, []
        if not batch:
            self.is_busy = False
        elif self.commit_at_once(batch):
            self._finish(batch)
        else:
            self._batches.put(batch)

    def _work(self) -> None:
        batches, loop = self._batches, self._loop
        while batch := batches.get():
            self.commit_batch(batch)
            # The loop may have been closed without leaving `running`.
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(self._finish, batch)

    def _finish(self, batch: Batch) -> None:
        for commit in batch:
            commit.finish()
        # After the tasks that have just been woken, whose next writes can then share a commit.
        self._loop.call_soon(self._hand_over)


_Share: TypeAlias = tuple[Commit[Any], object, bool]
"""A commit, its item for a batched query, and whether that query's answer is the commit's."""


def _run_each(batch: Batch, tx: Transaction) -> Iterator[Batch]:
    """Run the work, yielding before each piece the commits that it belongs to.

    Items for one query are gathered until plain work comes between them.
    """
    gathered: dict[BatchedQuery[Any, Any], list[_Share]] = {}
    for commit in batch:
        if commit.error:
            continue
        if pieces := commit.pieces:
            for piece in pieces:
                share = commit, piece.item, piece is pieces[-1]
                gathered.setdefault(piece.query, []).append(share)
        else:
            yield from _run_gathered(gathered, tx)
            yield [commit]
            commit.value = commit.work(tx)
    yield from _run_gathered(gathered, tx)


def _run_gathered(
    gathered: dict[BatchedQuery[Any, Any], list[_Share]], tx: Transaction
) -> Iterator[Batch]:
    for query in sorted(gathered, key=lambda query: query.stage):
        shares = gathered.pop(query)
        yield [commit for commit, _, _ in shares]
        answers = query.run(tx, [item for _, item, _ in shares])
        for (commit, _, is_its_answer), answer in zip(shares, answers, strict=True):
            if is_its_answer:
                commit.value = answer


def _batched_pieces(work: Work[Any]) -> list[Batched[Any]] | None:
    """None if any of it is plain work."""
    if isinstance(work, Batched):
        return [work]
    if isinstance(work, Together):
        first, second = _batched_pieces(work.first), _batched_pieces(work.second)
        return first and second and first + second
    return None
