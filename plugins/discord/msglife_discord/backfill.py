"""Reading each channel's gap from history, while the other channels are heard live.

A live message waits only behind its own channel's gap, which is then read before any other.
"""

import asyncio
import logging
import math
from collections.abc import Iterable, Mapping

import anyio
from attrs import asdict, define, evolve

from msglife_core.sdk import (
    Context,
    Event,
    EventKind,
    Failure,
    FailureKind,
    Inbox,
    Json,
    PlatformError,
    read_events,
)

from .client import PAGE_SIZE, Client
from .gaps import CHANNEL_GAP, Changes, Gap
from .held import Held, in_order
from .inbound import Reader

logger = logging.getLogger("msglife.discord")

# Of Discord's 50 calls a second, this leaves 30 to sending.
_BETWEEN_READS = 0.05
# A refused read keeps its place for a second, so that a sweep stays under half of a ban.
_SWEEPING_AT_ONCE, _REST_AFTER_REFUSAL = 8, 1
_LONGEST_BACKOFF = 30
_BETWEEN_WARNINGS = 600
_FAILURES_WORTH_REPORTING = 5
_GIVEN_UP_AFTER = 24 * 3600
_ABOUT_A_MESSAGE = (EventKind.MESSAGE, EventKind.EDIT, EventKind.DELETED)
_OUT_OF_REACH = (FailureKind.PERMISSION, FailureKind.NOT_FOUND, FailureKind.INVALID_PAYLOAD)


@define
class _Reading:
    """How the reading of one gap is going."""

    gap: Gap
    due_at: float = 0
    """By the monotonic clock. Infinite while a page is being read."""
    failures: int = 0
    is_overtaken: bool = False
    """Live messages have waited long enough for it, and wait no more."""


