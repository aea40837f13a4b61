"""Group commit, fenced by the leases that its writes name."""

import random
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

from attrs import frozen

from msglife_core.sdk import StoreError
from msglife_core.sdk.store import Blocked, Commit, GroupCommit, LeaseLost, Transaction, Work

from .dialect import Disconnected
from .lease import PostgresLease
from .link import Link
from .location import Location
from .roster import Roster
from .transaction import OwnTransaction

T = TypeVar("T")

# Every send of this host waits while the writer does, so it soon steps back instead.
_LOCK_TIMEOUT = 0.02


@frozen
class Fenced(Generic[T]):
    work: Work[T]
    lease: PostgresLease

    def __call__(self, tx: Transaction) -> T:
        return self.work(tx)


class Writer(GroupCommit):
    def __init__(self, location: Location, roster: Roster, channel: str) -> None:
        super().__init__(self._fenced_transaction)
        self.link = Link(location, lock_timeout=_LOCK_TIMEOUT, on_connect=roster.end_former_writer)
        self._roster = roster
        self._channel = channel

    def commit_batch(self, batch: list[Commit[Any]]) -> None:
        """Unlike a write's own failure, a lock or a dead connection has all of them run again."""
        give_up_at = time.monotonic() + self.link.location.patience
        may_reconnect = self.link.is_connected
        while batch := [commit for commit in batch if not commit.error]:
            running = None
            try:
                with self._fenced_transaction(batch) as tx:
                    for running in batch:
                        if not running.error:
                            running.value = tx.run(running.work)
                    running = None
                return
            except Exception as error:
                if isinstance(error, Blocked) and time.monotonic() < give_up_at:
                    time.sleep(random.uniform(0, _LOCK_TIMEOUT))
                elif isinstance(error, Disconnected) and may_reconnect and not error.maybe_stored:
                    may_reconnect = False
                else:
                    is_shared = running is None or isinstance(error, Disconnected)
                    for failed in batch:
                        if is_shared or failed is running:
                            failed.error = failed.error or error

    @contextmanager
    def _fenced_transaction(self, batch: Iterable[Commit[Any]] = ()) -> Iterator[OwnTransaction]:
        fenced = [(c, c.work.lease) for c in batch if isinstance(c.work, Fenced)]
        try:
            current = self._roster.begin_fenced(self.link, {lease.epoch for _, lease in fenced})
            for commit, lease in fenced:
                if lease.epoch not in current:
                    commit.error = LeaseLost(f"This host no longer owns account {lease.account}.")
            tx = OwnTransaction(self.link)
            yield tx
            self._commit(tx)
        except Exception:
            self.link.roll_back()
            raise

    def _commit(self, tx: OwnTransaction) -> None:
        # Transactions that notify take turns to commit, which is worth waiting for.
        notify = f"SET LOCAL lock_timeout = 0; NOTIFY {self._channel};" if tx.is_announced else ""
        try:
            self.link.script(f"{notify} COMMIT")
        except StoreError as error:
            error.maybe_stored = isinstance(error, Disconnected)
            raise
