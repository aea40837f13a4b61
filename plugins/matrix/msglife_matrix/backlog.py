"""Rooms that have fallen behind the sync, each read on its own so that it holds up no other."""

import math

import anyio
from anyio.abc import TaskGroup
from attrs import asdict, evolve, frozen

from msglife_core.sdk import Context, FailureKind, Inbox, Json, PlatformError, RareWarning

from .reader import Reader
from .timelines import Timelines

BEHIND = "behind "

_ROOMS_AT_ONCE = 16
_PATIENCE = 60
_LONGEST_WAIT = 30


@frozen
class Stretch:
    """What is still to be read of one room, between two sync tokens."""

    since: str | None
    """None in a new room, which is read back to the bot's arrival or to `horizon`."""
    until: str
    horizon: float
    is_group: bool


class Backlog:
    """A room's stretch is stored with the sync token, and grows until all of it is read."""

    def __init__(
        self,
        timelines: Timelines,
        reader: Reader,
        inbox: Inbox,
        context: Context,
    ) -> None:
        self.lock = anyio.Lock()
        """Hold it from asking for a room to storing its stretch, or that may end in between."""
        self._timelines = timelines
        self._reader = reader
        self._inbox = inbox
        self._context = context
        self._warn = RareWarning()
        self._being_read: set[str] = set()
        self._reads = anyio.Semaphore(_ROOMS_AT_ONCE)

    def __contains__(self, room: str) -> bool:
        return BEHIND + room in self._context.state

    def adding(self, room: str, stretch: Stretch) -> dict[str, Json]:
        """The change to store."""
        if earlier := self._stretch(room):
            stretch = evolve(stretch, since=earlier.since, horizon=earlier.horizon)
        return {BEHIND + room: asdict(stretch)}

    def read_in(self, tasks: TaskGroup, keys: list[str]) -> None:
        """Start on the rooms whose stretches are stored under any of these keys."""
        for room in (key.removeprefix(BEHIND) for key in keys if key.startswith(BEHIND)):
            if room in self and room not in self._being_read:
                self._being_read.add(room)
                tasks.start_soon(self._catch_up, room)

    def _stretch(self, room: str) -> Stretch | None:
        stored = self._context.state.get(BEHIND + room)
        return Stretch(**stored) if stored else None

    async def _catch_up(self, room: str) -> None:
        clock, give_up_at, wait = self._context.clock, math.inf, 1.0
        while stretch := self._stretch(room):
            # One id that can never be looked up must not stop its room for ever.
            reader = evolve(self._reader, skips_failures=clock.monotonic() >= give_up_at)
            try:
                async with self._reads:
                    await self._journal(room, stretch, reader)
            except PlatformError as error:
                if error.failure.kind is FailureKind.AUTH:
                    raise
                if reader.skips_failures:
                    self._warn("Messages in %r cannot be read for now: %s", room, error)
                give_up_at = min(give_up_at, clock.monotonic() + _PATIENCE)
                await clock.sleep(max(wait, error.failure.retry_after or 0))
                wait = min(2 * wait, _LONGEST_WAIT)
            else:
                await self._note_read(room, stretch)
                give_up_at, wait = math.inf, 1
        self._being_read.remove(room)

    async def _journal(self, room: str, stretch: Stretch, reader: Reader) -> None:
        """After a failure or a crash all of it is read again, and the journal skips what it has."""
        now = self._context.clock.now

        async def journal(timeline: list[Json], members: list[Json]) -> None:
            await reader.confirm_own(room, timeline)
            events = await reader.read(room, timeline, members, now(), is_group=stretch.is_group)
            await self._inbox.accept(events)
            reader.note_journalled(events)

        if stretch.since:
            async for page in self._timelines.between(room, stretch.since, stretch.until):
                await journal(page["chunk"], page.get("state", []))
        else:
            walk = self._timelines.since_arrival(room, [], stretch.until, stretch.horizon, now())
            await journal(*await walk)

    async def _note_read(self, room: str, read: Stretch) -> None:
        async with self.lock:
            # The bot may have left the room meanwhile, or even have come back.
            if (stored := self._stretch(room)) and stored.since == read.since:
                rest = None if stored == read else asdict(evolve(stored, since=read.until))
                await self._inbox.accept([], state={BEHIND + room: rest})
