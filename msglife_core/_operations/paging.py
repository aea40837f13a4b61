"""Going through the rows of a search a page at a time, so that no running bot is kept waiting."""

import math
import re
from collections.abc import AsyncIterator, Callable, Sequence
from functools import partial
from typing import TypeAlias, TypeVar

import anyio

from .._model.errors import bad_cursor
from .._runtime.clock import Clock
from .._store import search
from .._store.search import Search
from .._store.store import Store
from .._store.work import Transaction
from .filters import Ages, as_timestamp
from .records import Page, Tally

T = TypeVar("T")
OnProgress: TypeAlias = Callable[[int, int], object]
"""A function that is told how many rows are done, and how many there are."""

LARGEST_PAGE = 500
"""The highest `limit` that a list or a trace takes."""
_PAGE = 500
_SECONDS_TO_FILL_A_PAGE = 0.08
_CURSOR = re.compile("[1-9][0-9]{0,17}")


_Load: TypeAlias = Callable[[Sequence[int], Transaction], Sequence[T]]
"""Gives the rows with these ids, oldest first."""


class Pager:
    """Lists the rows of a `Search`, or changes them, in many short transactions."""

    def __init__(self, store: Store, clock: Clock) -> None:
        self._store = store
        self._clock = clock

    async def as_of_now(self, rows: Search) -> Search:
        """Leave out rows that are added later, or a busy bot would keep the work from ending."""
        ids = await self._store.read(partial(search.all_ids, table=rows.table))
        return rows.where("id + 0 < ?", ids.stop)

    async def find(
        self, rows: Search, ids: range, limit: int, patience: float = math.inf
    ) -> tuple[list[int], range]:
        """Return the first matching rows among `ids`, and the ids that were not looked at."""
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
        """The ids of the matching rows, oldest first."""
        if ids is None:
            ids = await self._store.read(partial(search.all_ids, table=rows.table))
        while ids:
            found, ids = await self.find(rows, ids, search.ROWS_PER_STEP)
            async for some in _in_pages(found):
                yield some

    async def each(
        self, rows: Search, ages: Ages, last: int | None, load: _Load[T]
    ) -> AsyncIterator[T]:
        """The matching rows, oldest first: all of them, or only the `last` ones."""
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
        since = as_timestamp(ages.get("newer_than"), self._clock)
        until = as_timestamp(ages.get("older_than"), self._clock)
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


def check_limit(limit: int) -> None:
    if not 0 < limit <= LARGEST_PAGE:
        raise ValueError(f"The limit is from 1 to {LARGEST_PAGE}, not {limit}.")
