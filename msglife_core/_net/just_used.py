"""Connections that go from one request to the next, without a visit to aiohttp's pool."""

import asyncio
from collections import defaultdict

from aiohttp.connector import Connection

_SECONDS_KEPT = 0.25


class JustUsed:
    """Keeps each with its parser, which the pool would make anew for every request."""

    def __init__(self) -> None:
        self._by_origin: defaultdict[str, list[Connection]] = defaultdict(list)

    def take(self, origin: str) -> Connection | None:
        kept = self._by_origin.get(origin)
        while kept:
            connection = kept.pop()
            protocol = connection.protocol
            if protocol is not None and protocol.is_connected() and not protocol.should_close:
                return connection
            connection.close()
        return None

    def keep(self, origin: str, connection: Connection) -> None:
        if not self._by_origin:
            asyncio.get_running_loop().call_later(_SECONDS_KEPT, self.release_all)
        self._by_origin[origin].append(connection)

    def release_all(self) -> None:
        """The pool closes those that stay idle."""
        for kept in self._by_origin.values():
            for connection in kept:
                connection.release()
        self._by_origin.clear()
