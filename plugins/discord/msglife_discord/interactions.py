"""Answering commands and clicks through their tokens, which reach their sender alone."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from attrs import Factory, define
from cachetools import TTLCache

from msglife_core.sdk import (
    Context,
    Event,
    FailureKind,
    File,
    Json,
    PlatformError,
    Refusal,
    not_posted,
)

from .client import Client
from .errors import UNKNOWN_MESSAGE
from .ids import created_at
from .payloads import EPHEMERAL

logger = logging.getLogger("msglife.discord")

_DEFERRED_MESSAGE, _DEFERRED_UPDATE = 5, 6
_LOADING = 1 << 7
_ORIGINAL = "/messages/@original"
# Of a token's 15 minutes, this leaves one for a call to end in.
_USABLE_FOR = 14 * 60
# A command may get no reply, and Discord would show it as loading until its token ran out.
_LOADING_SHOWS_FOR = 60
_MOST_REMEMBERED = 10_000


@define
class _Recent:
    """An interaction that this process has received."""

    route: Json
    responding: asyncio.Lock = Factory(asyncio.Lock)
    """Held while the first response is given or removed. Nothing may follow it until then."""
    is_claimed: bool = False
    """A reply is about to take the place of its sign of loading."""


class Interactions:
    """The token of a click that all can see is kept in memory only, for a toast."""

    def __init__(self, client: Client, context: Context) -> None:
        self._client = client
        self._clock = context.clock
        self._recent = TTLCache[str, _Recent](_MOST_REMEMBERED, _USABLE_FOR, self._clock.monotonic)

    async def acknowledge(
        self, event: Event, route: Json, journal: Callable[[], Awaitable[None]]
    ) -> None:
        """Once `journal` returns, end a button's spinner, or show a command's sender loading."""
        recent = self._recent.setdefault(event.id, _Recent(route))
        loading = {"type": _DEFERRED_MESSAGE, "data": {"flags": EPHEMERAL}}
        async with recent.responding:
            await journal()
            try:
                await self._client.respond(
                    route, loading if event.is_command else {"type": _DEFERRED_UPDATE}
                )
            except PlatformError as error:
                # Usual for one that a resume replays. It is handled all the same.
                detail = error.failure.detail.replace(self._client.token_in(route), "***")
                logger.info("Interaction %s could not be acknowledged: %s", event.id, detail)
                return
        if event.is_command:
            # Any other command is answered with ordinary messages, after a sign of typing.
            await self._clock.sleep(_LOADING_SHOWS_FOR if event.is_private else 0)
            await self._end_loading(recent)

    def seconds_left(self, route: Json) -> float:
        return created_at(route["id"]) + _USABLE_FOR - self._client.now()

    async def claim_loading(self, route: Json) -> bool:
        """Whether the sign of loading still shows. If so it stays, for `replace_loading`."""
        if recent := self._recent.get(route["id"]):
            async with recent.responding:
                recent.is_claimed = True
        try:
            original = await self._client.use_token(route, "GET", _ORIGINAL)
        except Refusal as error:
            if error.code != UNKNOWN_MESSAGE:
                raise
            return False
        return bool(original.get("flags", 0) & _LOADING)

    async def replace_loading(self, route: Json, payload: Json, files: Sequence[File]) -> Json:
        return await self._client.use_token(route, "PATCH", _ORIGINAL, payload, files)

    async def follow_up(self, route: Json, payload: Json, files: Sequence[File] = ()) -> Json:
        payload = {**payload, "flags": (payload.get("flags") or 0) | EPHEMERAL}
        return await self._client.use_token(route, "POST", "", payload, files)

    async def toast(self, click: Event, payload: Json) -> None:
        if not (recent := self._recent.get(click.id)):
            raise not_posted("the click's token is no longer known", FailureKind.NOT_FOUND)
        async with recent.responding:
            await self.follow_up(recent.route, payload)

    async def _end_loading(self, recent: _Recent) -> None:
        async with recent.responding:
            if not recent.is_claimed:
                with suppress(PlatformError):
                    await self._client.use_token(recent.route, "DELETE", _ORIGINAL)
