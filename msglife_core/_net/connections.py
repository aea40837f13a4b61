"""Limits on what a client can hold of the listener before its request is verified.

Nobody is turned away. To make room, the connection that has waited longest is cut: a real
webhook arrives whole within a moment, long before it is the oldest.
"""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from .._model.log import RareWarning

MOST_WAITING = 4096
MOST_UNVERIFIED_BYTES = 32 * 1024 * 1024
REQUEST_SECONDS = 10


class UnverifiedConnections:
    """A listener's connections, but for those whose webhook is being handled."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._most_waiting = min(MOST_WAITING, _open_file_limit() // 2)
        self._bytes_of: dict[Connection, int] = {}
        """What each has sent that is not yet verified. The longest waiting comes first."""
        self._total_bytes = 0
        self._warn = RareWarning()

    def enter(self, connection: Connection) -> None:
        """Put a connection last in line, with nothing counted against it."""
        self.leave(connection)
        self._bytes_of[connection] = 0
        if len(self._bytes_of) > self._most_waiting:
            self._make_room(next(iter(self._bytes_of)))

    def leave(self, connection: Connection) -> None:
        self._total_bytes -= self._bytes_of.pop(connection, 0)

    def count(self, connection: Connection, size: int) -> None:
        self._bytes_of[connection] = self._bytes_of.get(connection, 0) + size
        self._total_bytes += size
        while self._total_bytes > MOST_UNVERIFIED_BYTES:
            self._make_room(next(other for other, held in self._bytes_of.items() if held))

    def _make_room(self, longest_waiting: Connection) -> None:
        longest_waiting.cut()
        self._warn("The listener on %s is full, and cuts unfinished requests.", self._address)


class Connection(asyncio.Protocol):
    """Stands between a socket and aiohttp's protocol, which has none of these limits."""

    _transport: asyncio.Transport

    def __init__(self, http: asyncio.Protocol, unverified: UnverifiedConnections) -> None:
        self._http = http
        self._unverified = unverified
        self._deadline: asyncio.TimerHandle | None = None

    def allow(self, seconds: float) -> None:
        """Cut the connection after `seconds`, unless something moves that deadline."""
        self._forget_deadline()
        self._deadline = asyncio.get_running_loop().call_later(seconds, self.cut)
        self._unverified.enter(self)

    @contextmanager
    def being_handled(self) -> Iterator[None]:
        """While a whole request is with its channel, which refuses a forged one at once."""
        self._release()
        yield
        if not self._transport.is_closing():
            self._unverified.enter(self)

    def cut(self) -> None:
        self._release()
        self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._http.connection_made(transport)
        self.allow(REQUEST_SECONDS)

    def data_received(self, data: bytes) -> None:
        if self._deadline is None:
            self.allow(REQUEST_SECONDS)
        self._unverified.count(self, len(data))
        if not self._transport.is_closing():
            self._http.data_received(data)

    def connection_lost(self, error: Exception | None) -> None:
        self._release()
        self._http.connection_lost(error)

    def eof_received(self) -> bool | None:
        return self._http.eof_received()

    def pause_writing(self) -> None:
        self._http.pause_writing()

    def resume_writing(self) -> None:
        self._http.resume_writing()

    def _release(self) -> None:
        self._forget_deadline()
        self._unverified.leave(self)

    def _forget_deadline(self) -> None:
        if self._deadline:
            self._deadline.cancel()
            self._deadline = None


def _open_file_limit() -> int:
    if sys.platform == "win32":
        return sys.maxsize
    import resource

    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return sys.maxsize if limit == resource.RLIM_INFINITY else limit