class Backfill:
    """The way into the journal for both live and missed messages, which keeps them in order."""

    def __init__(self, client: Client, reader: Reader, inbox: Inbox, context: Context) -> None:
        self._client = client
        self._reader = reader
        self._inbox = inbox
        self._account = context.account
        self._clock = context.clock
        self._held = Held(context.state, reader, context.clock)
        self._readings: dict[str, _Reading] = {}
        self._is_sorted = False
        self._in_flight = 0
        self._quiet_until = 0.0
        # Or a message could be held just as its channel's gap closes.
        self._committing = asyncio.Lock()
        self._changed = asyncio.Event()
        self._follow(context.state)

    async def accept(self, events: Iterable[Event], changes: Changes) -> None:
        """Journal live events, or hold them, in one commit with `changes`, which may open gaps."""
        async with self._committing:
            passed: list[Event] = []
            held: Changes = {}
            for event in events:
                if self._must_wait(event):
                    held |= self._held.hold(event)
                    self._changed.set()
                else:
                    passed.append(event)
            await self._inbox.accept(passed, state=changes | held)
            self._follow(changes)

    async def run(self) -> None:
        """Read gaps as they open, until cancelled."""
        async with anyio.create_task_group() as tasks:
            while True:
                self._changed.clear()
                await self._release_overdue()
                channel, next_look = self._choose()
                if channel:
                    reading = self._readings[channel]
                    reading.due_at = math.inf
                    self._in_flight += 1
                    tasks.start_soon(self._read_page, channel, reading)
                    await self._clock.sleep(_BETWEEN_READS)
                else:
                    with self._clock.timeout(next_look - self._clock.monotonic()):
                        await self._changed.wait()

    def _follow(self, changes: Mapping[str, Json]) -> None:
        for key, value in changes.items():
            if key.startswith(CHANNEL_GAP):
                channel = key.removeprefix(CHANNEL_GAP)
                self._readings.pop(channel, None)
                if value:
                    self._readings[channel] = _Reading(Gap(**value))
                self._is_sorted = False
                self._changed.set()

    def _must_wait(self, event: Event) -> bool:
        if event.is_own or event.kind not in _ABOUT_A_MESSAGE or not event.message_id:
            return False
        reading = self._readings.get(event.raw["channel_id"])
        return reading is not None and not reading.is_overtaken

    def _choose(self) -> tuple[str | None, float]:
        """The channel to read now, or else when to look again."""
        if not self._is_sorted:
            recent_first = sorted(self._readings.items(), key=lambda item: -item[1].gap.latest)
            self._readings, self._is_sorted = dict(recent_first), True
        now, awaited = self._clock.monotonic(), self._held.deadlines()
        next_look = min(awaited.values(), default=math.inf)
        swept = self._readings if self._in_flight < _SWEEPING_AT_ONCE else ()
        for channels in (awaited, swept):
            for channel in channels:
                if reading := self._readings.get(channel):
                    if reading.due_at <= now:
                        return channel, now
                    next_look = min(next_look, reading.due_at)
        return None, next_look

    async def _release_overdue(self) -> None:
        """Answering out of order is better than not answering."""
        for channel, deadline in self._held.deadlines().items():
            if channel not in self._readings or deadline <= self._clock.monotonic():
                async with self._committing:
                    if reading := self._readings.get(channel):
                        reading.is_overtaken = True
                    events, changes = self._held.release(channel)
                    await self._inbox.accept(in_order(events), state=changes)

    async def _read_page(self, channel: str, reading: _Reading) -> None:
        gap = reading.gap
        try:
            page = await self._client.messages(channel, after=gap.after)
        except PlatformError as error:
            if error.failure.kind is FailureKind.AUTH:
                raise
            if not self._retry_later(channel, reading, error.failure):
                await self._journal(channel, reading, [])
            self._changed.set()
            await self._clock.sleep(_REST_AFTER_REFUSAL)
        else:
            if not page and gap.guild and gap.after < gap.latest:
                logger.warning(
                    "Account %s missed messages in channel %s that its history does not show. "
                    "They were deleted, or the bot lacks Read Message History there.",
                    self._account,
                    channel,
                )
            await self._journal(channel, reading, page)
        self._in_flight -= 1
        self._changed.set()

    def _retry_later(self, channel: str, reading: _Reading, failure: Failure) -> bool:
        if failure.kind in _OUT_OF_REACH:
            # Servers announce the channels that the bot cannot see as well.
            logger.debug("Channel %s cannot be backfilled: %s", channel, failure)
            return False
        reading.failures += 1
        now = self._clock.monotonic()
        if reading.failures >= _FAILURES_WORTH_REPORTING:
            is_given_up = self._client.now() - reading.gap.opened_at > _GIVEN_UP_AFTER
            # In an outage every channel fails, so only a loss is reported for each.
            if is_given_up or now >= self._quiet_until:
                self._quiet_until = now + _BETWEEN_WARNINGS
                logger.warning(
                    "Account %s cannot read what it missed in channel %s, and %s: %s",
                    self._account,
                    channel,
                    "has given up" if is_given_up else "keeps trying",
                    failure,
                )
            if is_given_up:
                return False
        backoff = min(2 ** (reading.failures - 1), _LONGEST_BACKOFF)
        reading.due_at = now + max(backoff, failure.retry_after or 0)
        return True

    async def _journal(self, channel: str, reading: _Reading, page: list[Json]) -> None:
        """Store a page with how far it reaches. A page that is not full closes the gap."""
        async with self._committing:
            if self._readings.get(channel) is not reading:
                # The gap has opened again, and this page may end before the new stretch does.
                return
            # Unlike a dispatch, history does not name the server.
            messages = ({**message, "guild_id": reading.gap.guild} for message in page)
            missed = [e for e in read_events(self._reader.event, messages) if not e.is_own]
            reached = int(page[-1]["id"]) if len(page) >= PAGE_SIZE else None
            rest = evolve(reading.gap, after=reached) if reached else None
            live, changes = self._held.release(channel, reached)
            changes[CHANNEL_GAP + channel] = rest and asdict(rest)
            # A message's live form is the one kept, since history lacks its nonce and nickname.
            await self._inbox.accept(in_order([*missed, *live]), state=changes)
            if rest:
                reading.gap, reading.due_at, reading.failures = rest, 0, 0
            else:
                del self._readings[channel]
