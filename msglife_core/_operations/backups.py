"""Backing a store up while it is in use, and restoring one without repeating anything."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import anyio.to_thread
from attrs import evolve

from .._runtime.clock import Clock
from .._store import accounts, counts, intents, restoring, state
from .._store.database import Database
from .._store.search import Search
from .._store.sqlite import files
from .._store.sqlite.database import SqliteDatabase
from .._store.store import Store
from .._store.work import Transaction
from . import actions
from .paging import OnProgress, Pager
from .records import Refused, Restored, Tally

_UNFINISHED_TURN = "it was unfinished in a backup, and may have been answered since"


async def back_up(database: Database, target: Path, *, overwrite: bool) -> None:
    store = _as_sqlite(database, "back it up with its own tools, such as pg_dump").path
    if target.resolve() in (store, Path(f"{store}-wal"), Path(f"{store}-shm")):
        raise Refused(f"{target} is the store itself; name another file.")
    if target.is_dir():
        raise Refused(f"{target} is a folder; name a file in it.")
    if target.exists() and not overwrite:
        raise Refused(f"{target} exists; name another file, or ask to overwrite it.")
    # Run from the wrong folder or by the wrong user, a script makes a new store.
    if target.exists() and not await database.read(counts.by_account):
        raise Refused(f"The store {store} has never been used, so {target} is not overwritten.")

    def write() -> None:
        with files.staging(target) as staged:
            files.copy(store, staged)
            files.put_in_place(staged, target)

    await anyio.to_thread.run_sync(write)


async def restore(
    database: Database, backup: Path, clock: Clock, on_progress: OnProgress | None
) -> Restored:
    """The copy is made safe before it becomes the store, so a crash cannot leave it half done."""
    remedy = "restore it with its own tools, and then run `msglife restore --in-place`"
    store, in_thread = _as_sqlite(database, remedy), anyio.to_thread.run_sync
    if backup.resolve() == store.path:
        raise Refused(f"{backup} is the store itself; run `msglife restore --in-place`.")
    await in_thread(files.require_backup, backup)
    # If this fails, so does staging, which says why.
    with suppress(OSError):
        store.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with files.staging(store.path) as staged:
        await in_thread(files.copy, backup, staged)
        restored = await hold_unfinished(SqliteDatabase(staged), clock, on_progress)
        return evolve(restored, former_store=await in_thread(files.replace, store, staged))


async def hold_unfinished(
    database: Database, clock: Clock, on_progress: OnProgress | None
) -> Restored:
    """Set aside whatever the bot may have finished after the backup was made."""
    now = clock.now()

    def hold(ids: Sequence[int], tx: Transaction) -> Tally:
        for intent in intents.by_ids(tx, ids):
            actions.hold_after_restore(tx, intent, now)
        return Tally(len(ids), {})

    async with database.running(lambda: None):
        names = list(await database.read(counts.by_account))
        owner = await _any_owner(database, names)
        if not owner:
            dead = await database.write(partial(_set_turns_aside, names, now))
            # What is scheduled for later cannot have gone out yet.
            due = Search("msglife_intents", [intents.QUEUED, intents.SCHEDULED])
            due = due.where("(state <> 'scheduled' OR due_at <= ?)", now)
            pager = Pager(Store(database, clock), clock)
            held = await pager.work_through(due, hold, on_progress)
    if owner:
        raise Refused(f"Account {owner.name} runs in process {owner.owner_pid}; stop it first.")
    return Restored(held.changed, dead)


async def _any_owner(database: Database, names: list[str]) -> accounts.AccountRecord | None:
    for name in names:
        if await database.is_owned(name):
            return await database.read(partial(accounts.get, name=name))
    return None


def _set_turns_aside(names: list[str], now: float, tx: Transaction) -> int:
    restoring.forget_what_was_live(tx)
    restoring.expire_failures(tx, now)
    restoring.stop_what_would_follow(tx)
    # A channel's cursor has gone back too, so it may fetch events that were answered long ago.
    # The time is in whole seconds, since many platforms date their events that way.
    state.save([state.Change(name, state.Kind.RESTORE, "at", str(int(now))) for name in names])(tx)
    return restoring.give_up_open_turns(tx, now, _UNFINISHED_TURN)


def _as_sqlite(database: Database, remedy: str) -> SqliteDatabase:
    if not isinstance(database, SqliteDatabase):
        raise Refused(f"The store {database.name} is not a SQLite file; {remedy}.")
    return database
