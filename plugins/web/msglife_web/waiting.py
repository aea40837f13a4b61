"""Holding a request open until its message settles."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import anyio
from attrs import evolve

from msglife_core import Host, Message, Result, Status

from . import limits
from .problems import Refusal

# Most sends settle within this. Until it has passed, there is no id to answer with.
_FIRST_WAIT_SECONDS = 1

_Options = Mapping[str, Any]


class _Slots:
    """Counts a request while it is entered, and tells it whether it may wait."""

    def __init__(self) -> None:
        self.are_closed = False
        self._requests = 0

    def __enter__(self) -> bool:
        self._requests += 1
        return self._requests <= limits.MOST_WAITING and not self.are_closed

    def __exit__(self, *_: object) -> None:
        self._requests -= 1


class Waiting:
    """Lets only so many requests wait, so that a platform's outage cannot take every connection.

    A wait that is refused or cut short is answered as `queued`, which is true of the message.
    """

    def __init__(self, host: Host) -> None:
        self._host = host
        self._slots = _Slots()
        self._scopes: set[anyio.CancelScope] = set()

    async def send(self, to: str, message: Message, options: _Options, wait: float) -> Result:
        """Send with a short timeout, and then wait by id for what is left of `wait`."""
        with self._slots as has_slot:
            timeout = min(wait, _FIRST_WAIT_SECONDS) if has_slot else 0
            result = await self._host.send(to, message, timeout=timeout, **options)
        if result.status is not Status.QUEUED or result.id is None:
            return result
        later = await self.settled(result.id, wait - _FIRST_WAIT_SECONDS)
        return evolve(later, duplicate=result.duplicate) if later else result

    async def send_with_fallbacks(
        self, to: str, message: Message, options: _Options, wait: float
    ) -> Result:
        """Only `Host.send` waits for a message's next address, so it does all the waiting."""
        with self._slots as has_slot, self._until_server_stops():
            return await self._host.send(to, message, timeout=wait if has_slot else 0, **options)
        raise Refusal(503, "The server is stopping. The message may have been stored.")

    async def settled(self, id: int, wait: float) -> Result | None:
        """None if there was no waiting, or it was cut short."""
        with self._slots as has_slot, self._until_server_stops():
            if has_slot and wait > 0:
                return await self._host.result(id, wait=wait)
        return None

    def end(self) -> None:
        """Have every request answered now, since the server is stopping."""
        self._slots.are_closed = True
        for scope in self._scopes:
            scope.cancel()

    @contextmanager
    def _until_server_stops(self) -> Iterator[None]:
        with anyio.CancelScope() as scope:
            self._scopes.add(scope)
            try:
                yield
            finally:
                self._scopes.remove(scope)
