"""Files that disappear under a running host."""

import os
import shutil

import anyio
import apsw
import pytest

from msglife_core import Host, StoreError
from msglife_core.testing import FakeChat, crash


def replace(store):
    shutil.copy(store, store.with_name("copy"))
    store.with_name("copy").replace(store)


@pytest.mark.parametrize(
    "mishap",
    [
        lambda store: shutil.rmtree(store.parent),
        lambda store: store.unlink(),
        lambda store: store.with_name(f"{store.name}-wal").unlink(),
        replace,
        lambda store: os.truncate(store, 0),
    ],
    ids=["folder", "file", "log", "replaced", "emptied"],
)
async def test_a_store_that_is_gone_accepts_nothing(start_host, chat, msglife_store, mishap):
    async with start_host(chat) as host:
        await host.send(chat.address, "before")
        mishap(msglife_store)
        with pytest.raises(StoreError, match="was deleted or replaced"):
            await host.enqueue(chat.address, "after")
        await crash(host)
    assert chat.texts() == ["before"]


def checkpoint(store, before=""):
    other = apsw.Connection(str(store))
    other.set_busy_timeout(5000)
    other.execute(f"{before}; PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
    other.close()


@pytest.mark.parametrize(("command", "made_by"), [("mv", "backup"), ("cp", "backup"), ("cp", "cp")])
async def test_a_backup_that_is_put_under_a_running_host_stays_sound(
    chat, msglife_store, command, made_by
):
    backup, accounts = msglife_store.with_name("backup"), {"bot": chat.account()}
    async with Host(msglife_store, accounts, worker=False) as host:
        await host.enqueue(chat.address, "first")
        if made_by == "backup":
            await host.operator.backup(backup)
        else:
            checkpoint(msglife_store)
            await anyio.run_process(["cp", msglife_store, backup])
        for number in range(200):
            await host.enqueue(chat.address, "x" * 500)
            if number == 100:
                checkpoint(msglife_store)
        await anyio.run_process([command, backup, msglife_store])
        with pytest.raises(StoreError, match="was deleted or replaced"):
            await host.enqueue(chat.address, "after")
    async with Host(msglife_store, accounts, worker=False) as host:
        assert await host.operator.outbox.count() == 1
    assert apsw.Connection(str(msglife_store)).execute("PRAGMA integrity_check").get == "ok"


@pytest.mark.parametrize("shrink", ["VACUUM", "PRAGMA incremental_vacuum"])
async def test_a_store_that_shrinks_by_a_vacuum_goes_on(chat, msglife_store, shrink):
    async with Host(msglife_store, {"bot": chat.account()}, worker=False) as host:
        checkpoint(msglife_store, "PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
        for _ in range(2):
            checkpoint(msglife_store, "CREATE TABLE filler AS SELECT zeroblob(1000000)")
            await host.enqueue(chat.address, "large")
            checkpoint(msglife_store, f"DROP TABLE filler; {shrink}")
            await host.enqueue(chat.address, "small")
        assert await host.operator.outbox.count() == 4


async def test_removed_locks_give_no_second_owner(start_host, chat, clock, echo, msglife_store):
    # Any host may run a turn, but only an owner calls its platform.
    elsewhere, rooms = FakeChat(clock), [f"room{number}" for number in range(10)]
    async with start_host(chat, handler=echo) as host:
        await chat.idle(host)
        shutil.rmtree(msglife_store.with_name(f"{msglife_store.name}.locks"))
        async with start_host(elsewhere, handler=echo):
            for room in rooms:
                await chat.say(room, "hi")
            await clock.until(lambda: all(map(chat.texts, rooms)), within=0)
            await chat.idle(host)
    assert [chat.texts(room) for room in rooms] == [["re: hi"]] * 10
    assert not any(map(elsewhere.texts, rooms))


async def test_status_still_counts_while_the_store_cannot_be_written(chat, msglife_store):
    async with Host(msglife_store, {"bot": chat.account()}, worker=False) as host:
        await host.enqueue(chat.address, "waiting")
        other = apsw.Connection(str(msglife_store))
        other.set_busy_timeout(5000)
        other.execute("BEGIN IMMEDIATE")
        [status] = await host.operator.status(patience=0)
        other.execute("COMMIT")
    assert (status.queued, status.is_down) == (1, True)
    assert "locked by another process" in status.findings[0].text
