"""Delivering webhooks as a patient platform would."""

import asyncio
from contextlib import suppress

import anyio

from ..._model.failure import PlatformError
from ..._model.webhook import WebhookRequest

_RETRY_SECONDS = 0.05


class WebhookSender:
    """Repeats each request until it is answered with 200, in order within a conversation."""

    def __init__(self, url: str) -> None:
        from ..._net.http import Http  # Only a webhook channel needs the `http` extra.

        self._url = url
        self._http = Http()
        self._last: dict[str, asyncio.Task[None]] = {}

    def post(self, conversation: str, request: WebhookRequest) -> None:
        delivery = self._deliver(request, after=self._last.get(conversation))
        self._last[conversation] = asyncio.create_task(delivery)

    async def aclose(self) -> None:
        # Cancelling a task cancels the one that it awaits, and so the whole chain.
        for task in self._last.values():
            task.cancel()
        with anyio.CancelScope(shield=True):
            await asyncio.gather(*self._last.values(), return_exceptions=True)
            await self._http.aclose()

    async def _deliver(self, request: WebhookRequest, after: asyncio.Task[None] | None) -> None:
        if after:
            await after
        while True:
            with suppress(PlatformError):
                response = await self._http.request(
                    "POST", self._url, data=request.body, headers=request.headers
                )
                if response.status == 200:
                    return
            await anyio.sleep(_RETRY_SECONDS)
