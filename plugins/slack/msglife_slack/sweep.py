"""After a long outage: reading all the bot's conversations, slowly, for what it missed."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial

from attrs import asdict

from msglife_core.sdk import Context, Event, Json, PlatformError

from .client import Client
from .errors import is_final
from .ids import is_direct
from .inbound import Outage, Reader

log = logging.getLogger("msglife.slack")

LONGEST_GAP = 7 * 24 * 3600
"""Well within the time for which the journal knows the events that it has seen."""

_OUTAGE, _SWEPT_TO = "sweep", "swept to"
# History shows an edit, or a thread's new reply, only on the old message.
_LOOK_BACK = 7 * 24 * 3600
# Slack allows 50 calls a minute, and a send in doubt needs some of them.
_BETWEEN_CALLS = 2
_BETWEEN_TRIES = 60
_SCOPES = {
    "im": "im:read",
    "mpim": "mpim:read",
    "private_channel": "groups:read",
    "public_channel": "channels:read",
}


class Sweep:
    """Its progress is stored, so a restart goes on where it stopped."""

    def __init__(
        self,
        client: Client,
        reader: Reader,
        context: Context,
        journal: Callable[[list[Event]], Awaitable[None]],
        recent: Callable[[], set[str]],
    ) -> None:
        self._client = client
        self._reader = reader
        self._journal = journal
        self._recent = recent
        self._context = context
        self._has_warned = False

    def cover(self, outage: Outage) -> None:
        """Start from the first conversation, for this outage and any that is not yet swept."""
        state = self._context.state
        since = min(outage.since, state.get(_OUTAGE, asdict(outage))["since"])
        state.pop(_SWEPT_TO, None)
        state[_OUTAGE] = asdict(Outage(since, outage.stopped_by))

    async def run(self) -> None:
        state = self._context.state
        if _OUTAGE not in state:
            return
        # Listing conversations takes scopes that reading them does not.
        channels = sorted({*await self._conversations(), *self._recent()}, key=_direct_first)
        if swept_to := state.get(_SWEPT_TO):
            channels = [c for c in channels if _direct_first(c) > _direct_first(swept_to)]
        while channels := await self._sweep(channels):
            await self._context.clock.sleep(_BETWEEN_TRIES)
        del state[_OUTAGE]
        state.pop(_SWEPT_TO, None)
        await self._context.save()

    async def _conversations(self) -> list[str]:
        types = [kind for kind, scope in _SCOPES.items() if not self._client.lacks_scope(scope)]
        if lacking := [scope for kind, scope in _SCOPES.items() if kind not in types]:
            self._warn(f"add the scopes {', '.join(lacking)} and reinstall the app")
        while types:
            try:
                pages = self._pages(partial(self._client.conversations, types))
                return [channel["id"] async for page in pages for channel in page]
            except PlatformError as error:
                if is_final(error):
                    self._warn(error)
                    break
                await self._context.clock.sleep(_BETWEEN_TRIES)
        return []

    async def _sweep(self, channels: list[str]) -> list[str]:
        """Returns those that must be tried again."""
        failed = []
        for channel in channels:
            try:
                await self._journal(await self._missed_in(channel))
            except PlatformError:
                failed.append(channel)
            if not failed:
                self._context.state[_SWEPT_TO] = channel
                await self._context.save()
        return failed

    async def _missed_in(self, channel: str) -> list[Event]:
        stored, oldest = self._context.state[_OUTAGE], self._context.clock.now() - LONGEST_GAP
        outage = Outage(max(stored["since"], oldest), stored["stopped_by"])
        events: list[Event] = []
        # The main line, and then each thread that it shows to have news.
        threads: list[str | None] = [None]
        for thread in threads:
            history = partial(self._client.page, channel, thread, outage.since - _LOOK_BACK)
            try:
                async for page in self._pages(history):
                    events += self._reader.missed(channel, page, outage)
                    if not thread:
                        threads += (m["ts"] for m in page if _has_reply_since(m, outage.since))
            except PlatformError as error:
                if not is_final(error):
                    raise
                log.debug("Account %s cannot read %s: %s", self._context.account, channel, error)
        return events

    async def _pages(
        self, page_at: Callable[[str], Awaitable[tuple[list[Json], str]]]
    ) -> AsyncIterator[list[Json]]:
        cursor, wait = "", float(_BETWEEN_CALLS)
        while True:
            await self._context.clock.sleep(wait)
            try:
                page, cursor = await page_at(cursor)
            except PlatformError as error:
                if not error.failure.retry_after:
                    raise
                wait = error.failure.retry_after
                continue
            yield page
            if not cursor:
                return
            wait = _BETWEEN_CALLS

    def _warn(self, why: object) -> None:
        if not self._has_warned:
            self._has_warned, account = True, self._context.account
            log.warning("Account %s cannot look everywhere for what it missed: %s.", account, why)


def _direct_first(channel: str) -> tuple[bool, str]:
    return not is_direct(channel), channel


def _has_reply_since(message: Json, since: float) -> bool:
    match message:
        case {"ts": str(), "latest_reply": str(latest)}:
            return latest >= f"{since:.6f}"
    return False
