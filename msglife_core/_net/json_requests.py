"""A request with a JSON body, on aiohttp's connections and parser.

Nearly every platform call is one. A session would build a request, a response and a task for
each, for redirects, cookies and streams that are not wanted, and that is half of its CPU time.
"""

import asyncio
from collections.abc import Mapping
from functools import lru_cache

import aiohttp
from aiohttp.connector import Connection
from yarl import URL

from .._runtime.timers import Timers
from .just_used import JustUsed

_Headers = tuple[tuple[str, str], ...]
_SWITCHING_PROTOCOLS, _FIRST_FINAL_STATUS = 101, 200


class _Deadline:
    """Calling it ends the request."""

    __slots__ = ("_transport", "has_passed")

    def __init__(self, transport: asyncio.Transport | None) -> None:
        self._transport = transport
        self.has_passed = False

    def __call__(self) -> None:
        self.has_passed = True
        if self._transport:
            self._transport.abort()


class JsonRequests:
    """It raises what a session would."""

    def __init__(self, connector: aiohttp.BaseConnector) -> None:
        self._connector = connector
        self._just_used = JustUsed()
        self._timers = Timers()
        self._head_for = lru_cache(maxsize=256)(_head_for)

    async def send(
        self, method: str, url: str, headers: _Headers, body: bytes, timeout: aiohttp.ClientTimeout
    ) -> tuple[int, Mapping[str, str], bytes]:
        """Return the answer's status, headers and body."""
        request, origin, head = self._head_for(method, url, headers)
        connection = self._just_used.take(origin) or await self._connect(request, timeout)
        protocol = connection.protocol
        assert protocol is not None
        assert timeout.total
        transport = protocol.transport
        deadline = _Deadline(transport)
        timer = self._timers.call_later(timeout.total, deadline)
        try:
            if transport is None or transport.is_closing():
                raise aiohttp.ClientConnectionResetError("the connection was closed")
            transport.write(b"%bContent-Length: %d\r\n\r\n%b" % (head, len(body), body))
            answer, payload = await protocol.read()
            while answer.code < _FIRST_FINAL_STATUS and answer.code != _SWITCHING_PROTOCOLS:
                answer, payload = await protocol.read()
            content = payload.read_nowait() if payload.is_eof() else await payload.read()
            if deadline.has_passed:
                raise TimeoutError
        except BaseException as error:
            connection.close()
            if deadline.has_passed and isinstance(error, Exception):
                raise TimeoutError from None
            if isinstance(error, aiohttp.http.HttpProcessingError):
                raise aiohttp.ClientPayloadError(error.message) from None
            raise
        finally:
            timer.cancel()
        self._just_used.keep(origin, connection)
        return answer.code, answer.headers, content

    def close(self) -> None:
        self._just_used.release_all()

    async def _connect(
        self, request: aiohttp.ClientRequest, timeout: aiohttp.ClientTimeout
    ) -> Connection:
        try:
            connection = await self._connector.connect(request, [], timeout)
        except TimeoutError:
            raise aiohttp.ConnectionTimeoutError("no connection in time") from None
        assert connection.protocol is not None
        connection.protocol.set_response_params(read_until_eof=True)
        return connection


def _head_for(method: str, url: str, headers: _Headers) -> tuple[aiohttp.ClientRequest, str, bytes]:
    """The request, its origin, and all of the head that a session would write but the length."""
    try:
        address = URL(url)
    except ValueError:
        raise aiohttp.InvalidURL(url) from None
    if address.scheme not in ("http", "https"):
        raise aiohttp.NonHttpUrlClientError(url)
    loop = asyncio.get_running_loop()
    request = aiohttp.ClientRequest(method, address, headers=dict(headers), loop=loop)
    request.headers.setdefault("Content-Type", "application/json")
    request.headers.pop("Content-Length", None)
    lines = [f"{request.method} {request.url.raw_path_qs} HTTP/1.1"]
    lines += (f"{name}: {value}" for name, value in request.headers.items())
    if not all(line.isprintable() for line in lines):
        raise ValueError("A header has a control character in it.")
    return request, str(address.origin()), "".join(f"{line}\r\n" for line in lines).encode()
