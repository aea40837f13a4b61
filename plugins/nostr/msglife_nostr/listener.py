"""Receiving from all of the bot's relays, and making up for what each has missed."""

import logging
from collections.abc import AsyncIterator, Iterator, Sequence

import anyio
from attrs import evolve

from msglife_core.sdk import Context, Event, EventKind, Failure, Inbox, Json, PlatformError

from .errors import combine
from .events import Kind
from .history import History
from .opener import Opened, Opener
from .pool import Pool
from .quotes import Quotes
from .reactions import Reactions
from .relay import Relay, Subscription
from .settings import Settings

log = logging.getLogger("msglife.nostr")

_DAY = 24 * 3600
# A wrap is backdated by up to two days. The third is for slow clocks, and senders who retry.
_LOOK_BACK = 3 * _DAY
# The journal knows an event again for 30 days.
_SURELY_REMEMBERED = 29 * _DAY
_SLOWEST_CLOCK = 900
_PAGE = 500
# Anybody can send wraps, so a larger backlog is put in order a part at a time.
_MOST_BYTES_SORTED = 32_000_000
# A relay can drop a subscription, or one of its events, and not say so.
_RENEW_EVERY = 3600
_WAIT_FOR_OTHER_RELAYS = 5
_LONGEST_WAIT = 60
_CURSOR = "heard "
_TOO_OLD = "by its sender's clock, it is from before the bot first served, or 29 days old"


