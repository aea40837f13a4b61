"""Timeouts that almost never fire, and so should cost almost nothing to set."""

import math
from collections.abc import Callable

from .._model.clock import Clock
from .bell import Bell

# Alarms that are due this close together fire together, late rather than early.
_RESOLUTION = 0.02


class Alarms:
    """One timer stands for all of them. Each is known by the function that it calls."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._due: dict[Callable[[], object], float] = {}
        self._next_look = math.inf
        self._sooner = Bell()

    def set(self, seconds: float, action: Callable[[], object]) -> None:
        self._due[action] = due = self._clock.monotonic() + seconds
        if due < self._next_look:
            self._next_look = due
            self._sooner.ring()

    def clear(self, action: Callable[[], object]) -> None:
        self._due.pop(action, None)

    async def keep_watch(self) -> None:
        while True:
            now = self._clock.monotonic()
            for action in [action for action, due in self._due.items() if due <= now]:
                del self._due[action]
                action()
            self._next_look = min(self._due.values(), default=math.inf)
            await self._sooner.wait_at_most(self._clock, max(self._next_look - now, _RESOLUTION))
