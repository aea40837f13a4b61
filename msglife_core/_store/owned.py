"""The store as an account's owner writes to it."""

from functools import partial
from typing import TypeVar

from .._runtime.clock import Clock
from . import state
from .commits import Commit
from .lease import Lease
from .leased import LeasedStore
from .state import Kind
from .state_cache import StateCache
from .store import Store
from .work import Together, Work

T = TypeVar("T")


class OwnedStore(LeasedStore):
    """Each write carries whatever `cache` has unsaved."""

    def __init__(
        self, store: Store, account: str, lease: Lease, cache: StateCache, clock: Clock
    ) -> None:
        super().__init__(store, account, lease, clock)
        self.cache = cache

    def write(self, work: Work[T]) -> Commit[T]:
        if not self.cache.unsaved:
            return self._store.write(work, self.lease)
        changes = list(self.cache.unsaved.values())
        commit = self._store.write(Together(state.save(changes), work), self.lease)
        commit.then(lambda: None if commit.error else self.cache.mark_stored(changes))
        return commit

    async def save_cache(self) -> None:
        if self.cache.unsaved:
            await self.write(state.save([]))

    async def save_cache_until_committed(self) -> None:
        await self.write_until_committed(lambda tx: None)

    async def reload_channel_state(self) -> None:
        """The writer does this read, in the order of commits, so that it undoes no change."""
        commit = self.write(partial(state.of_channel, account=self.account))
        commit.then(lambda: None if commit.error else self.cache[Kind.CHANNEL].reload(commit.value))
        await commit
