"""What all of an operator's actions share: the store, the accounts, and paging."""

import math
import re
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import TypeAlias, TypedDict, TypeVar

import anyio
from attrs import Factory, frozen

from .._model.errors import AddressError, ConfigError
from .._outbound.demand import Demand
from .._plugins import tenants
from .._plugins.account import Account
from .._plugins.channel import Channel
from .._plugins.context import Context
from .._plugins.lifecycle import Lifecycle
from .._plugins.settings import did_you_mean, no_such_account
from .._runtime.clock import Clock
from .._store import counts, search
from .._store.search import Search
from .._store.store import Store
from .._store.work import Transaction, Work
from .records import Page, Refused, Tally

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
_LAST_DATE = datetime(9999, 1, 1, tzinfo=UTC).timestamp()


_Load: TypeAlias = Callable[[Sequence[int], Transaction], Sequence[T]]
"""Gives the rows with these ids, oldest first."""


class Ages(TypedDict, total=False):
    """The filters by time."""

    older_than: Time | None
    newer_than: Time | None


@frozen(eq=False)
class ManagedAccount:
    """An account that this process has configured, as an operator's actions need it."""

    account: Account
    context: Context
    demand: Demand
    lifecycle: Lifecycle | None
    """None unless this process owns it."""


@frozen(eq=False)
class AdminContext:
    """The store and the accounts, with the paging that keeps a running bot from waiting."""

    store: Store
    clock: Clock
    accounts: Mapping[str, ManagedAccount]
    broken: Mapping[str, ConfigError]
    _tenants: dict[str, Channel | ConfigError] = Factory(dict)

    async def write(self, work: Work[T]) -> T:
        """An owner in this very process hears of it at once."""
        answer = await self.store.write(work)
        self.store.changed.notify()
        return answer

    async def load_tenants(self, names: Iterable[str]) -> None:
        """Those among them that another process has added then have a channel here too."""
        for name in set(names).difference(self.accounts, self.broken, self._tenants):
            if published := await tenants.settings_of(self.store, name):
                try:
                    self._tenants[name] = tenants.load(name, published).channel
                except ConfigError as error:
                    self._tenants[name] = error

    def find_channel(self, account: str) -> Channel | None:
        if managed := self.accounts.get(account):
            return managed.account.channel
        found = self._tenants.get(account)
        return found if isinstance(found, Channel) else None

    def channel_of(self, account: str) -> Channel:
        if channel := self.find_channel(account):
            return channel
        error = self.broken.get(account) or self._tenants.get(account)
        why = error or "It is not in this configuration."
        raise Refused(f"This needs account {account}'s channel. {why}")

    async def require_account(self, account: str) -> None:
        """One that is no longer configured may still have work in the store."""
        await self.load_tenants([account])
        known = {*self.accounts, *self.broken, *self._tenants}
        # Counting is the slower, and finds an account that has had work but never an owner.
        for query in (counts.account_names, counts.by_account):
            if account not in known:
                known.update(await self.store.read(query))
        if account not in known:
            raise no_such_account(account, known)

    async def narrow(self, rows: Search, where: str | None) -> Search:
        """To an account, or to an address."""
        if where is None:
            return rows
        account, colon, conversation = where.partition(":")
        if colon and not conversation.strip():
            # As from a script's unset variable, which must not cancel everybody's messages.
            raise AddressError(f"{where!r} names no conversation; for all of them, omit the colon.")
        await self.require_account(account)
        if conversation and (channel := self.find_channel(account)):
            conversation = channel.resolve_address(conversation)
        return rows.within(account, conversation or None)

    def timestamp(self, time: Time | None) -> float | None:
        if isinstance(time, datetime):
            if not time.tzinfo:
                raise ValueError("A time must be a datetime with a time zone.")
            return time.timestamp()
        seconds = time.total_seconds() if isinstance(time, timedelta) else time
        if seconds is not None and math.isnan(seconds):
            raise ValueError("An age must be a number of seconds.")
        return None if seconds is None else self.clock.now() - seconds

    def of_age(self, rows: Search, column: str, ages: Ages) -> Search:
        rows = rows.where(f"{column} <= ?", self.timestamp(ages.get("older_than")))
        return rows.where(f"{column} > ?", self.timestamp(ages.get("newer_than")))

    async def as_of_now(self, rows: Search) -> Search:
        """Without what is added later, so that work on them ends beside a busy bot."""
        ids = await self.store.read(partial(search.all_ids, table=rows.table))
        return rows.where("id + 0 < ?", ids.stop)

    async def find(
        self, rows: Search, ids: range, limit: int, patience: float = math.inf
    ) -> tuple[list[int], range]:
        """The first that match among these ids, and the ids that were not looked at."""
        found, deadline = list[int](), anyio.current_time() + patience
        while ids and len(found) < limit:
            some, ids = await self.store.read(partial(rows.step, ids=ids, limit=limit - len(found)))
            found += some
            if anyio.current_time() >= deadline:
                break
        return found, ids

    async def pages(self, rows: Search, ids: range | None = None) -> AsyncIterator[Sequence[int]]:
        """Their ids, oldest first."""
        if ids is None:
            ids = await self.store.read(partial(search.all_ids, table=rows.table))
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
            pages = self.pages(rows, ids)
        else:
            newest, _ = await self.find(rows, ids[::-1], min(last, len(ids)))
            pages = _in_pages(newest[::-1])
        async for some in pages:
            for item in await self.store.read(partial(load, some)):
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
        items = await self.store.read(partial(load, found[:limit]))
        following = found[limit:] or rest
        return Page(tuple(reversed(items)), str(following[0]) if following else None)

    async def ids_of_age(self, rows: Search, ages: Ages) -> range:
        since, until = map(self.timestamp, (ages.get("newer_than"), ages.get("older_than")))
        return await self.store.read(lambda tx: search.ids_between(tx, rows.table, since, until))

    async def work_through(
        self,
        rows: Search,
        work: Callable[[Sequence[int], Transaction], Tally],
        on_progress: OnProgress | None = None,
    ) -> Tally:
        total = await self.store.read(rows.count) if on_progress else 0
        done, changed, refusals = 0, 0, dict[int, str]()
        async for ids in self.pages(rows):
            began = anyio.current_time()
            tally = await self.write(partial(work, ids))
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


def moment(timestamp: float) -> datetime:
    """An endless `ttl` gives a time that no date can hold."""
    return datetime.fromtimestamp(min(timestamp, _LAST_DATE), UTC)
