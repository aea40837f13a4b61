"""The default store: one SQLite file, shared by the processes of one machine."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TypeVar

import anyio
import filelock

from .._model.errors import StoreError
from .commits import Commit, GroupCommit
from .database import Interest, Lease, Transaction, Work
from .schema import migrate
from .sqlite_connection import Connection

T = TypeVar("T")

_COLUMN_TYPES = {"serial": "INTEGER PRIMARY KEY AUTOINCREMENT", "bytes": "BLOB"}
# SQLite cannot signal other processes, so they look: often after a change, less so when idle.
_SHORTEST_LOOK, _LONGEST_LOOK = 0.01, 0.1
_SETUP_SECONDS = 60


class SqliteDatabase:
    assigns_accounts = False

    def __init__(self, path: Path) -> None:
        # Resolved, so that every spelling of the path leads to the same locks.
        self.path = path.resolve()
        self.name = str(self.path)
        self._locks = self.path.with_name(f"{self.path.name}.locks")
        self._writer = Connection(self.path)
        self._reader = Connection(self.path)
        self._watcher = Connection(self.path, patience=0)
        self._commits = GroupCommit(self._writer.writing)

    @asynccontextmanager
    async def running(self, on_change: Callable[[], None]) -> AsyncIterator[None]:
        self._one_reader = anyio.CapacityLimiter(1)
        try:
            await anyio.to_thread.run_sync(self._set_up)
            async with self._commits.running(), anyio.create_task_group() as tasks:
                tasks.start_soon(self._watch, on_change)
                yield
                tasks.cancel_scope.cancel()
        finally:
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(self._close)

    def write(self, work: Work[T], lease: Lease | None = None) -> Commit[T]:
        return self._commits.write(work)

    async def read(self, work: Work[T]) -> T:
        def run() -> T:
            with self._reader.reading() as transaction:
                return work(transaction)

        return await anyio.to_thread.run_sync(run, limiter=self._one_reader)

    async def write_within(self, connection: object, work: Work[T]) -> T:
        raise StoreError("`connection=` needs a PostgreSQL store, and this one is SQLite.")

    def continue_serial(self, tx: Transaction, table: str, last: int) -> None:
        tx.execute("DELETE FROM sqlite_sequence WHERE name = ?", (table,))
        tx.execute("INSERT INTO sqlite_sequence (name, seq) VALUES (?, ?)", (table, last))

    def declare(self, account: str, interest: Interest, on_offer: Callable[[], None]) -> None:
        """On one machine there is nothing to spread."""

    async def claim(self, account: str) -> Lease | None:
        lock = self.lock(f"account-{account}")
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            return None
        except OSError as error:
            raise self._cannot_open(error) from None
        return _FileLease(lock)

    async def is_owned(self, account: str) -> bool:
        if lease := await self.claim(account):
            await lease.release(calls_ended=True)
        return lease is None

    def lock(self, name: str) -> filelock.BaseFileLock:
        return filelock.FileLock(self._locks / f"{name}.lock", mode=0o600, thread_local=False)

    def _set_up(self) -> None:
        try:
            if self.path.is_dir():
                raise StoreError(f"The store {self.path} is a folder; name a file in it.")
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._locks.mkdir(mode=0o700, exist_ok=True)
            with self.lock("setup").acquire(timeout=_SETUP_SECONDS):
                # Only a new file is opened here: closing a live one would drop SQLite's locks.
                with suppress(FileExistsError):
                    self.path.touch(mode=0o600, exist_ok=False)
                self._writer.use_wal()
                with self._writer.writing() as transaction:
                    migrate(transaction, _COLUMN_TYPES, self.name)
        except OSError as error:
            raise self._cannot_open(error) from None

    def _cannot_open(self, error: OSError) -> StoreError:
        return StoreError(f"The store {self.path} cannot be opened: {error.strerror or error}.")

    def _close(self) -> None:
        for connection in (self._watcher, self._reader, self._writer):
            connection.close()

    async def _watch(self, on_change: Callable[[], None]) -> None:
        seen, pause = None, _SHORTEST_LOOK
        while True:
            version = self._watcher.version()
            if version is None or version != seen:
                # Our own commits change it too, and are no reason to look again soon.
                seen, pause = (
                    version,
                    _LONGEST_LOOK / 2 if self._commits.is_busy else _SHORTEST_LOOK,
                )
                on_change()
            await anyio.sleep(pause)
            pause = min(pause * 1.1, _LONGEST_LOOK)


class _FileLease:
    """The system releases it when its process ends, and at no other time."""

    predecessor_may_live = False

    def __init__(self, lock: filelock.BaseFileLock) -> None:
        self._lock = lock

    def is_valid(self) -> bool:
        return True

    async def recalled(self) -> None:
        await anyio.sleep_forever()

    async def lost(self) -> None:
        await anyio.sleep_forever()

    async def release(self, *, calls_ended: bool) -> None:
        self._lock.release()
