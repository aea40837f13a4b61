"""The ownership of one account, as its host believes it to be."""

import math
import time
from collections.abc import Awaitable, Callable

import anyio


def now() -> float:
    """A steady clock that also counts a suspend, where the system has one."""
    if hasattr(time, "CLOCK_BOOTTIME"):
        return time.clock_gettime(time.CLOCK_BOOTTIME)
    return time.monotonic()


class Term:
    """Until when no other host can have taken this one's accounts."""

    ends_at = -math.inf

    @property
    def is_running(self) -> bool:
        return now() < self.ends_at


class PostgresLease:
    # A closed connection does not prove an exit. An owner that does leave in good order has
    # stored every outcome, and so leaves nothing for this to be asked about.
    predecessor_may_live = True

    def __init__(
        self,
        account: str,
        epoch: int,
        term: Term,
        on_release: Callable[["PostgresLease"], Awaitable[None]],
    ) -> None:
        self.account = account
        self.epoch = epoch
        self.is_claimed = False
        self._term = term
        self._on_release = on_release
        self._recalled, self._lost = anyio.Event(), anyio.Event()

    def is_valid(self) -> bool:
        return self._term.is_running and not self._lost.is_set()

    async def recalled(self) -> None:
        await self._recalled.wait()

    async def lost(self) -> None:
        await self._lost.wait()

    async def release(self, *, calls_ended: bool) -> None:
        await self._on_release(self)

    def recall(self) -> None:
        self._recalled.set()

    def lose(self) -> None:
        self._recalled.set()
        self._lost.set()
