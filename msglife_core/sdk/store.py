"""What a store plugin needs. It supplies transactions, ownership and wake-ups, and no queries."""

from .._store.commits import Commit, GroupCommit
from .._store.database import Blocked, Database, Interest, Lease, LeaseLost, Row, Transaction, Work
from .._store.schema import migrate, versions_missing

__all__ = [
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
