"""Holding a request open until its message settles."""

from collections.abc import Awaitable, Callable

import anyio
from attrs import evolve

from msglife_core import Host, Result, Status

from . import limits

# Most sends settle within this. Until it has passed, there is no id to answer with.
_UNBROKEN_SECONDS = 1


class Waiting:
    """Lets only so many requests wait, so that a platform's outage cannot take every connection.

    A wait that is refused or cut short is answered as `queued`, which is true of the message.
    """

    def __init__(self, host: Host) -> None:
        self._host = host
        self._room = limits.MOST_WAITING
        self._scopes: set[anyio.CancelScope] = set()
        self._has_ended = False

    async def send(self, send: Callable[[float], Awaitable[Result]], wait: float) -> Result:
        """Call `send` with a timeout, and then wait for what is left of `wait`."""
        if self._room <= 0:
            return await send(0)
        self._room -= 1
        try:
            result = await send(min(wait, _UNBROKEN_SECONDS))
        finally:
            self._room += 1
        if result.status is not Status.QUEUED or result.id is None:
            return result
        later = await self.settled(result.id, wait - _UNBROKEN_SECONDS)
        return evolve(later, duplicate=result.duplicate) if later else result

    async def settled(self, id: int, wait: float) -> Result | None:
        """None if there was no waiting, or it was cut short."""
        if wait <= 0 or self._room <= 0 or self._has_ended:
            return None
        with anyio.CancelScope() as scope:
            self._scopes.add(scope)
            self._room -= 1
            try:
                return await self._host.result(id, wait=wait)
            finally:
                self._room += 1
                self._scopes.remove(scope)
        return None

    def end(self) -> None:
        """Have every request answered now, since the server is stopping."""
        self._has_ended = True
        for scope in self._scopes:
            scope.cancel()
