"""The other processes that run turns, and taking back the turns of one that has ended."""

import asyncio
from functools import partial

from .._model.errors import StoreError
from .._runtime.clock import Clock
from .._runtime.wakeup import Wakeup
from .._store import holders
from .._store.store import Store

_SECONDS_BETWEEN_COUNTS = 0.5


class Peers:
    """Counts the others. A process that is alone counts again only when a signal says so."""

    def __init__(self, store: Store, clock: Clock) -> None:
        self.number = 0
        self.own_name: str | None = None
        self._store = store
        self._clock = clock
        self._changed = Wakeup()

    def look_again(self) -> None:
        self._changed.notify()

    async def count(self) -> None:
        store = self._store
        others = [name for name in await store.read(holders.names) if name != self.own_name]
        departed = await store.database.departed(others) if others else []
        for name in departed:
            await store.write_for_owner(partial(holders.dismiss, name=name, now=self._clock.now()))
        before, self.number = self.number, len(others) - len(departed)
        if self.number and not before:
            self._changed.notify()
            # While this process was alone, it announced no ready turns.
            await store.write(lambda tx: tx.announce())

    async def keep_counting(self) -> None:
        seen = 0
        while True:
            if self.number:
                await asyncio.sleep(_SECONDS_BETWEEN_COUNTS)
            else:
                await self._changed.wait(seen)
            seen = self._changed.count
            try:
                await self.count()
            except StoreError:
                self.number = max(self.number, 1)
