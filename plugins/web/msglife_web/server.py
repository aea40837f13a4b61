"""Uvicorn, inside a running event loop, with the limits on connections that it lacks."""

import asyncio
import socket
import time
from collections.abc import AsyncIterator, Awaitable, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from itertools import chain
from typing import cast

import anyio
import uvicorn
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from msglife_core import ConfigError

from . import limits
from .problems import Refusal, response_to

_SECONDS_TO_FINISH = 3
_TICKS_A_SECOND = 10


@asynccontextmanager
async def running(app: ASGIApp, address: str) -> AsyncIterator[str]:
    """Serve `app` at `HOST:PORT` for the length of the block, and give its URL."""
    config = uvicorn.Config(
        partial(_refusing_long_heads, app),
        interface="asgi3",
        http=_Connection,
        ws="none",
        lifespan="off",
        log_config=None,
        # A URL names a conversation, and logs are kept longer than messages.
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    server = _Server(config)
    with _bind(address) as listener:
        url = f"http://{address.rpartition(':')[0]}:{listener.getsockname()[1]}"
        # Not a task group, which would wrap the block's own error in an ExceptionGroup.
        serving = asyncio.create_task(server.serve([listener]))
        try:
            yield url
        finally:
            server.should_exit = True
            with anyio.CancelScope(shield=True):
                await serving


def _refusing_long_heads(
    app: ASGIApp, scope: Scope, receive: Receive, send: Send
) -> Awaitable[None]:
    """Refuse a long request head that came in one read. `_Connection` cuts the slower ones."""
    pieces = chain((scope["raw_path"], scope["query_string"]), *scope["headers"])
    if sum(map(len, pieces)) > limits.HEAD_BYTES:
        detail = f"The URL and the headers are larger than {limits.HEAD_BYTES:,} bytes."
        app = response_to(Refusal(431, detail))
    return app(scope, receive, send)


def _bind(address: str) -> socket.socket:
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 2**16):
        raise ConfigError(f"{address!r} is not HOST:PORT, like 127.0.0.1:8080.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host.strip("[]"), int(port)), family=family)
    except OSError as error:
        why = (error.strerror or str(error)).partition(" (while")[0]
        raise ConfigError(f"Cannot listen on {address}: {why}.") from None
    # asyncio turns Nagle's algorithm off only on sockets that were made as IPPROTO_TCP.
    return socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP, listener.detach())


class _Connection(HttpToolsProtocol):
    """Has a time by which its next request must have come, or its present one be answered."""

    cut_at: float
    _head_bytes: int | None
    """Received since the last answer. None while a request is with the app."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_request()
        if len(self.connections) > limits.MOST_CONNECTIONS:
            # The connection that has been idle longest is cut, so that silent clients shut nobody
            # out.
            min(cast(set[_Connection], self.connections), key=lambda other: other.cut_at).cut()

    def data_received(self, data: bytes | memoryview) -> None:
        super().data_received(data)
        is_body = self.cycle and self.cycle.scope is self.scope
        if self._head_bytes is not None and not is_body:
            self._head_bytes += len(data)
            if self._head_bytes > limits.HEAD_BYTES:
                self.cut()

    def on_headers_complete(self) -> None:
        self._head_bytes, self.cut_at = None, time.monotonic() + limits.REQUEST_SECONDS
        super().on_headers_complete()
        cycle = self.cycle
        if cycle and cycle.scope["method"] == "POST" and not cycle.waiting_for_100_continue:
            cycle.transport = cast(asyncio.Transport, _HeadWithBody(self.transport))

    def on_response_complete(self) -> None:
        if self.pipeline:
            super().on_response_complete()
        else:
            # `cut_at` does the work of the timer that Uvicorn would set for each request.
            self._await_request()
            self.flow.resume_reading()

    def cut(self) -> None:
        self.connections.discard(self)
        self.transport.abort()

    def _await_request(self) -> None:
        self._head_bytes, self.cut_at = 0, time.monotonic() + limits.HEAD_SECONDS


class _HeadWithBody:
    """Writes an answer's head with its body. Uvicorn would make a system call for each."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._head: bytes | None = None

    def write(self, data: bytes) -> None:
        if self._head is None:
            self._head = data
        else:
            self._transport.write(self._head + data)
            self._head = b""

    def __getattr__(self, name: str) -> object:
        return getattr(self._transport, name)


class _Server(uvicorn.Server):
    """Leaves signals to the program, and cuts the connections that are overdue."""

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield

    async def on_tick(self, counter: int) -> bool:
        if counter % _TICKS_A_SECOND == 0:
            now = time.monotonic()
            for connection in cast(list[_Connection], list(self.server_state.connections)):
                if connection.cut_at < now:
                    connection.cut()
        return await super().on_tick(counter)
