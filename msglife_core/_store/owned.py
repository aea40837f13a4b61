"""The store as an account's owner writes to it."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import count
from typing import TypeVar

from .._model.errors import StoreError
from .._model.log import log
from .._rules.backoff import backoff
from .._runtime.clock import Clock
from . import state
from .commits import Commit
from .database import InUse
from .lease import Lease
from .state import Kind, StateCache
from .store import Store
from .work import Together, Work

T = TypeVar("T")


class OwnedStore:
    """Each write is fenced by the lease, and carries whatever `cache` has unsaved."""

    def __init__(
        self, store: Store, account: str, lease: Lease, cache: StateCache, clock: Clock
    ) -> None:
        self.account = account
        self.lease = lease
        self.cache = cache
        self.read = store.read
        self.changed = store.changed
        self._store = store
        self._clock = clock
        self._is_waiting = False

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

    async def reload_channel_state(self) -> None:
        """Asked of the writer, and shown in the order of commits, so that it undoes no change."""
        commit = self.write(partial(state.of_channel, account=self.account))
        commit.then(lambda: None if commit.error else self.cache[Kind.CHANNEL].reload(commit.value))
        await commit

    async def write_until_committed(
        self, work: Work[T], meanwhile: Callable[[], AbstractContextManager[object]] = nullcontext
    ) -> T:
        """`work` must be safe to repeat. `meanwhile` is entered from the first failure on."""
        try:
            return await self.write(work)
        except InUse:
            raise
        except StoreError as error:
            if not self._is_waiting:
                self._is_waiting = True
                log.error("%s Account %s waits for it.", error, self.account)
        with meanwhile():
            for failures in count(1):
                jitter = self._clock.jitter()
                await self._clock.sleep(backoff(failures, jitter, first=0.1, longest=5))
                commit = self.write(work)
                try:
                    await commit
                except InUse:
                    raise
                except StoreError:
                    continue
                break
        self._is_waiting = False
        return commit.value
