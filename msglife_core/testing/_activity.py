"""Keeping the engine's marks, so that a fake clock knows when work is in progress."""

import asyncio
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import anyio.to_thread
from attrs import Factory, define

from .._runtime.activity import Activity

PATIENCE = 3
"""Real seconds. Work that takes longer is stalled, and is waiting for a timeout itself."""


@define(eq=False)
class _Mark:
    """One piece of work in progress."""

    task: asyncio.Task[object] | None = Factory(asyncio.current_task)
    since: float = Factory(time.monotonic)
    waits: int = 0


_enclosing: ContextVar[tuple[_Mark, ...]] = ContextVar("msglife_work", default=())


class RecordedActivity(Activity):
    """A wait excuses all the work around it, also from a task that this work has started."""

    def __init__(self) -> None:
        self.changes = 0
        self._marks: set[_Mark] = set()
        self._threads: dict[object, float] = {}
        self._outrun_at = -math.inf

    @property
    def is_busy(self) -> bool:
        now, threads = time.monotonic(), anyio.to_thread.current_default_thread_limiter()
        self._threads = {
            task: self._threads.get(task, now) for task in threads.statistics().borrowers
        }
        return any(now - since < PATIENCE for since in self._start_times())

    @property
    def may_yet_finish(self) -> bool:
        """Some work in progress began after the last `outrun`."""
        return any(since > self._outrun_at for since in self._start_times())

    def outrun(self) -> None:
        """Give up waiting for the work that is in progress now."""
        self._outrun_at = time.monotonic()

    @contextmanager
    def working(self) -> Iterator[None]:
        around, mark = _enclosing.get(), self._begin()
        _enclosing.set((*(outer for outer in around if outer in self._marks), mark))
        try:
            yield
        finally:
            self._end(mark)

    @contextmanager
    def waiting(self) -> Iterator[None]:
        around, task = _enclosing.get(), asyncio.current_task()
        for mark in around:
            mark.waits += 1
        try:
            yield
        finally:
            self.changes += 1
            for mark in around:
                mark.waits -= 1
                if mark.task is task:
                    mark.since = time.monotonic()

    def working_until(self, on_done: Callable[[Callable[[], object]], object]) -> None:
        mark = self._begin()
        on_done(lambda: self._end(mark))

    def _start_times(self) -> list[float]:
        return [*self._threads.values(), *(mark.since for mark in self._marks if not mark.waits)]

    def _begin(self) -> _Mark:
        self.changes += 1
        self._marks.add(mark := _Mark())
        return mark

    def _end(self, mark: _Mark) -> None:
        self.changes += 1
        self._marks.discard(mark)
