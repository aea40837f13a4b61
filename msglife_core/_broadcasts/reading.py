"""Reading a caller's addresses to the end, so that a bad one is named before anything is sent."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Iterable, Iterator
from itertools import islice
from operator import itemgetter
from typing import NamedTuple, TypeAlias

from .._model.addresses import split_address
from .._model.errors import AddressError, InvalidMessage
from .._outbound.compose import Composer
from .._plugins.account import Account
from .._store.work import as_rows
from .renderings import Rendering, Renderings
from .spool import Spool

Addresses: TypeAlias = Iterable[str] | AsyncIterable[str]
"""What `broadcast` takes."""
FindAccount: TypeAlias = Callable[[str], Awaitable[tuple[Account, Composer]]]

_BETWEEN_PAUSES = 250
_PAGE = 2500
"""Rows in one commit, for which other sends wait."""
# Rows in sorted order touch few of an index's pages, which makes a commit several times smaller.
_SORTED_TOGETHER = 10 * _PAGE
_MOST_CHARACTERS_IN_MEMORY = 2_000_000


class Page(NamedTuple):
    """Some recipients of one rendering, for one commit."""

    rendering: Rendering
    rows: str


class RecipientList:
    """Resolved and rendered, in memory that does not grow with it. Close it."""

    def __init__(self, renderings: Renderings, find_account: FindAccount) -> None:
        self._renderings = renderings
        self._find_account = find_account
        self._numbers: dict[Rendering, int] = {}
        self._spool = Spool[tuple[int, str]]()
        self._rows = defaultdict[Rendering, list[tuple[str, int, str | None]]](list)

    async def read(self, addresses: Addresses) -> None:
        accounts: dict[str, tuple[Account, Composer]] = {}
        # The first page is on its own, since delivery begins with it.
        place, characters, spool_at = 0, 0, _PAGE
        async for few in few_at_a_time(addresses):
            for address in few:
                place += 1
                try:
                    name, conversation = split_address(address)
                    if name not in accounts:
                        accounts[name] = await self._find_account(name)
                    account, composer = accounts[name]
                    conversation = account.channel.resolve_address(conversation)
                    found = await self._renderings.for_chat(account, composer, conversation)
                except (AddressError, InvalidMessage) as error:
                    error.args = (f"Recipient {place:,}: {error}",)
                    raise
                if found:
                    rendering, own = found
                    self._rows[rendering].append((conversation, place, own))
                    characters += len(own) if own else 0
                if place >= spool_at or characters > _MOST_CHARACTERS_IN_MEMORY:
                    self._spool_rows()
                    characters, spool_at = 0, place + _SORTED_TOGETHER
        self._spool_rows()

    def pages(self) -> Iterator[Page]:
        renderings = list(self._numbers)
        return (Page(renderings[number], rows) for number, rows in self._spool)

    def close(self) -> None:
        self._spool.close()

    def _spool_rows(self) -> None:
        for rendering, rows in self._rows.items():
            number = self._numbers.setdefault(rendering, len(self._numbers))
            rows.sort(key=itemgetter(0))
            for start in range(0, len(rows), _PAGE):
                self._spool.append((number, as_rows(rows[start : start + _PAGE])))
        self._rows.clear()


def in_lists(addresses: Iterable[str], size: int) -> Iterator[list[str]]:
    if isinstance(addresses, str | bytes) or not isinstance(addresses, Iterable):
        raise AddressError("A broadcast takes a list of addresses, or any other iterable of them.")
    remaining = iter(addresses)
    return iter(lambda: list(islice(remaining, size)), [])


async def few_at_a_time(addresses: Addresses) -> AsyncIterator[list[str]]:
    """Other tasks run in between, even if the caller's iterator never waits."""
    if not isinstance(addresses, AsyncIterable):
        for few in in_lists(addresses, _BETWEEN_PAUSES):
            yield few
            await asyncio.sleep(0)
        return
    few = []
    async for address in addresses:
        few.append(address)
        if len(few) == _BETWEEN_PAUSES:
            yield few
            few = []
            await asyncio.sleep(0)
    yield few
