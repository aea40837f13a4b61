"""One SQLite connection: durable settings, errors in plain words, and safety across fork."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

import apsw

from .._model.errors import StoreError
from .database import Row, Transaction

_SETTINGS = """
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA foreign_keys = ON;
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
        self._patience = patience
        self._sqlite: apsw.Connection | None = None
        self.in_use = threading.RLock()
        with _registry_lock:
            _connections.add(self)

    def writing(self) -> AbstractContextManager[Transaction]:
        return self._transaction("BEGIN IMMEDIATE")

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
        """Differs after any other connection has committed. None if it cannot be told now."""
        with suppress(StoreError), self.raw() as sqlite:
            return id(sqlite), sqlite.execute("PRAGMA data_version").get
        return None

    def close(self) -> None:
        with self.in_use:
            if self._sqlite:
                sqlite, self._sqlite = self._sqlite, None
                sqlite.close(force=True)

    @contextmanager
    def raw(self) -> Iterator[apsw.Connection]:
        with self.in_use:
            try:
                yield self._sqlite or self._open()
            except apsw.Error as error:
                raise self._explain(error) from None

    def _open(self) -> apsw.Connection:
        sqlite = apsw.Connection(str(self._path), flags=apsw.SQLITE_OPEN_READWRITE)
        sqlite.set_busy_timeout(int(self._patience * 1000))
        sqlite.execute(_SETTINGS).fetchall()
        self._sqlite = sqlite
        return sqlite

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Transaction]:
        with self.raw() as sqlite:
            sqlite.execute(begin)
            try:
                yield _Transaction(sqlite)
                try:
                    sqlite.execute("COMMIT")
                except apsw.IOError as error:
                    # The log may hold the whole commit although syncing it failed.
                    raise self._explain(error, maybe_stored=True) from None
            finally:
                if sqlite.in_transaction:
                    sqlite.execute("ROLLBACK")

    def _explain(self, error: apsw.Error, *, maybe_stored: bool = False) -> StoreError:
        cause = _CAUSES.get(type(error), f"failed: {error}")
        return StoreError(f"The store {self._path} {cause}.", maybe_stored=maybe_stored)


class _Transaction:
    def __init__(self, sqlite: apsw.Connection) -> None:
        self._cursor = sqlite.cursor()

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        return self._cursor.execute(sql, parameters).fetchall()

    def announce(self) -> None:
        """Every process notices every commit."""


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
