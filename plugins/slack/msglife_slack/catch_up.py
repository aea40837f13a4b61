"""Reading what was said during downtime.

Slack gives up on an event after about six minutes, and its retries come out of order. So the
places where the bot has been active are remembered, and their history is read on each connect,
ahead of live events. After a longer outage a `Sweep` reads the rest, as it does after a silence
over HTTP.
"""

import logging
from functools import partial

import anyio
from anyio.abc import TaskStatus
from attrs import Factory, define

from msglife_core.sdk import Context, Event, FailureKind, Inbox, PlatformError

from .client import Client
from .errors import is_final
from .inbound import Outage, Reader
from .lookups import Lookups
from .recent_places import RecentPlaces
from .silences import LONG_OUTAGE, Silences
from .sweep import LONGEST_GAP, Sweep

log = logging.getLogger("msglife.slack")

_HEARD_UNTIL = "heard until"
# An event from this long before the bot stopped may still have been waiting for a retry.
_RETRY_WINDOW = 10 * 60
# A bot that is always quiet then reads history for a sixth of the time at most.
_REST_PER_SECOND_SWEPT = 5
_TICK = 60
_READS_AT_ONCE = 8
# Live events wait no longer than this for history.
_HEAD_START = 10


@define
class _Gap:
    """The unread history of a channel or a thread."""

    channel: str
    thread: str | None = None
    cursor: str = ""
    found: list[Event] = Factory(list)
    is_read: bool = False


class CatchUp:
    """Journals what the account missed before this connection."""

    def __init__(
        self,
        client: Client,
        reader: Reader,
        lookups: Lookups,
        places: RecentPlaces,
        inbox: Inbox,
        context: Context,
        *,
        sweeps: bool,
    ) -> None:
        self._client = client
        self._reader = reader
        self._complete = partial(lookups.complete, reader=reader, client=client)
        self._places = places
        self._inbox = inbox
        self._context = context
        self._sweeps = sweeps
        self._reads = anyio.Semaphore(_READS_AT_ONCE)
        self._has_warned = False

    async def run(
        self,
        silences: Silences | None = None,
        *,
        task_status: TaskStatus[None] = anyio.TASK_STATUS_IGNORED,
    ) -> None:
        """Fill the gap, and then keep noting until when there is none. Never returns.

        Without `silences` there is a socket, whose being open shows that the bot hears.
        """
        self._places.is_kept = True
        state, clock = self._context.state, self._context.clock
        heard_until = state.get(_HEARD_UNTIL, 0)
        outage = self._outage(heard_until, clock.now() if silences else heard_until + _TICK)
        gaps = await self._fill([_Gap(*place) for place in self._places.all()], outage)
        task_status.started()
        async with anyio.create_task_group() as tasks:
            if self._sweeps:
                sweep = Sweep(
                    self._client, self._reader, self._context, self._journal, self._places.channels
                )
                if heard_until and clock.now() - heard_until > LONG_OUTAGE:
                    sweep.cover(outage)
                tasks.start_soon(self._keep_sweeping, sweep, silences)
            while True:
                if not gaps:
                    state[_HEARD_UNTIL] = silences.heard_until if silences else clock.now()
                    await self._context.save()
                if not silences:
                    self._inbox.alive()
                await clock.sleep(_TICK)
                gaps = await self._fill(gaps, outage)

    def _outage(self, heard_until: float, stopped_by: float) -> Outage:
        oldest = max(self._inbox.serving_since, self._context.clock.now() - LONGEST_GAP)
        return Outage(max(heard_until - _RETRY_WINDOW, oldest), stopped_by)

    async def _keep_sweeping(self, sweep: Sweep, silences: Silences | None) -> None:
        clock = self._context.clock
        while True:
            began = clock.monotonic()
            await sweep.run()
            if not silences:
                return
            await clock.sleep(max(_TICK, _REST_PER_SECOND_SWEPT * (clock.monotonic() - began)))
            if since := silences.take():
                sweep.cover(self._outage(since, clock.now()))

    async def _fill(self, gaps: list[_Gap], outage: Outage) -> list[_Gap]:
        """Journal the gaps that can be read to their end now, and return the others."""
        with anyio.move_on_after(_HEAD_START):
            async with anyio.create_task_group() as tasks:
                for gap in gaps:
                    tasks.start_soon(self._read, gap, outage)
        await self._journal([event for gap in gaps if gap.is_read for event in gap.found])
        return [gap for gap in gaps if not gap.is_read]

    async def _journal(self, events: list[Event]) -> None:
        if events:
            in_order = sorted(events, key=lambda event: event.message_id or "")
            await self._inbox.accept(await self._complete(in_order))

    async def _read(self, gap: _Gap, outage: Outage) -> None:
        try:
            while not gap.is_read:
                async with self._reads:
                    page, gap.cursor = await self._client.page(
                        gap.channel, gap.thread, outage.since, gap.cursor
                    )
                gap.is_read = not gap.cursor
                gap.found += self._reader.missed(gap.channel, page, outage)
        except PlatformError as error:
            kind = error.failure.kind
            if kind is FailureKind.INVALID_PAYLOAD:
                # The cursor has expired.
                gap.cursor = ""
            gap.is_read = is_final(error)
            if kind is not FailureKind.NOT_FOUND and not self._has_warned:
                self._has_warned = True
                account = self._context.account
                log.warning(
                    "Account %s cannot read what it missed in %s: %s", account, gap.channel, error
                )
