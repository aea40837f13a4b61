"""The store as an account's owner writes to it."""

from collections.abc import Callable
from itertools import count
from typing import TypeVar

from .._model.clock import Clock
from .._model.errors import StoreError
from .._model.log import log
from .._rules.backoff import backoff
from .commits import Commit
from .database import Database, Lease, Transaction, Work
from .memory import Memory

T = TypeVar("T")


class OwnedStore:
    """Each write is fenced by the lease, and carries whatever `memory` has unsaved."""

    def __init__(
        self, database: Database, account: str, lease: Lease, memory: Memory, clock: Clock
    ) -> None:
        self.account = account
        self.lease = lease
        self.memory = memory
        self.read = database.read
        self._database = database
        self._clock = clock
        self._is_waiting = False

    def write(self, work: Work[T]) -> Commit[T]:
        if not self.memory.unsaved:
            return self._database.write(work, self.lease)
        changes = list(self.memory.unsaved.values())

        def with_memory(tx: Transaction) -> T:
            for change in changes:
                change.write(tx, self.account)
            return work(tx)

        commit = self._database.write(with_memory, self.lease)
        commit.on_success = lambda: self.memory.mark_stored(changes)
        return commit

    async def save_memory(self) -> None:
        if self.memory.unsaved:
            await self.write(lambda tx: None)

    async def insist(self, work: Work[T], on_failure: Callable[[], None] | None = None) -> T:
        """Write until it commits. `work` must be safe to repeat."""
        for failures in count(1):
            try:
                value = await self.write(work)
            except StoreError as error:
                if not self._is_waiting:
                    self._is_waiting = True
                    log.error("%s Account %s waits for it.", error, self.account)
                if failures == 1 and on_failure:
                    on_failure()
            else:
                self._is_waiting = False
                return value
            await self._clock.sleep(backoff(failures, self._clock.jitter(), first=0.1, longest=5))
        raise AssertionError
