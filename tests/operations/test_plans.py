"""No read of an operator's goes through history, on the store that the benchmark measures."""

import runpy
from pathlib import Path

import pytest

from msglife_core import Host
from msglife_core._store.sqlite import connection

BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/operating.py"))
ROWS = 60_000
# SQLite takes three instructions for each row of the cheapest scan.
MOST_INSTRUCTIONS = 2 * ROWS
# These count entries of an index, or give up when their time is over.
UNBOUNDED = {
    "history": {"outbox, count", "outbox, count of sent", "inbox, echoes"},
    "backlog": {
        *("status", "metrics", "outbox, sent"),
        *("outbox, count", "outbox, count of sent", "outbox, count of queued"),
    },
}


@pytest.mark.parametrize("shape", UNBOUNDED)
async def test_the_work_of_a_read_does_not_grow_with_the_store(msglife_store, monkeypatch, shape):
    def counting(tx, sql, parameters=()):
        tx._sqlite.set_progress_handler(lambda: bool(hundreds.append(sql)), 100)
        return execute(tx, sql, parameters)

    # As much smaller as the store is.
    monkeypatch.setattr("msglife_core._store.search.ROWS_PER_STEP", 200)
    monkeypatch.setattr("msglife_core._store.traffic._STRATA", ((200, 1), (ROWS, 512)))
    monkeypatch.setattr("msglife_core._store.traffic._READ_AFTER_A_SAMPLE", 200)
    monkeypatch.setattr("msglife_core._operations.paging._SECONDS_TO_FILL_A_PAGE", 60)
    accounts = {name: BENCHMARK["Instant"]() for name in ("bot", "quiet")}
    async with Host(msglife_store, accounts, worker=False) as host:
        await BENCHMARK["fill"](str(msglife_store), shape, ROWS)
        hundreds, execute, costly = [], connection._Transaction.execute, {}
        monkeypatch.setattr(connection._Transaction, "execute", counting)
        for name, read in BENCHMARK["reads"](host.operator, ROWS).items():
            hundreds.clear()
            await read()
            if len(hundreds) * 100 > MOST_INSTRUCTIONS:
                costly[name] = len(hundreds) * 100

    assert costly.keys() == UNBOUNDED[shape], costly
