"""The real SQL on one in-memory database, behind slow, failing and ambiguous commits."""

import asyncio
from contextlib import asynccontextmanager, contextmanager, nullcontext, suppress
from functools import cache, partial

import anyio
import apsw

from msglife_core import StoreError
from msglife_core._store.schema import TABLES
from msglife_core._store.sqlite.database import COLUMN_TYPES
from msglife_core.sdk.store import Commit, GroupCommit, LeaseLost, migrate

from . import holding


class Transaction:
    def __init__(self, sqlite):
        self.announces = False
        self._sqlite = sqlite

    def execute(self, sql, parameters=()):
        return self._sqlite.execute(sql, parameters).fetchall()

    def change(self, sql, parameters=()):
        self.execute(sql, parameters)
        return self._sqlite.changes()

    def insert(self, sql, parameters=()):
        return sorted(id for (id,) in self.execute(f"{sql} RETURNING id", parameters))

    def announce(self):
        self.announces = True


@cache
def _migrated():
    sqlite = apsw.Connection(":memory:", statementcachesize=200)
    sqlite.pragma("foreign_keys", True)
    transaction = partial(nullcontext, Transaction(sqlite))
    migrate(
        transaction, "simulated", column_types=COLUMN_TYPES, continue_serial=None, is_owned=None
    )
    sqlite.execute(
        """CREATE TEMP TABLE undelivered (intent, state);
           CREATE TEMP TRIGGER note_undelivered AFTER UPDATE OF state ON msglife_intents
           WHEN new.state IN ('failed', 'held')
           BEGIN INSERT INTO undelivered VALUES (new.id, new.state); END"""
    )
    sqlite.execute(holding.SCHEMA)
    return sqlite


class Disk:
    """What outlives the processes."""

    def __init__(self, world):
        self.sqlite = _migrated()
        self.tx = Transaction(self.sqlite)
        self.writer = None
        """The process whose transaction is open."""
        self.sqlite.create_scalar_function("writer", lambda: str(self.writer))
        self.sqlite.create_scalar_function("owner", lambda: str(self.lease and self.lease.process))
        self.sqlite.create_scalar_function("is_present", lambda name: name in self.presences)
        for table in (*reversed(TABLES), "sqlite_sequence", "undelivered", *holding.TABLES):
            self.tx.execute(f"DELETE FROM {table}")
        self.error_odds = 0
        self.is_full = False
        self.lease = None
        self.presences = {}
        self.last_owner_may_live = False
        self.watchers = {}
        self._world = world
        self._slowest = world.random.choice((0.001, 0.01, 0.01, 0.1))

    def delay(self):
        return self._world.random.random() * self._slowest

    def is_failing(self):
        return self.error_odds and self._world.random.random() < self.error_odds

    def first_undelivered_states(self):
        """Of each intent that was ever failed or held, whatever became of it afterwards."""
        return dict(self.tx.execute("SELECT intent, state FROM undelivered ORDER BY rowid DESC"))

    def revoke_lease(self):
        """As a server does to an owner that it has not heard from."""
        if lease := self.lease:
            self._world.note(f"{lease.process} loses its lease")
            self.lease, self.last_owner_may_live = None, True
            self._world.loop.call_later(self._world.random.random(), lease.known_lost.set)

    def evict(self, process):
        """It loses its account and its turns, and goes on for a while without knowing."""
        if self.lease and self.lease.process is process:
            self.revoke_lease()
        for name, presence in list(self.presences.items()):
            if presence.process is process:
                self._world.note(f"{process} loses its turns")
                del self.presences[name]
                self._world.loop.call_later(self._world.random.random(), presence.known_lost.set)

    def recall(self, process):
        """It takes its turns for lost, as after a short outage, though nobody has taken them."""
        for presence in self.presences.values():
            if presence.process is process:
                self._world.note(f"{process} doubts that it has its turns")
                presence.known_lost.set()

    def forget(self, process):
        """As the system does with a dead process's locks."""
        if self.lease and self.lease.process is process:
            self.lease = None
        self.presences = {n: it for n, it in self.presences.items() if it.process is not process}

    @contextmanager
    def transaction(self):
        tx, sqlite = Transaction(self.sqlite), self.sqlite
        changes = sqlite.total_changes()
        with sqlite:
            yield tx
            if self.is_full and sqlite.total_changes() != changes:
                self._fail("the disk is full", maybe_stored=False)
            fate = self.is_failing() and self._world.random.choice(("refused", "lost", "kept"))
            if fate in ("refused", "lost"):
                self._fail(f"a commit is {fate}", maybe_stored=fate == "lost")
        if tx.announces:
            for on_change in self.watchers.values():
                self._world.loop.call_later(self.delay(), on_change)
        if fate:
            self._fail("a commit is kept, but reported as failed", maybe_stored=True)

    def _fail(self, why, *, maybe_stored):
        self._world.note(f"store: {why}")
        raise StoreError(f"The store failed: {why}.", maybe_stored=maybe_stored)