class Listener:
    """One run of the `receive` hook."""

    def __init__(
        self,
        settings: Settings,
        pubkey: str,
        pool: Pool,
        opener: Opener,
        quotes: Quotes,
        inbox: Inbox,
        context: Context,
    ) -> None:
        self._settings = settings
        self._wraps_for_us = {"kinds": [Kind.GIFT_WRAP], "#p": [pubkey]}
        self._pool = pool
        self._opener = opener
        self._quotes = quotes
        self._inbox = inbox
        self._context = context
        self._clock = context.clock
        self._history = History(context, inbox.serving_since)
        self._down: dict[str, Failure] = {}
        self._starting = set(settings.relays)
        self._all_have_started = anyio.Event()
        self._missed: list[Opened] = []
        self._journalling = anyio.Lock()
        cursors = [at for key, at in context.state.items() if key.startswith(_CURSOR)]
        self._last_heard: float = max(cursors, default=0)

    async def run(self) -> None:
        """Listen until every relay is down at once, which is for core to report."""
        async with anyio.create_task_group() as tasks:
            for url in self._settings.relays:
                tasks.start_soon(self._follow, url)

    async def _follow(self, url: str) -> None:
        wait = 1.0
        while True:
            began = self._clock.monotonic()
            try:
                await self._listen(self._pool.configured(url))
            except PlatformError as error:
                was_down, self._down[url] = url in self._down, error.failure
                if len(self._down) == len(self._settings.relays):
                    raise combine(self._down, self._settings.relays) from None
                if not was_down:
                    log.warning("Not receiving from %s for now: %s", url, error.failure.detail)
                self._note_started(url)
                lasted = self._clock.monotonic() - began
                wait = 1 if lasted > _LONGEST_WAIT else min(wait * 2, _LONGEST_WAIT)
                await self._clock.sleep(wait * (1 + self._clock.jitter()) / 2)

    async def _listen(self, relay: Relay) -> None:
        await relay.introduce()
        heard_until = min(self._context.state.get(_CURSOR + relay.url, 0), self._clock.now())
        since = max(int(max(heard_until, self._horizon())) - _LOOK_BACK, 0)
        wanted = {**self._wraps_for_us, "since": since}
        # Subscribing comes first, so that nothing falls between history and what is new.
        async with relay.subscribe({**wanted, "limit": 1}) as live:
            await self._catch_up(relay, wanted, live)
            renew_at = self._clock.monotonic() + _RENEW_EVERY
            while self._clock.monotonic() < renew_at:
                wraps = []
                with anyio.move_on_after(self._settings.heartbeat):
                    wraps.append(await live.next())
                if not wraps:
                    await relay.check()
                wraps += await live.waiting()
                batch = await self._opener.open(wraps)
                async with self._journalling:
                    await self._journal(batch, self._news(_events_in(batch)), heard=relay.url)

    async def _catch_up(self, relay: Relay, wanted: Json, live: Subscription) -> None:
        missed: list[Opened] = []
        async for page in _pages(relay, wanted):
            missed += await self._opener.open(page)
            if sum(opened.size for opened in missed) > _MOST_BYTES_SORTED:
                self._history.note(relay.url, _events_in(missed))
                async with self._journalling:
                    await self._journal(missed, self._missed_events(missed))
                missed = []
            self._inbox.alive()
        # History is no snapshot: it can hold a message that is later than one of these.
        missed += await self._opener.open(await live.waiting())
        self._history.note(relay.url, _events_in(missed), are_all=True)
        self._down.pop(relay.url, None)

        # Each relay may hold a part of a conversation, so theirs are put in order together.
        self._missed += missed
        self._note_started(relay.url)
        with anyio.move_on_after(_WAIT_FOR_OTHER_RELAYS):
            await self._all_have_started.wait()
        self._all_have_started.set()
        async with self._journalling:
            batch = self._missed.copy()
            await self._journal(batch, self._missed_events(batch), heard=relay.url)
            del self._missed[: len(batch)]

    def _missed_events(self, batch: Sequence[Opened]) -> list[Event]:
        return self._news(sorted(_events_in(batch), key=_time_of_writing))

    def _news(self, events: Sequence[Event]) -> list[Event]:
        """Without history, whose words a later reply may still quote. The too old are marked."""
        horizon = self._horizon(leeway=_SLOWEST_CLOCK)
        reactions = Reactions(self._context.state, self._clock.now())
        filled_in = map(reactions.fill_in, map(self._quotes.fill_in, events))
        news = (e for e in filled_in if e not in self._history)
        return [evolve(e, unreadable=_TOO_OLD) if _is_before(horizon, e) else e for e in news]

    async def _journal(
        self, batch: Sequence[Opened], events: list[Event], *, heard: str | None = None
    ) -> None:
        """The cursor of `heard` moves last, so that a crash leaves the gap to be read again."""
        now = self._clock.now()
        while len(events) > _PAGE:
            await self._inbox.accept(events[:_PAGE])
            del events[:_PAGE]
        await self._inbox.accept(events, state={_CURSOR + heard: now} if heard else None)
        if heard:
            self._last_heard = now
        self._opener.note_journalled(batch)

    def _horizon(self, leeway: float = 0) -> int:
        """What was written earlier is history, or was handled and may since be forgotten."""
        forgotten = min(self._last_heard, self._clock.now() - _SURELY_REMEMBERED)
        return int(max(self._inbox.serving_since - leeway, forgotten))

    def _note_started(self, url: str) -> None:
        self._starting.discard(url)
        if not self._starting:
            self._all_have_started.set()


def _events_in(batch: Sequence[Opened]) -> list[Event]:
    return [event for opened in batch for event in opened.events]


def _time_of_writing(event: Event) -> tuple[float, bool]:
    """Within a second, a deletion follows its message."""
    return event.sent_at or 0, event.kind in (EventKind.DELETED, EventKind.EDIT)


def _is_before(horizon: int, event: Event) -> bool:
    return event.sent_at is not None and event.sent_at < horizon


async def _pages(relay: Relay, wanted: Json) -> AsyncIterator[list[Json]]:
    """Page backwards. A short page proves nothing, since relays cap `limit` without a word."""
    bounds: dict[str, int] = {}
    while True:
        page = await relay.query({**wanted, **bounds, "limit": _PAGE})
        until = bounds.get("until")
        times = [at for at in _times(page) if until is None or at <= until]
        if not times:
            return
        yield page
        # The oldest second is asked for again, as the page may have ended inside it.
        oldest = min(times)
        bounds["until"] = oldest - 1 if oldest == until else oldest
        if bounds["until"] < wanted["since"]:
            return


def _times(wraps: Sequence[Json]) -> Iterator[int]:
    for wrap in wraps:
        match wrap:
            case {"created_at": int(at)}:
                yield at
