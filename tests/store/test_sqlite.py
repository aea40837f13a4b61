import stat
from functools import partial

import anyio
import apsw
import pytest

from msglife_core import Host, Message, StoreError
from msglife_core._store import retention
from msglife_core._store.sqlite.connection import Connection
from msglife_core._store.sqlite.database import SqliteDatabase
from msglife_core._store.store import Store
from msglife_core.testing import Fault

DAY = 24 * 3600


async def test_files_are_private_and_commits_are_synced(msglife_store):
    database = SqliteDatabase(msglife_store)
    async with database.running(lambda: None):
        await database.claim("bot")
        settings = await database.write(
            lambda tx: [tx.execute(f"PRAGMA {name}") for name in ("journal_mode", "synchronous")]
        )
        modes = {stat.S_IMODE(path.stat().st_mode) for path in msglife_store.parent.rglob("*")}
    assert settings == [[("wal",)], [(2,)]]
    assert modes == {0o600, 0o700}


async def test_a_file_that_is_no_store_is_refused_and_left_alone(tmp_path):
    (tmp_path / "notes.db").write_text(notes := "my notes\n" * 100)
    with pytest.raises(StoreError, match=r"notes\.db is not a SQLite database"):
        await Host(tmp_path / "notes.db").__aenter__()
    assert (tmp_path / "notes.db").read_text() == notes


async def test_a_newer_store_is_refused_by_name(msglife_store):
    async with Host(msglife_store):
        pass
    apsw.Connection(str(msglife_store)).execute("INSERT INTO msglife_schema (version) VALUES (99)")
    with pytest.raises(StoreError, match=r"msglife\.db has format version 99"):
        await Host(msglife_store).__aenter__()


async def test_the_loop_runs_on_while_another_process_holds_the_write_lock(
    start_host, chat, msglife_store
):
    async def send():
        results.append(await host.send(chat.address, "x"))

    results = []
    async with start_host(chat) as host, anyio.create_task_group() as tasks:
        other = apsw.Connection(str(msglife_store))
        other.set_busy_timeout(5000)
        other.execute("BEGIN IMMEDIATE")
        tasks.start_soon(send)
        # These would never return if the loop were the one waiting for the lock.
        for _ in range(10):
            await anyio.sleep(0.01)
        assert not results
        other.execute("COMMIT")
    assert results[0].status == "sent"


async def test_retention_keeps_keys_longer_than_bodies_and_held_work_for_ever(
    start_host, chat, clock, echo, msglife_store
):
    def stored():
        rows = apsw.Connection(str(msglife_store)).execute(
            """SELECT parts FROM msglife_intents UNION ALL SELECT body FROM msglife_inbox
               UNION ALL SELECT CAST(data AS TEXT) FROM msglife_chunks"""
        )
        text = " ".join(str(value) for (value,) in rows)
        return {
            word for word in ("keyed", "question", "held", "sent file", "kept file") if word in text
        }

    async def after(days):
        database, now = SqliteDatabase(msglife_store), clock.now() + days * DAY
        async with database.running(lambda: None):
            await retention.remove_spent_blobs(Store(database, clock), now, ["bot"])
            await retention.remove_old(Store(database, clock), now)
        async with start_host(chat, handler=echo) as host:
            kept = stored()
            chat.redeliver(question)
            await chat.idle(host)
            return (
                kept,
                (await host.send(chat.address, "keyed", key="k")).duplicate,
                len(echo.turns),
            )

    question = await chat.say("room", "question")
    async with start_host(chat, handler=echo) as host:
        await chat.idle(host)
        await host.send(chat.address, Message("keyed", attachments=b"sent file"), key="k")
        chat.faults.inject(Fault.HANG_UP)
        await host.send(chat.address, Message("held", attachments=b"kept file"))

    assert await after(6) == ({"keyed", "question", "held", "kept file"}, True, 1)
    assert await after(8) == ({"held", "kept file"}, True, 1)
    assert await after(31) == ({"held", "kept file"}, False, 2)


async def test_where_the_write_ahead_log_is_refused_it_says_so_and_stops(tmp_path, monkeypatch):
    # SQLite's layer for file systems without locks has no shared memory, which the log needs.
    monkeypatch.setattr(apsw, "Connection", partial(apsw.Connection, vfs="unix-dotfile"))
    with pytest.raises(StoreError, match="keep it on a local disk"):
        await Host(tmp_path / "store.db").__aenter__()


def test_a_commit_is_noticed_that_came_while_a_fork_had_the_connection_closed(tmp_path):
    other = apsw.Connection(str(tmp_path / "bot.db"))
    other.execute("PRAGMA journal_mode = wal; CREATE TABLE notes (note)").fetchall()
    ours, versions = Connection(tmp_path / "bot.db"), []
    for _ in range(10):
        versions.append(ours.version())
        ours.close()
        other.execute("INSERT INTO notes VALUES (1)")
    assert len(set(versions)) == len(versions)
