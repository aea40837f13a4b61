"""Going through the rows of a search a page at a time, so that no running bot is kept waiting."""

import math
import re
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import TypeAlias, TypedDict, TypeVar

import anyio

from .._plugins.settings import did_you_mean
from .._runtime.clock import Clock
from .._store import search
from .._store.search import Search
from .._store.store import Store
from .._store.work import Transaction
from .records import Page, Tally

T = TypeVar("T")
OnProgress: TypeAlias = Callable[[int, int], object]
"""Is told how many are done, and how many there are."""
Time: TypeAlias = datetime | timedelta | float
"""A moment, with a time zone, or how long ago: a `timedelta` or seconds."""

LARGEST_PAGE = 500
"""The highest `limit` that a list or a trace takes."""
# Each page is one short transaction, so that a running bot is not kept waiting.
_PAGE = 500
_SECONDS_TO_FILL_A_PAGE = 0.08
_CURSOR = re.compile("[1-9][0-9]{0,17}")
_LARGEST_ID = 2**63 - 1


_Load: TypeAlias = Callable[[Sequence[int], Transaction], Sequence[T]]
"""Gives the rows with these ids, oldest first."""


class Ages(TypedDict, total=False):
    """The filters by time."""

    older_than: Time | None
    newer_than: Time | None


class Pager:
    """Lists the rows of a `Search`, or changes them, in many short transactions."""

    def __init__(self, store: Store, clock: Clock) -> None:
        self._store = store
        self._clock = clock

    def timestamp(self, time: Time | None) -> float | None:
        if isinstance(time, datetime):
            if not time.tzinfo:
                raise ValueError("A time must be a datetime with a time zone.")
            return time.timestamp()
        seconds = time.total_seconds() if isinstance(time, timedelta) else time
        if seconds is not None and math.isnan(seconds):
            raise ValueError("An age must be a number of seconds.")
        return None if seconds is None else self._clock.now() - seconds

    def of_age(self, rows: Search, column: str, ages: Ages) -> Search:
        rows = rows.where(f"{column} <= ?", self.timestamp(ages.get("older_than")))
        return rows.where(f"{column} > ?", self.timestamp(ages.get("newer_than")))

    async def as_of_now(self, rows: Search) -> Search:
        """Without what is added later, so that work on them ends beside a busy bot."""
        ids = await self._store.read(partial(search.all_ids, table=rows.table))
        return rows.where("id + 0 < ?", ids.stop)

    async def find(
        self, rows: Search, ids: range, limit: int, patience: float = math.inf
    ) -> tuple[list[int], range]:
        """The first that match among these ids, and the ids that were not looked at."""
        found, deadline = list[int](), anyio.current_time() + patience
        while ids and len(found) < limit:
            some, ids = await self._store.read(
                partial(rows.step, ids=ids, limit=limit - len(found))
            )
            found += some
            if anyio.current_time() >= deadline:
                break
        return found, ids

    async def _pages(self, rows: Search, ids: range | None = None) -> AsyncIterator[Sequence[int]]:
        """Their ids, oldest first."""
        if ids is None:
            ids = await self._store.read(partial(search.all_ids, table=rows.table))
        while ids:
            found, ids = await self.find(rows, ids, search.ROWS_PER_STEP)
            async for some in _in_pages(found):
                yield some

    async def each(
        self, rows: Search, ages: Ages, last: int | None, load: _Load[T]
    ) -> AsyncIterator[T]:
        """Oldest first: all, or the `last` so many."""
        ids = await self.ids_of_age(rows, ages)
        if last is None:
            pages = self._pages(rows, ids)
        else:
            newest, _ = await self.find(rows, ids[::-1], min(last, len(ids)))
            pages = _in_pages(newest[::-1])
        async for some in pages:
            for item in await self._store.read(partial(load, some)):
                yield item

    async def page(
        self, rows: Search, ages: Ages, cursor: str | None, limit: int, load: _Load[T]
    ) -> Page[T]:
        check_limit(limit)
        if cursor is not None and not _CURSOR.fullmatch(cursor):
            raise bad_cursor()
        ids = await self.ids_of_age(rows, ages)
        if cursor:
            ids = range(ids.start, min(ids.stop, int(cursor) + 1))
        found, rest = await self.find(rows, ids[::-1], limit + 1, _SECONDS_TO_FILL_A_PAGE)
        items = await self._store.read(partial(load, found[:limit]))
        following = found[limit:] or rest
        return Page(tuple(reversed(items)), str(following[0]) if following else None)

    async def ids_of_age(self, rows: Search, ages: Ages) -> range:
        since, until = map(self.timestamp, (ages.get("newer_than"), ages.get("older_than")))
        return await self._store.read(lambda tx: search.ids_between(tx, rows.table, since, until))

    async def work_through(
        self,
        rows: Search,
        work: Callable[[Sequence[int], Transaction], Tally],
        on_progress: OnProgress | None = None,
    ) -> Tally:
        total = await self._store.read(rows.count) if on_progress else 0
        done, changed, refusals = 0, 0, dict[int, str]()
        async for ids in self._pages(rows):
            began = anyio.current_time()
            tally = await self._store.write_for_owner(partial(work, ids))
            done, changed = done + len(ids), changed + tally.changed
            refusals.update(tally.refusals)
            if on_progress:
                on_progress(done, max(done, total))
            if len(ids) == _PAGE:
                # SQLite's write lock has no queue, and other processes get it only in a gap.
                await anyio.sleep((anyio.current_time() - began) / 2)
        return Tally(changed, refusals)


async def _in_pages(ids: Sequence[int]) -> AsyncIterator[Sequence[int]]:
    for start in range(0, len(ids), _PAGE):
        yield ids[start : start + _PAGE]


def choice(options: Mapping[str, T], given: str, what: str) -> T:
    if given not in options:
        raise ValueError(f"{given!r} is not {what}{did_you_mean(given, options)}")
    return options[given]


def check_limit(limit: int) -> None:
    if not 0 < limit <= LARGEST_PAGE:
        raise ValueError(f"The limit is from 1 to {LARGEST_PAGE}, not {limit}.")


def bad_cursor() -> ValueError:
    return ValueError("The cursor is not one that an earlier page gave.")


def is_id(number: int) -> bool:
    return 0 < number <= _LARGEST_ID
