"""The network between one host and the server, which a test can break."""

import asyncio
from contextlib import suppress
from urllib.parse import urlsplit


class Wire:
    def __init__(self, url):
        self._target = urlsplit(url)
        self._ends = set()
        self._carrying = set()
        self._is_up = asyncio.Event()
        self._is_up.set()
        self.refuses = False
        self.drop_after = ()
        """Once one connection has delivered each of these in turn, hang up before the answer."""
        self.connections = 0

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._connect, "127.0.0.1", 0)
        login = self._target.netloc.rpartition("@")[0]
        place = f"127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        query = f"{self._target.query}&sslmode=disable"
        self.url = self._target._replace(netloc=f"{login}@{place}", query=query).geturl()
        return self

    async def __aexit__(self, *_):
        self._server.close()
        self.drop()
        self.mend()
        await asyncio.gather(*self._carrying)

    def drop(self):
        """Both ends learn that their connections are gone."""
        for end in list(self._ends):
            end.transport.abort()

    def cut(self):
        """Nothing passes, and neither end is told."""
        self._is_up.clear()

    def mend(self):
        self.refuses = False
        self._is_up.set()

    async def _connect(self, from_host, to_host):
        self._carrying.add(asyncio.current_task())
        self.connections += 1
        ends = {to_host}
        with suppress(OSError):
            if not self.refuses:
                place = self._target.hostname, self._target.port or 5432
                from_server, to_server = await asyncio.open_connection(*place)
                ends.add(to_server)
                self._ends |= ends
                await asyncio.gather(
                    self._carry(from_host, to_server, hang_up=to_host),
                    self._carry(from_server, to_host),
                )
        self._ends -= ends
        for end in ends:
            end.close()
        self._carrying.discard(asyncio.current_task())

    async def _carry(self, source, sink, hang_up=None):
        seen = 0
        with suppress(OSError):
            while data := await source.read(65536):
                await self._is_up.wait()
                while hang_up and seen < len(self.drop_after) and self.drop_after[seen] in data:
                    seen += 1
                    if seen == len(self.drop_after):
                        self.drop_after = ()
                        hang_up.transport.abort()
                if sink.is_closing():
                    break
                sink.write(data)
        await self._is_up.wait()
        sink.close()
