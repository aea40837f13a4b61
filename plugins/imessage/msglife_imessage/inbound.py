"""Following the Messages database from a stored cursor."""

import logging
import math
from collections.abc import Iterable

import anyio
from attrs import evolve

from msglife_core.sdk import Batches, Context, Event, Inbox, Json, not_posted, reading

from .client import Imsg
from .cursor import CLOCK_SLACK, Cursor
from .database import Database
from .reader import Reader
from .rows import Mark, Row
from .settings import Settings
from .waiting import LOOK_EVERY, Waiting

logger = logging.getLogger(__name__)

_LOOK_BACK = 1000
# A Mac that is syncing writes years of history.
_WARN_OF_HISTORY_EVERY = 600


class Inbound:
    """One run of the `receive` hook."""

    _cursor: Cursor

    def __init__(
        self,
        imsg: Imsg,
        database: Database,
        reader: Reader,
        settings: Settings,
        context: Context,
        inbox: Inbox,
    ) -> None:
        self._imsg = imsg
        self._database = database
        self._reader = reader
        self._heartbeat = settings.heartbeat
        self._state = context.state
        self._clock = context.clock
        self._inbox = inbox
        self._waiting = Waiting(database, context.clock)
        self._next_warning = -math.inf

    async def run(self) -> None:
        since = self._inbox.serving_since
        if stored := self._state.get("cursor"):
            self._cursor = Cursor.load(stored)
        else:
            mark = await self._last_row_by(since, await self._database.end())
            self._cursor = Cursor(mark, floor=mark.at)
        # The last row's date is not enough: the Mac may not have all of its history yet.
        self._cursor.floor = max(self._cursor.floor, since - CLOCK_SLACK)
        await self._journal([])
        while True:
            if not await self._database.holds(self._cursor.mark):
                await self._find_place_again()
            await self._watch()

    async def _find_place_again(self) -> None:
        logger.info("The last message read is gone from its row, so reading resumes by date.")
        cursor = self._cursor
        near = min(cursor.mark, await self._database.end(), key=lambda mark: mark.rowid)
        cursor.mark = await self._last_row_by(max(cursor.floor, cursor.read_until - 1), near)

    async def _last_row_by(self, date: float, near: Mark) -> Mark:
        """The row before the first that is newer than `date`, looking from a little way back."""
        start = near.rowid
        while True:
            start = max(0, start - _LOOK_BACK)
            mark = Mark(start)
            async for following in self._database.marks_after(start):
                if following.at <= date:
                    mark = following
                # A row in the future is a Send Later, whose date says nothing of its place.
                elif following.at <= self._clock.now() + CLOCK_SLACK:
                    break
            if mark.guid or not start:
                return mark

    async def _watch(self) -> None:
        """Follow one subscription, and return when a new one is needed."""
        child = await self._imsg.ready()
        # To `watch.subscribe`, 0 means "from now" and -1 "from the first row".
        since = self._cursor.mark.rowid or -1
        watch = child.watch(since_rowid=since, attachments=True, include_reactions=True)
        async with watch as (subscription, notices):
            self._inbox.alive()
            while (batch := await self._next_batch(notices)) is not None:
                ours = [n for n in batch if n["params"].get("subscription") == subscription]
                if await self._take(ours):
                    return
                if not batch and not self._waiting:
                    await self._imsg.ready(recheck=True)
                    # A subscription can go deaf, as when its file is replaced by another.
                    if await self._database.end() != self._cursor.mark:
                        return
                    self._inbox.alive()
        if child.retired_because:
            raise not_posted(child.retired_because)

    async def _next_batch(self, notices: Batches[Json]) -> list[Json] | None:
        """What imsg has announced: nothing after a while of silence, and None at the end."""
        look_in = LOOK_EVERY if self._waiting else math.inf
        with anyio.move_on_after(self._heartbeat), self._clock.timeout(look_in):
            return await anext(notices, None)
        return []

    async def _take(self, notices: Iterable[Json]) -> bool:
        """Journal the rows that are ready, and say whether the subscription overflowed."""
        events: list[Event] = []
        overflowed, failure = False, None
        for notice in notices:
            match notice["method"], notice["params"]:
                case "message", params:
                    wire = params.get("message")
                    with reading(wire, events):
                        self._queue(self._database.parse(wire))
                    self._cursor.pass_over(Mark.undated(wire))
                case "watch.overflow", {"resume_after_rowid": int(rowid)}:
                    overflowed = True
                    if rowid < self._cursor.mark.rowid:
                        self._cursor.mark = Mark(max(rowid, 0))
                case "error", params:
                    failure = not_posted(f"imsg stopped watching: {params.get('error')}")
        for row in await self._waiting.take_ready():
            with reading(row.wire, events):
                events.append(await self._reader.event(row, is_twin=self._cursor.is_twin(row)))
        await self._journal(events)
        if failure:
            raise failure
        return overflowed

    def _queue(self, row: Row) -> None:
        before = evolve(self._cursor)
        if self._cursor.advance(row, self._clock.now()):
            self._waiting.add(row, before)
        elif self._clock.monotonic() >= self._next_warning:
            self._next_warning = self._clock.monotonic() + _WARN_OF_HISTORY_EVERY
            logger.warning("Skipping old messages that Apple delivers anew, such as %s.", row.guid)

    async def _journal(self, events: list[Event]) -> None:
        # The stored cursor stays before the rows that wait, so that a restart reads them again.
        place = self._waiting.cursor_before() or self._cursor
        cursor = evolve(place, unpaired=self._cursor.unpaired).dump()
        if events or cursor != self._state.get("cursor"):
            await self._inbox.accept(events, state={"cursor": cursor})
