import threading

import anyio
import apsw
import pytest

from msglife_core._store.sqlite.database import SqliteDatabase
from msglife_core._store.work import Stage, batched


@batched(Stage.STATE)
def runs_on_the_loop(tx, items):
    return [threading.current_thread() is threading.main_thread()] * len(items)


@pytest.mark.parametrize(
    ("recent_commits", "rows", "expected"),
    [
        ([], 1, False),
        ([0.002] * 20, 1, False),
        ([0.002] * 20, 300, True),
        ([0.005] * 20, 300, False),
        ([0.0002] * 20, 1, True),
        ([0.0002] * 20 + [0.1], 1, False),
    ],
)
async def test_only_a_fast_disk_is_waited_for_on_the_loop(
    msglife_store, recent_commits, rows, expected
):
    database = SqliteDatabase(msglife_store)
    async with database.running(lambda: None):
        for seconds in recent_commits:
            database._writer.on_commit(seconds, rows)
        assert await database.write(runs_on_the_loop(None)) == expected


async def test_another_process_is_never_waited_for_on_the_loop(msglife_store):
    database = SqliteDatabase(msglife_store)
    async with database.running(lambda: None):
        for _ in range(20):
            database._writer.on_commit(0, 1)
        other = apsw.Connection(str(msglife_store))
        other.execute("BEGIN IMMEDIATE")
        commit = database.write(runs_on_the_loop(None))
        await anyio.wait_all_tasks_blocked()
        other.execute("COMMIT")
        assert await commit is False
