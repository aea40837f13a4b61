"""Group commit, fenced by the leases that its writes name."""

import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from attrs import define

from msglife_core.sdk import StoreError
from msglife_core.sdk.store import Batch, Blocked, GroupCommit, LeaseLost, Row, Transaction

from .connection import Connection
from .dialect import Disconnected
from .lease import PostgresLease
from .location import Location
from .roster import Roster
from .transaction import PipelinedTransaction, StepwiseTransaction

# Every send of this host waits while the writer does, so it soon steps back instead.
_LOCK_TIMEOUT = 0.02


@define
class _Tries:
    """What is known of one batch, which is run again after a failure."""

    give_up_at: float
    may_reconnect: bool
    is_stepwise: bool = False
    ended_by: StoreError | None = None
    """What ended the last try's transaction, unless a write itself raised."""


class Writer(GroupCommit):
    """Runs a batch in as few round trips as it can, and if a statement fails, step by step."""

    def __init__(self, location: Location, roster: Roster, channel: str) -> None:
        super().__init__(self._fenced_transaction)
        self.connection = Connection(
            location, lock_timeout=_LOCK_TIMEOUT, on_connect=roster.end_former_writer
        )
        self._roster = roster
        self._channel = channel
        self._failed_batch: Batch = []
        self._tries: _Tries

    def on_failure(self, error: Exception, running: Batch, batch: Batch) -> None:
        """Unlike a write's own failure, a lock or a dead connection reruns the whole batch."""
        tries, ended_by = self._tries, self._tries.ended_by
        self._failed_batch = batch
        if isinstance(ended_by, Disconnected):
            if ended_by.maybe_stored or not tries.may_reconnect:
                super().on_failure(ended_by, [], batch)
            tries.may_reconnect = False
        elif isinstance(ended_by, LeaseLost):
            pass  # The writes that named the lost lease have their errors already.
        elif ended_by and not tries.is_stepwise:
            tries.is_stepwise = True
        elif isinstance(ended_by or error, Blocked) and time.monotonic() < tries.give_up_at:
            time.sleep(random.uniform(0, _LOCK_TIMEOUT))
        else:
            super().on_failure(ended_by or error, [] if ended_by else running, batch)

    @contextmanager
    def _fenced_transaction(self, batch: Batch) -> Iterator[Transaction]:
        connection = self.connection
        if batch[0] not in self._failed_batch:
            give_up_at = time.monotonic() + connection.location.timeout
            self._tries = _Tries(give_up_at, may_reconnect=connection.is_connected)
        self._failed_batch = []
        leases = {commit.lease for commit in batch if isinstance(commit.lease, PostgresLease)}
        kind = StepwiseTransaction if self._tries.is_stepwise else PipelinedTransaction
        opening = self._roster.begin_fenced([lease.epoch for lease in leases])
        tx = kind(connection, opening, partial(_refuse_lost_leases, leases, batch))
        try:
            yield tx
            tx.commit(self._channel)
        except Exception:
            self._tries.ended_by = tx.failure
            connection.end_transaction("ROLLBACK")
            raise


def _refuse_lost_leases(leases: set[PostgresLease], batch: Batch, current: list[Row]) -> None:
    """Some of their work may have run already, so the transaction must not go on."""
    epochs, error = {epoch for (epoch,) in current}, None
    for lease in leases:
        if lease.epoch not in epochs:
            error = LeaseLost(f"This host has lost {lease.subject}.")
            for commit in batch:
                commit.error = error if commit.lease is lease else commit.error
    if error:
        raise error
