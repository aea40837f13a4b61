"""One SQLite connection: durable settings, errors in plain words, and safety across fork."""

from __future__ import annotations

import os
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

import apsw

from ..._model.errors import StoreError
from ..database import Blocked
from ..work import Row, Transaction
from .locks import identity_of

# Each commit rewrites a page or more for each busy chat. A longer log copies those less often.
_SETTINGS = """
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA temp_store = MEMORY;
    PRAGMA foreign_keys = ON;
    PRAGMA wal_autocheckpoint = 4000;
    PRAGMA journal_size_limit = 16777216;
"""
_CAUSES: dict[type[apsw.Error], str] = {
    apsw.NotADBError: "is not a SQLite database; point `store` at another file",
    apsw.CorruptError: "is corrupt; restore a backup, or move it aside to start afresh",
    apsw.ReadOnlyError: "is not writable; check its permissions and its folder's",
    apsw.CantOpenError: "cannot be opened; check its permissions and its folder's",
    apsw.FullError: "cannot grow, because the disk is full",
    apsw.BusyError: "stayed locked by another process",
}


class Connection:
    """Opens on first use. One thread uses it at a time."""

    def __init__(self, path: Path, *, patience: float = 30) -> None:
        self._path = path
        self._patience_ms = int(patience * 1000)
        self._sqlite: apsw.Connection | None = None
        self._log = f"{path}-wal"
        self._log_identity: object = None
        self._unseen_changes = 0
        """What `data_version` does not show: announcements, and its own fresh starts."""
        self.on_commit: Callable[[float, int], None] = lambda seconds, rows: None
        """Told how long each commit took that changed rows, and how many."""
        self.leaves_log = False
        """Closing must not copy the write-ahead log into the file."""
        self.in_use = threading.RLock()
        with _registry_lock:
            _connections.add(self)

    def writing(self, *, may_wait: bool = True) -> AbstractContextManager[Transaction]:
        """Raises `Blocked` if another process has the write lock for longer than it may wait."""
        return self._transaction("BEGIN IMMEDIATE", may_wait=may_wait)

    def reading(self) -> AbstractContextManager[Transaction]:
        return self._transaction("BEGIN")

    def use_wal(self) -> None:
        with self.raw() as sqlite:
            if sqlite.pragma("journal_mode", "wal") != "wal":
                raise StoreError(
                    f"The store {self._path} is on a file system that refuses SQLite's "
                    "write-ahead log; keep it on a local disk."
                )

    def version(self) -> object:
        """Differs after another connection's commit, or an announcement on this one.

        It never waits, and is None if it cannot be told now.
        """
        if self.in_use.acquire(blocking=False):
            try:
                with suppress(StoreError), self.raw(may_wait=False) as sqlite:
                    return sqlite.execute("PRAGMA data_version").get, self._unseen_changes
            finally:
                self.in_use.release()
        return None

    def has_lost_log(self) -> bool:
        """Whether the write-ahead log that it has open has been deleted."""
        return self._log_identity is not None and self._log_identity != identity_of(self._log)

    def close(self) -> None:
        with self.in_use:
            self._log_identity = None
            if self._sqlite:
                sqlite, self._sqlite = self._sqlite, None
                sqlite.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, int(self.leaves_log))
                sqlite.close(force=True)

    @contextmanager
    def raw(self, *, may_wait: bool = True) -> Iterator[apsw.Connection]:
        patience_ms = self._patience_ms if may_wait else 0
        with self.in_use:
            try:
                sqlite = self._sqlite or self._open(patience_ms)
                sqlite.set_busy_timeout(patience_ms)
                yield sqlite
            except apsw.Error as error:
                raise self._explain(error) from None

    def _open(self, patience_ms: int) -> apsw.Connection:
        sqlite = apsw.Connection(str(self._path), flags=apsw.SQLITE_OPEN_READWRITE)
        sqlite.set_busy_timeout(patience_ms)
        sqlite.execute(_SETTINGS).fetchall()
        self._sqlite = sqlite
        self._unseen_changes += 1
        return sqlite

    @contextmanager
    def _transaction(self, begin: str, *, may_wait: bool = True) -> Iterator[Transaction]:
        with self.raw(may_wait=may_wait) as sqlite:
            sqlite.execute(begin)
            changes = sqlite.total_changes()
            self._log_identity = self._log_identity or identity_of(self._log)
            try:
                yield (tx := _Transaction(sqlite))
                self._unseen_changes += tx.announces
                began = time.perf_counter()
                try:
                    sqlite.execute("COMMIT")
                except apsw.IOError as error:
                    # The log may hold the whole commit although syncing it failed.
                    raise self._explain(error, maybe_stored=True) from None
                if rows := sqlite.total_changes() - changes:
                    self.on_commit(time.perf_counter() - began, rows)
            finally:
                if sqlite.in_transaction:
                    sqlite.execute("ROLLBACK")

    def _explain(self, error: apsw.Error, *, maybe_stored: bool = False) -> StoreError:
        cause = _CAUSES.get(type(error), f"failed: {error}")
        kind = Blocked if isinstance(error, apsw.BusyError) else StoreError
        return kind(f"The store {self._path} {cause}.", maybe_stored=maybe_stored)


class _Transaction:
    """Each row that a statement returns costs a hand-over of the GIL, so writes return none."""

    def __init__(self, sqlite: apsw.Connection) -> None:
        self._sqlite = sqlite
        self._cursor = sqlite.cursor()
        self.announces = False

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        return self._cursor.execute(sql, parameters).fetchall()

    def change(self, sql: str, parameters: Sequence[Any] = ()) -> int:
        self.execute(sql, parameters)
        return self._sqlite.changes()

    def insert(self, sql: str, parameters: Sequence[Any] = ()) -> Sequence[int]:
        # With one writer at a time, a statement's ids follow each other.
        count, last = self.change(sql, parameters), self._sqlite.last_insert_rowid()
        return range(last - count + 1, last + 1)

    def announce(self) -> None:
        """For this process's sake. The others notice every commit."""
        self.announces = True


# A child that inherits an open connection believes that it holds the parent's locks, which
# corrupts the file. So all are closed around a fork, and each side reopens its own.
_connections: weakref.WeakSet[Connection] = weakref.WeakSet()
_registry_lock = threading.Lock()
_paused: list[Connection] = []


def _before_fork() -> None:
    _registry_lock.acquire()
    for connection in list(_connections):
        connection.in_use.acquire()
        _paused.append(connection)
        connection.close()


def _after_fork() -> None:
    while _paused:
        _paused.pop().in_use.release()
    _registry_lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )
