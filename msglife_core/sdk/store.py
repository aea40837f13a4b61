"""What a store plugin needs. It supplies transactions, ownership and wake-ups, and no queries."""

from .._store.commits import Batch, Commit, GroupCommit
from .._store.database import Blocked, Database
from .._store.lease import Interest, Lease, LeaseLost
from .._store.schema import migrate, versions_missing
from .._store.work import LOCKED, LOCKED_OR_SKIPPED, Row, Transaction, Work

__all__ = [
    "LOCKED",
    "LOCKED_OR_SKIPPED",
    "Batch",
    "Blocked",
    "Commit",
    "Database",
    "GroupCommit",
    "Interest",
    "Lease",
    "LeaseLost",
    "Row",
    "Transaction",
    "Work",
    "migrate",
    "versions_missing",
]