class Lease:
    def __init__(self, disk, process):
        self.process = process
        self.predecessor_may_live = disk.last_owner_may_live
        self.known_lost = anyio.Event()
        self._disk = disk

    def is_valid(self):
        return self._disk.lease is self

    async def lost(self):
        await self.known_lost.wait()

    recalled = lost

    async def release(self):
        if self.is_valid():
            self._disk.lease = None


class Presence(Lease):
    def __init__(self, disk, process, name):
        super().__init__(disk, process)
        self._name = name

    def is_valid(self):
        return self._name in self._disk.presences

    async def release(self):
        self._disk.presences.pop(self._name, None)


class Database:
    """One process's connection. It wakes others only when a transaction announces itself."""

    name = "simulated"
    assigns_accounts = False

    def __init__(self, world, process):
        self._world = world
        self._disk = world.disk
        self._process = process
        self._commits = GroupCommit(self._fenced_transaction)
        self._gathered = []
        self._is_busy = False

    @asynccontextmanager
    async def running(self, on_change):
        self._disk.watchers[self] = on_change
        try:
            yield
            with suppress(StoreError):
                await self.write(lambda tx: None)
        finally:
            del self._disk.watchers[self]

    def write(self, work, lease=None):
        self._gathered.append(commit := Commit(work, lease))
        if not self._is_busy:
            self._begin()
        return commit

    async def read(self, work):
        is_stale = self._world.random.random() < 0.5
        value = work(self._disk.tx) if is_stale else None
        await asyncio.sleep(self._disk.delay())
        if self._disk.is_failing():
            raise StoreError("The store cannot be read.")
        return value if is_stale else work(self._disk.tx)

    def declare(self, account, interest, on_offer):
        pass

    async def claim(self, account):
        if self._disk.lease or self._process.is_dead:
            return None
        self._world.note(f"{self._process} takes the account")
        self._disk.lease = Lease(self._disk, self._process)
        return self._disk.lease

    async def is_owned(self, account):
        return self._disk.lease is not None

    async def attend(self, name):
        if self._process.is_dead:
            raise StoreError("The process is dead.")
        self._disk.presences[name] = Presence(self._disk, self._process, name)
        return self._disk.presences[name]

    async def departed(self, names):
        return [name for name in names if name not in self._disk.presences]

    def _fenced_transaction(self, batch):
        for commit in batch:
            if self._process.is_dead:
                commit.error = StoreError("The process is dead.")
            elif commit.lease and not commit.lease.is_valid():
                commit.error = LeaseLost("The lease is lost.")
        self._disk.writer = self._process
        return self._disk.transaction()

    def _begin(self):
        self._is_busy = True
        self._world.loop.call_later(self._disk.delay(), self._commit)

    def _commit(self):
        batch, self._gathered = self._gathered, []
        self._commits.commit_batch(batch)
        self._world.note_rows()
        self._world.step()
        self._world.loop.call_later(self._disk.delay(), self._finish, batch)

    def _finish(self, batch):
        for commit in batch:
            commit.finish()
        self._is_busy = False
        self._world.step()
        if self._gathered:
            self._begin()
