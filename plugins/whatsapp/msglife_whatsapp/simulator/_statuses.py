"""The statuses of the bot's messages, on their way to its webhook."""

import socket
from collections.abc import Callable
from contextlib import aclosing, suppress

import anyio

from msglife_core.sdk import Json, PlatformError, WebhookRequest
from msglife_core.sdk.http import Http

_MOST_IN_A_REQUEST = 1000
_SECONDS_BETWEEN_TRIES = 0.05


class StatusQueue:
    """Keeps each status until a test takes it, or the bot has answered it with 200."""

    def __init__(self, sign: Callable[[list[Json]], WebhookRequest]) -> None:
        self._sign = sign
        self._waiting: list[Json] = []
        self._arrival: anyio.Event | None = None

    def add(self, status: Json) -> None:
        self._waiting.append(status)
        if self._arrival:
            self._arrival.set()

    def take(self) -> list[WebhookRequest]:
        waiting, self._waiting = self._waiting, []
        return [self._sign([status]) for status in waiting]

    async def keep_posting(self, url: str) -> None:
        async with aclosing(Http()) as http:
            while True:
                if not self._waiting:
                    self._arrival = anyio.Event()
                    await self._arrival.wait()
                page = self._waiting[:_MOST_IN_A_REQUEST]
                request = self._sign(page)
                with suppress(PlatformError):
                    got = await http.request(
                        "POST", url, data=request.body, headers=request.headers
                    )
                    if got.status == 200:
                        del self._waiting[: len(page)]
                        continue
                await anyio.sleep(_SECONDS_BETWEEN_TRIES)


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"
