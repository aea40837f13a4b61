"""The web server behind an account's `listen` setting."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from typing import cast

import anyio
from aiohttp import web
from aiohttp.typedefs import Handler

from .._model.errors import MsglifeError
from .._model.log import log
from .._model.webhook import MAX_WEBHOOK_BYTES, MediaResponse, WebhookResponse
from .connections import Connection, UnverifiedConnections

OnWebhook = Callable[[str, bytes, Mapping[str, str], Mapping[str, str]], Awaitable[WebhookResponse]]
OnMedia = Callable[[str, str, bool], Awaitable[MediaResponse | None]]

_STALLED_DOWNLOAD_SECONDS = 60
# aiohttp logs each malformed request, and quotes the faulty header, which may hold a secret.
_SILENT = logging.getLogger("msglife.aiohttp")
_SILENT.addFilter(lambda _: False)


class Listener:
    """One address, shared by the accounts that name it. It is bound while any of them is served."""

    def __init__(self, address: str, on_webhook: OnWebhook, on_media: OnMedia) -> None:
        self._address = address
        self._on_webhook = on_webhook
        self._on_media = on_media
        self._accounts: set[str] = set()
        self._bound: AsyncExitStack | None = None
        self._changing = anyio.Lock()

    @asynccontextmanager
    async def serving(self, account: str) -> AsyncIterator[None]:
        async with self._changing:
            self._bound = self._bound or await self._bind()
            self._accounts.add(account)
        try:
            yield
        finally:
            self._accounts.discard(account)
            with anyio.CancelScope(shield=True):
                async with self._changing:
                    if self._bound and not self._accounts:
                        await self._bound.aclose()
                        self._bound = None

    async def _bind(self) -> AsyncExitStack:
        app = web.Application(
            client_max_size=MAX_WEBHOOK_BYTES + 1, middlewares=[_close_if_refused]
        )
        app.router.add_post("/{account}", self._webhook)
        app.router.add_get("/{account}", self._webhook, allow_head=False)
        app.router.add_get("/{account}/media/{token}/{name}", self._media)
        runner = web.AppRunner(
            app,
            logger=_SILENT,
            access_log=None,
            # Inflated, a body would hold far more memory than is counted against it.
            auto_decompress=False,
            handler_cancellation=True,
            shutdown_timeout=1,
        )
        host, _, port = self._address.rpartition(":")
        async with AsyncExitStack() as stack:
            await runner.setup()
            stack.push_async_callback(runner.cleanup)
            new_protocol, unverified = runner.server, UnverifiedConnections(self._address)
            assert new_protocol
            server = await asyncio.get_running_loop().create_server(
                lambda: Connection(new_protocol(), unverified), host.strip("[]"), int(port)
            )
            stack.callback(server.close)
            return stack.pop_all()

    def _account_of(self, request: web.Request) -> str:
        if request.match_info["account"] not in self._accounts:
            raise web.HTTPNotFound
        return request.match_info["account"]

    async def _webhook(self, request: web.Request) -> web.Response:
        account, connection = self._account_of(request), _connection_of(request)
        if (request.content_length or 0) > MAX_WEBHOOK_BYTES:
            return web.Response(status=413)
        body = await request.read()
        with connection.being_handled():
            answer = await self._on_webhook(account, body, request.headers, request.query)
        return web.Response(status=answer.status, body=answer.body, headers=answer.headers)

    async def _media(self, request: web.Request) -> web.StreamResponse:
        is_head, connection = request.method == "HEAD", _connection_of(request)
        media = await self._on_media(
            self._account_of(request), request.match_info["token"], is_head
        )
        if media is None:
            raise web.HTTPNotFound
        response = web.StreamResponse(headers=media.headers)
        response.force_close()
        await response.prepare(request)
        if not is_head:
            async for chunk in media.chunks:
                connection.allow(_STALLED_DOWNLOAD_SECONDS)
                await response.write(chunk)
        return response


@web.middleware
async def _close_if_refused(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Only a request that was taken keeps its connection, so strangers cannot queue up more."""
    try:
        response = await handler(request)
    except web.HTTPException as refusal:
        refusal.force_close()
        raise
    except MsglifeError as error:
        log.warning("The listener could not answer a request: %s", error)
        raise
    if response.status >= 300:
        response.force_close()
    return response


def _connection_of(request: web.Request) -> Connection:
    if request.transport is None:
        raise ConnectionResetError
    return cast(Connection, request.transport.get_protocol())
