"""The store as a running host uses it."""

from typing import TypeVar

from .._runtime.clock import Clock
from .._runtime.wakeup import Wakeup
from .commits import Commit
from .database import Database
from .lease import Lease
from .work import Work

T = TypeVar("T")


class Store:
    """A database whose queries count as work in progress, and which a halted host cannot write."""

    def __init__(self, database: Database, clock: Clock) -> None:
        self.database = database
        self.is_halted = self.is_closed = False
        self.changed = Wakeup()
        """Notified when somebody may have left a signal, or settled an intent."""
        self._activity = clock.activity

    def write(self, work: Work[T], lease: Lease | None = None) -> Commit[T]:
        if self.is_halted:
            return Commit.refused(work, "The host has stopped.")
        commit = self.database.write(work, lease)
        self._activity.working_until(commit.then)
        return commit

    def write_for_owner(self, work: Work[T], lease: Lease | None = None) -> Commit[T]:
        """For work that leaves a signal. An owner in this very process hears of it at once."""
        commit = self.write(work, lease)
        commit.then(self.changed.notify)
        return commit

    async def read(self, work: Work[T]) -> T:
        with self._activity.working():
            return await self.database.read(work)

    async def watch(self, work: Work[T | None]) -> T:
        """Read again after each change that is announced, until `work` finds something."""
        while True:
            seen = self.changed.count
            if found := await self.read(work):
                return found
            with self._activity.waiting():
                await self.changed.wait(seen)
