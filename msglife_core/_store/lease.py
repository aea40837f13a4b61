"""What a store grants a process for as long as it lives: an account, or the holding of turns."""

from enum import IntEnum
from typing import Protocol

from .._model.errors import StoreError


class LeaseLost(StoreError):
    """Another process may have taken over the work, so the write was refused."""


class Interest(IntEnum):
    """An account belongs with one of the hosts that want it most."""

    NONE = 0
    PASSING = 1
    """Only while a send waits."""
    DELIVERING = 2
    SERVING = 3


class Lease(Protocol):
    """The ownership of one account, or one process's presence."""

    @property
    def predecessor_may_live(self) -> bool:
        """The last owner is not known to have exited, and could still make a call it began."""

    def is_valid(self) -> bool:
        """Whether a platform call may begin now. Asked just before each one."""

    async def recalled(self) -> None:
        """Return once the lease is lost, or the account should move to another host."""

    async def lost(self) -> None:
        """Return once it is known that every further write would fail with `LeaseLost`."""

    async def release(self) -> None:
        """Give the account up. It never raises."""
