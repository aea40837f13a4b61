"""A clock that tests can move, without outrunning the work in progress."""

from __future__ import annotations

import asyncio
import inspect
import math
import random
import sys
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

import anyio

from .._runtime.clock import Clock
from .._runtime.timers import Timer
from ._activity import RecordedActivity
from ._timers import TrackedCallback, TrackedScope

T = TypeVar("T")

_REAL_TIMEOUT = 20
_REAL_PAUSE = 0.001
# Enough for bytes that are written to loopback to be read, answered, and acted on.
_LOOP_ROUNDS = 20
# Past this many jumps each one grows, so that a day of heartbeats does not take a minute.
_EXACT_JUMPS = 100
_GROWTH = 0.05
_SLACK = 0.1
_LONGEST_RUN = 10 * 365 * 24 * 60 * 60


class FakeClock(Clock):
    """Time flows as usual, and can also be moved on. Jitter is seeded."""

    def __init__(self, seed: int = 0) -> None:
        self._ahead = 0.0
        self._skew = 0.0
        self._random = random.Random(seed)
        self._scopes: set[anyio.CancelScope] = set()
        self._callbacks: dict[TrackedCallback, None] = {}
        self.activity = self._activity = RecordedActivity()

    def now(self) -> float:
        return time.time() + self._ahead + self._skew

    def monotonic(self) -> float:
        return time.monotonic() + self._ahead

    def jitter(self) -> float:
        return self._random.random()

    def timeout(self, seconds: float) -> anyio.CancelScope:
        return TrackedScope(anyio.move_on_after(seconds), self._scopes)

    def call_later(self, seconds: float, callback: Callable[[], object]) -> Timer:
        return TrackedCallback(seconds, callback, self._callbacks)

    def jump(self, seconds: float) -> None:
        """Move on in one step, whatever is in progress, as when a process is frozen."""
        if seconds < 0:
            raise ValueError("Time cannot jump back. Use skew() to set the wall clock back.")
        self._ahead += seconds
        for scope in list(self._scopes):
            scope.deadline -= seconds
        for callback in list(self._callbacks):
            callback.bring_forward(seconds)

    def skew(self, seconds: float) -> None:
        """Shift `now()` either way, and leave timers and `monotonic()` alone."""
        self._skew += seconds

    async def advance(self, seconds: float) -> None:
        """Let `seconds` pass, stopping at each timer for the work that it starts."""
        await self.run(self.sleep(seconds), within=seconds + _SLACK)
        await self.settle()

    async def until(
        self,
        predicate: Callable[[], object],
        *,
        within: float = math.inf,
        timeout: float = _REAL_TIMEOUT,
    ) -> None:
        """Jump from timer to timer, while things are quiet, until `predicate` holds.

        Args:
            predicate: A plain or an async function.
            within: Jump no further than this many seconds. With 0, only real time passes.
            timeout: Real seconds after which to give up with an `AssertionError`. For a third
                of them, time does not jump past a handler or a hook that is still at work.
        """
        complaint = f"{_describe(predicate)} did not hold"
        await self._until(predicate, complaint, self.monotonic() + within, timeout)

    async def run(
        self, awaitable: Awaitable[T], *, within: float = math.inf, timeout: float = _REAL_TIMEOUT
    ) -> T:
        """Await `awaitable`, jumping as `until` does."""
        task = asyncio.ensure_future(awaitable)
        complaint = f"{_describe(awaitable)} had not finished"
        try:
            # `within` counts from the task's first step, which a stalled event loop can delay.
            await asyncio.sleep(0)
            await self._until(task.done, complaint, self.monotonic() + within, timeout)
        finally:
            if task.cancel():
                with anyio.CancelScope(shield=True):
                    await asyncio.wait([task])
        return task.result()

    async def settle(self) -> None:
        """Wait, without jumping, until nothing is in progress."""
        with anyio.move_on_after(_REAL_TIMEOUT):
            while not await self._is_quiet():
                pass
            return
        raise AssertionError(f"Things were still busy after {_REAL_TIMEOUT} real seconds.")

    async def _until(
        self, predicate: Callable[[], object], complaint: str, end: float, timeout: float
    ) -> None:
        give_up = time.monotonic() + timeout
        # Work that has hung looks like work that waits on real I/O, until it has had its time.
        outrun_at = time.monotonic() + timeout / 3
        started, end = self._ahead, min(end, self.monotonic() + _LONGEST_RUN)
        jumps = 0
        was_quiet = False
        while not await _holds(predicate):
            if time.monotonic() > give_up:
                raise AssertionError(
                    f"{complaint} after {timeout:g} real seconds, "
                    f"in which the clock jumped {self._ahead - started:.0f} s."
                )
            # Quiet on both sides of the predicate shows that it saw how things ended.
            is_quiet = await self._is_quiet()
            if was_quiet and is_quiet:
                left = end - self.monotonic()
                step = self._until_next_timer()
                if jumps > _EXACT_JUMPS:
                    step = max(step, min(left, (self._ahead - started) * _GROWTH))
                may_jump = time.monotonic() > outrun_at or not self._activity.may_yet_finish
                if 0 < step <= left and may_jump:
                    self._activity.outrun()
                    self.jump(step)
                    jumps += 1
                    is_quiet = False
            was_quiet = is_quiet

    def _until_next_timer(self) -> float:
        deadlines = [scope.deadline for scope in self._scopes if not scope.cancel_called]
        deadlines += (callback.deadline for callback in self._callbacks)
        return min(deadlines, default=math.inf) - anyio.current_time()

    async def _is_quiet(self) -> bool:
        changes, cpu_time, preempted = self._activity.changes, time.thread_time(), _preemptions()
        await asyncio.sleep(_REAL_PAUSE)
        # A call between two ends in this process never lets the event loop rest.
        has_rested = time.thread_time() - cpu_time < _REAL_PAUSE / 2 and preempted == _preemptions()
        for _ in range(_LOOP_ROUNDS):
            await asyncio.sleep(0)
        return has_rested and changes == self._activity.changes and not self._activity.is_busy


def _preemptions() -> int:
    """How often this thread has lost its core. On a busy machine, that looks like a rest."""
    if sys.platform != "linux":
        return 0
    import resource

    return resource.getrusage(resource.RUSAGE_THREAD).ru_nivcsw


async def _holds(predicate: Callable[[], object]) -> bool:
    answer = predicate()
    return bool(await answer if inspect.isawaitable(answer) else answer)


def _describe(awaited: object) -> str:
    code = getattr(awaited, "__code__", None)
    if code is None:
        return f"{getattr(awaited, '__qualname__', awaited)}"
    return f"The condition at {code.co_filename}:{code.co_firstlineno}"
