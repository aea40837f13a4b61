"""Time, behind one object so that tests can move it."""

import random
import time

import anyio


class Clock:
    """Every policy wait and timestamp goes through here. Socket timeouts do not."""

    def now(self) -> float:
        """Seconds since the epoch. This can jump either way."""
        return time.time()

    def monotonic(self) -> float:
        return time.monotonic()

    def jitter(self) -> float:
        """A random number in [0, 1)."""
        return random.random()

    def timeout(self, seconds: float) -> anyio.CancelScope:
        """A scope that is cancelled after `seconds`, which may be `math.inf`."""
        return anyio.move_on_after(seconds)

    async def sleep(self, seconds: float) -> None:
        with self.timeout(seconds):
            await anyio.sleep_forever()
