"""A clock that tests can move, without outrunning the work in progress."""

from __future__ import annotations

import asyncio
import inspect
import math
import random
import time
from collections.abc import Awaitable, Callable
from types import FrameType, TracebackType
from typing import Any, Self, TypeVar

import anyio

from .._model.clock import Clock
from ._activity import calls_in_progress, loop_is_idle

T = TypeVar("T")

_REAL_TIMEOUT = 20
_REAL_PAUSE = 0.001
# Work that takes longer than this is stalled, and is waiting for a timeout itself.
_PATIENCE = 3
# Past this many jumps each one grows, so that a day of heartbeats does not take a minute.
_EXACT_JUMPS = 100
_GROWTH = 0.05
_SLACK = 0.1


class FakeClock(Clock):
    """Time flows as usual, and can also be moved on. Jitter is seeded. It needs asyncio."""

    def __init__(self, seed: int = 0) -> None:
        self._ahead = 0.0
        self._skew = 0.0
        self._random = random.Random(seed)
        self._timers: set[anyio.CancelScope] = set()
        self._calls: dict[FrameType, float] = {}

    def now(self) -> float:
        return time.time() + self._ahead + self._skew

    def monotonic(self) -> float:
        return time.monotonic() + self._ahead

    def jitter(self) -> float:
        return self._random.random()

    def timeout(self, seconds: float) -> anyio.CancelScope:
        return _Timer(anyio.move_on_after(seconds), self._timers)

    def jump(self, seconds: float) -> None:
        """Move on in one step, whatever is in progress, as when a process is frozen."""
        if seconds < 0:
            raise ValueError("Time cannot jump back. Use skew() to set the wall clock back.")
        self._ahead += seconds
        for timer in list(self._timers):
            timer.deadline -= seconds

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
            timeout: Real seconds after which to give up with an `AssertionError`.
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
        started = self._ahead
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
                if 0 < step <= left and step < math.inf:
                    self.jump(step)
                    jumps += 1
                    is_quiet = False
            was_quiet = is_quiet

    def _until_next_timer(self) -> float:
        deadlines = (timer.deadline for timer in self._timers if not timer.cancel_called)
        return min(deadlines, default=math.inf) - anyio.current_time()

    async def _is_quiet(self) -> bool:
        await anyio.sleep(_REAL_PAUSE)
        if not await loop_is_idle():
            return False
        now = time.monotonic()
        self._calls = {call: self._calls.get(call, now) for call in calls_in_progress()}
        return all(now - since > _PATIENCE for since in self._calls.values())


class _Timer(anyio.CancelScope):
    """A cancel scope that the clock knows of for as long as it is entered."""

    def __new__(cls, *_: Any) -> Self:
        return object.__new__(cls)

    def __init__(self, scope: anyio.CancelScope, timers: set[anyio.CancelScope]) -> None:
        self._scope = scope
        self._timers = timers

    def __enter__(self) -> Self:
        self._scope.__enter__()
        self._timers.add(self._scope)
        return self

    def __exit__(
        self,
        exc_type: type[BaseException] | None,
        exc_val: BaseException | None,
        exc_tb: TracebackType | None,
    ) -> bool:
        self._timers.discard(self._scope)
        return self._scope.__exit__(exc_type, exc_val, exc_tb)

    def cancel(self, reason: str | None = None) -> None:
        self._scope.cancel(reason)

    @property
    def cancel_called(self) -> bool:
        return self._scope.cancel_called

    @property
    def cancelled_caught(self) -> bool:
        return self._scope.cancelled_caught

    @property
    def deadline(self) -> float:
        return self._scope.deadline

    @deadline.setter
    def deadline(self, value: float) -> None:
        self._scope.deadline = value

    @property
    def shield(self) -> bool:
        return self._scope.shield

    @shield.setter
    def shield(self, value: bool) -> None:
        self._scope.shield = value


async def _holds(predicate: Callable[[], object]) -> bool:
    answer = predicate()
    return bool(await answer if inspect.isawaitable(answer) else answer)


def _describe(awaited: object) -> str:
    code = getattr(awaited, "__code__", None)
    if code is None:
        return f"{getattr(awaited, '__qualname__', awaited)}"
    return f"The condition at {code.co_filename}:{code.co_firstlineno}"
