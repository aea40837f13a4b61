"""Finding in the store what other processes, as owners, have for this one's executors."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from .._model.errors import StoreError
from .._store import holders
from .._store.store import Store
from .execute import Executor
from .peers import Peers

# The reads are limited, since every process hears every announcement of a busy store.
_LOOKS_A_SECOND_BY_ALL = 100
_SECONDS_AFTER_FAILURE = 0.5


class Watcher:
    """One read covers all accounts. An account that this process admits is left out."""

    def __init__(self, store: Store, peers: Peers) -> None:
        self._store = store
        self._peers = peers
        self._executors: list[Executor] = []

    @contextmanager
    def watching_for(self, executor: Executor) -> Iterator[None]:
        self._executors.append(executor)
        self._store.changed.notify()
        try:
            yield
        finally:
            self._executors.remove(executor)

    async def run(self) -> None:
        changed = self._store.changed
        while True:
            seen = changed.count
            if executors := [each for each in self._executors if not each.is_admitting]:
                try:
                    await self._look(executors)
                except StoreError:
                    await asyncio.sleep(_SECONDS_AFTER_FAILURE)
                    continue
                await asyncio.sleep((self._peers.number + 1) / _LOOKS_A_SECOND_BY_ALL)
            await changed.wait(seen)

    async def _look(self, executors: list[Executor]) -> None:
        names = [(each.store.account, each.store.holder) for each in executors]
        found = await self._store.read(partial(holders.news_for, holders=names))
        for executor, news in zip(executors, found, strict=True):
            if executor not in self._executors:
                continue
            if news.concerns_its_runs:
                executor.look_for_news()
            # An owner that does not admit is still opening its channel, or cannot.
            if news.has_ready and not executor.store.is_owner:
                executor.look_for_turns()
