"""The web server behind an account's `listen` setting."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager

import anyio
from aiohttp import web

from .._model.webhook import MAX_WEBHOOK_BYTES, MediaResponse, WebhookResponse

OnWebhook = Callable[[str, bytes, Mapping[str, str]], Awaitable[WebhookResponse]]
OnMedia = Callable[[str, str, bool], Awaitable[MediaResponse | None]]


class Listener:
    """One address, shared by the accounts that name it. It is bound while any of them is served."""

    def __init__(self, address: str, on_webhook: OnWebhook, on_media: OnMedia) -> None:
        self._address = address
        self._on_webhook = on_webhook
        self._on_media = on_media
        self._accounts: set[str] = set()
        self._runner: web.AppRunner | None = None
        self._changing = anyio.Lock()

    @asynccontextmanager
    async def serving(self, account: str) -> AsyncIterator[None]:
        async with self._changing:
            self._runner = self._runner or await self._bind()
            self._accounts.add(account)
        try:
            yield
        finally:
            self._accounts.discard(account)
            with anyio.CancelScope(shield=True):
                async with self._changing:
                    if self._runner and not self._accounts:
                        await self._runner.cleanup()
                        self._runner = None

    async def _bind(self) -> web.AppRunner:
        app = web.Application(client_max_size=MAX_WEBHOOK_BYTES + 1)
        app.router.add_post("/{account}", self._webhook)
        app.router.add_get("/{account}/media/{token}/{name}", self._media)
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=1)
        await runner.setup()
        host, _, port = self._address.rpartition(":")
        try:
            await web.TCPSite(runner, host.strip("[]"), int(port)).start()
        except OSError:
            await runner.cleanup()
            raise
        return runner

    def _account_of(self, request: web.Request) -> str:
        if request.match_info["account"] not in self._accounts:
            raise web.HTTPNotFound
        return request.match_info["account"]

    async def _webhook(self, request: web.Request) -> web.Response:
        answer = await self._on_webhook(
            self._account_of(request), await request.read(), request.headers
        )
        return web.Response(status=answer.status, body=answer.body, headers=answer.headers)

    async def _media(self, request: web.Request) -> web.StreamResponse:
        is_head = request.method == "HEAD"
        media = await self._on_media(
            self._account_of(request), request.match_info["token"], is_head
        )
        if media is None:
            raise web.HTTPNotFound
        response = web.StreamResponse(headers=media.headers)
        await response.prepare(request)
        if not is_head:
            async for chunk in media.chunks:
                await response.write(chunk)
        return response
