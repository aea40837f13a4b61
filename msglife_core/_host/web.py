"""Answering a platform's web requests, for our own listener and for any web framework."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from itertools import count
from typing import TYPE_CHECKING

import anyio

from .._model.log import RareWarning, log
from .._model.webhook import MAX_WEBHOOK_BYTES, MediaResponse, WebhookRequest, WebhookResponse
from .._plugins.guard import HookFailed
from .._runtime.clock import Clock
from .._runtime.retrying import back_off
from .._store import blobs
from .._store.store import Store
from .hosted import HostedAccount

if TYPE_CHECKING:
    from .._net.listener import Listener


class Web:
    """A host's webhooks and published attachments.

    Args:
        find: Gives an account by its name, if the host has it.
    """

    def __init__(
        self, find: Callable[[str], HostedAccount | None], store: Store, clock: Clock
    ) -> None:
        self._find = find
        self._store = store
        self._clock = clock
        self._warn = RareWarning()
        self._listeners: dict[str, Listener] = {}

    async def handle_webhook(
        self, name: str, body: bytes, headers: Mapping[str, str], query: Mapping[str, str] | None
    ) -> WebhookResponse:
        if (hosted := self._find(name)) is None:
            return WebhookResponse(404)
        if len(body) > MAX_WEBHOOK_BYTES:
            return WebhookResponse(413)
        try:
            request = WebhookRequest(body, headers, dict(query or {}))
            return await hosted.account.channel.handle_webhook(
                request, hosted.intake, hosted.context
            )
        except HookFailed as failed:
            self._warn("A webhook of account %s was refused: %s", name, failed.failure)
            return WebhookResponse(503)

    async def open_media(self, name: str, token: str, is_head: bool) -> MediaResponse | None:
        if not (self._find(name) and token.isascii() and token.isprintable()):
            return None
        store, now = self._store, self._clock.now()
        file = await store.read(lambda tx: blobs.find_link(tx, token, name, now))
        if not file or not (is_head or await store.write(lambda tx: blobs.use_link(tx, token))):
            return None
        headers = {
            "Content-Type": file.media_type,
            "Content-Length": str(file.size),
            "Cache-Control": "no-store",
            # The file may be anything, and is served from the user's own domain.
            "Content-Security-Policy": "sandbox",
            "X-Content-Type-Options": "nosniff",
        }
        return MediaResponse(headers, blobs.read(store, file))

    async def keep_listening(self, name: str, address: str) -> None:
        """Take the account's requests at this address, which other accounts may share."""
        from .._net.listener import Listener

        if address not in self._listeners:
            self._listeners[address] = Listener(address, self.handle_webhook, self.open_media)
        for failures in count(1):
            try:
                async with self._listeners[address].serving(name):
                    await anyio.sleep_forever()
            except OSError as error:
                if failures == 1:
                    log.warning(
                        "Account %s cannot listen on %s yet: %s.", name, address, error.strerror
                    )
                await back_off(self._clock, failures, first=0.1, longest=5)
