"""The `Database` that is a SQLite file."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar
from weakref import WeakValueDictionary

import anyio
import filelock

from ..._model.errors import StoreError
from ..._model.log import log
from ..._runtime.tasks import Tasks
from .. import accounts
from ..commits import Commit
from ..lease import Interest, Lease
from ..schema import migrate, versions_missing
from ..work import Transaction, Work
from .connection import Connection
from .locks import FileLease, PresenceLease, identity_of, lock_for
from .replacing import FileCheck
from .writer import Writer

T = TypeVar("T")

COLUMN_TYPES = {
    "serial": "INTEGER PRIMARY KEY AUTOINCREMENT",
    # Only a key of this very type is the row's own id. Any other needs an index beside the table.
    "integer": "INTEGER",
    "bytes": "BLOB",
}
# SQLite cannot signal other processes, so they look: often after a change, less so when idle.
_SHORTEST_LOOK, _LONGEST_LOOK = 0.01, 0.1
_SECONDS_BETWEEN_FILE_CHECKS = 0.25
# A live owner whose lock file was removed has made it anew by then.
_SECONDS_TO_REPLACE_LOCK = 1
_SETUP_SECONDS = 600


class SqliteDatabase:
    """Writes share one connection, and reads another."""

    assigns_accounts = False

    def __init__(self, path: Path) -> None:
        # Resolved, so that every spelling of the path leads to the same locks.
        self.path = path.resolve()
        self.name = str(self.path)
        self._locks = self.path.with_name(f"{self.path.name}.locks")
        self._writer = Connection(self.path)
        self._reader = Connection(self.path)
        self._checker = Connection(self.path, patience=0)
        self._commits = Writer(self._writer, self._require_file)
        self._leases: WeakValueDictionary[str, FileLease] = WeakValueDictionary()
        self._file: FileCheck | None = None

    async def exists(self) -> bool:
        try:
            return self.path.stat().st_size > 0
        except OSError as error:
            # For any other trouble, `running` gives the reason.
            return not isinstance(error, FileNotFoundError)

    @asynccontextmanager
    async def running(self, on_change: Callable[[], None]) -> AsyncIterator[None]:
        self._one_reader = anyio.CapacityLimiter(1)
        try:
            await anyio.to_thread.run_sync(self._set_up)
            async with self._commits.running(), Tasks() as tasks:
                tasks.keep(self._watch_commits(on_change))
                tasks.keep(self._watch_files())
                yield
        finally:
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(self._close)

    def write(self, work: Work[T], lease: Lease | None = None) -> Commit[T]:
        return self._commits.write(work, lease)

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
        self._require_file()
        name, may_live = f"account-{account}", False
        if not identity_of(self.lock(name).lock_file):
            record = await self.read(partial(accounts.get, name=account))
            if may_live := record.owner_pid is not None:
                await asyncio.sleep(_SECONDS_TO_REPLACE_LOCK)
        try:
            lease = FileLease(self._locks, name, predecessor_may_live=may_live)
        except filelock.Timeout:
            return None
        except OSError as error:
            raise self._cannot_open(error) from None
        self._leases[name] = lease
        return lease

    async def is_owned(self, account: str) -> bool:
        ours = self._leases.get(f"account-{account}")
        return bool(ours and ours.is_held) or self._is_owned(account)

    async def attend(self, name: str) -> Lease:
        self._require_file()
        try:
            lease = PresenceLease(self._locks, name, predecessor_may_live=False)
        except OSError as error:
            raise self._cannot_open(error) from None
        self._leases[name] = lease
        return lease

    async def departed(self, names: Sequence[str]) -> list[str]:
        departed = [name for name in names if not self._is_locked(name)]
        for name in departed:
            with suppress(OSError):
                Path(self.lock(name).lock_file).unlink()
        return departed

    def lock(self, name: str) -> filelock.BaseFileLock:
        return lock_for(self._locks, name)

    def _require_file(self) -> None:
        assert self._file
        self._file.require()

    def _is_owned(self, account: str) -> bool:
        return self._is_locked(f"account-{account}")

    def _is_locked(self, name: str) -> bool:
        lock = self.lock(name)
        if not identity_of(lock.lock_file):
            return False
        try:
            with lock.acquire(blocking=False):
                return False
        except filelock.Timeout:
            return True
        except OSError as error:
            raise self._cannot_open(error) from None

    def _set_up(self) -> None:
        if self.path.is_dir():
            raise StoreError(f"The store {self.path} is a folder; name a file in it.")
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._locks.mkdir(mode=0o700, exist_ok=True)
            with self.lock("setup").acquire(timeout=_SETUP_SECONDS):
                if not self._is_up_to_date():
                    self._create_or_migrate()
        except OSError as error:
            # On a disk that has become read-only, the store can still be looked at.
            if not self._is_up_to_date():
                raise self._cannot_open(error) from None
        self._file = FileCheck(self.path, [self._checker, self._reader, self._writer])

    def _is_up_to_date(self) -> bool:
        """Found without writing, so that `status` works on a full disk and beside a long write."""
        if not identity_of(self.name):
            return False
        with self._writer.reading() as tx:
            is_ours = tx.execute("SELECT 1 FROM sqlite_schema WHERE name = 'msglife_schema'")
            is_current = bool(is_ours) and not versions_missing(tx, self.name)
            return is_current and tx.execute("PRAGMA journal_mode") == [("wal",)]

    def _create_or_migrate(self) -> None:
        # Only a new file is opened here: closing a live one would drop SQLite's locks.
        with suppress(FileExistsError):
            self.path.touch(mode=0o600, exist_ok=False)
        self._writer.use_wal()
        migrate(
            self._writer.writing,
            self.name,
            column_types=COLUMN_TYPES,
            continue_serial=self.continue_serial,
            is_owned=self._is_owned,
        )

    def _cannot_open(self, error: OSError) -> StoreError:
        return StoreError(f"The store {self.path} cannot be opened: {error.strerror or error}.")

    def _close(self) -> None:
        if self._file:
            with suppress(StoreError):
                self._file.require()
        for connection in (self._checker, self._reader, self._writer):
            connection.close()

    async def _watch_commits(self, on_change: Callable[[], None]) -> None:
        seen, pause = None, _SHORTEST_LOOK
        while True:
            version = self._writer.version()
            if version is None or version != seen:
                # It is None during a commit of our own, which is no reason to look again soon.
                seen = version
                pause = _LONGEST_LOOK / 2 if self._commits.is_busy else _SHORTEST_LOOK
                on_change()
            await asyncio.sleep(pause)
            pause = min(pause * 1.1, _LONGEST_LOOK)

    async def _watch_files(self) -> None:
        locks_changed_at = None
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN_FILE_CHECKS)
            try:
                self._require_file()
            except StoreError as error:
                log.error("%s", error)
                return
            before, locks_changed_at = locks_changed_at, None
            with suppress(OSError):
                locks_changed_at = self._locks.stat().st_mtime_ns
            if locks_changed_at is None or locks_changed_at != before:
                for lease in list(self._leases.values()):
                    lease.confirm()
