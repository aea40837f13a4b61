"""A wake-up that cannot be missed."""

import math

import anyio

from .._model.clock import Clock


class Bell:
    """Note `rings`, look for work, and `wait` with what was noted."""

    __slots__ = ("_event", "rings")

    def __init__(self) -> None:
        self.rings = 0
        self._event: anyio.Event | None = None

    def ring(self) -> None:
        self.rings += 1
        if self._event:
            self._event.set()
            self._event = None

    async def wait(self, since: int | None = None) -> None:
        """Return once it has rung after `since`, or after now."""
        if since in (None, self.rings):
            self._event = self._event or anyio.Event()
            await self._event.wait()

    async def wait_at_most(self, clock: Clock, seconds: float, since: int | None = None) -> bool:
        """Whether it rang in time."""
        if seconds == math.inf:
            await self.wait(since)
            return True
        with clock.timeout(seconds):
            await self.wait(since)
            return True
        return False
