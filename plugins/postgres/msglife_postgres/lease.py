"""A lease, as its host believes it to be."""

import math
import sys
import time
from collections.abc import Awaitable, Callable

import anyio

from .roster import PRESENCE


def now() -> float:
    """A steady clock that also counts a suspend, as `time.monotonic` does only on Windows."""
    if sys.platform == "darwin":
        return time.clock_gettime(time.CLOCK_MONOTONIC)
    if hasattr(time, "CLOCK_BOOTTIME"):
        return time.clock_gettime(time.CLOCK_BOOTTIME)
    return time.monotonic()


class LeaseDeadline:
    """Until when no other host can have taken this one's accounts."""

    at = -math.inf

    @property
    def has_passed(self) -> bool:
        return now() >= self.at


class PostgresLease:
    """A row of `msglife_leases`. Its epoch is never given out again."""

    # A closed connection does not prove an exit. An owner that does leave in good order has
    # stored every outcome, and so leaves nothing for this to be asked about.
    predecessor_may_live = True

    def __init__(
        self,
        account: str,
        epoch: int,
        deadline: LeaseDeadline,
        on_release: Callable[["PostgresLease"], Awaitable[None]],
    ) -> None:
        self.account = account
        self.epoch = epoch
        self.is_claimed = False
        self._deadline = deadline
        self._on_release = on_release
        self._recalled, self._lost = anyio.Event(), anyio.Event()

    @property
    def subject(self) -> str:
        return "its turns" if self.account.startswith(PRESENCE) else f"account {self.account}"

    def is_valid(self) -> bool:
        return not (self._deadline.has_passed or self._lost.is_set())

    async def recalled(self) -> None:
        await self._recalled.wait()

    async def lost(self) -> None:
        await self._lost.wait()

    async def release(self) -> None:
        await self._on_release(self)

    def recall(self) -> None:
        self._recalled.set()

    def lose(self) -> None:
        self._recalled.set()
        self._lost.set()
