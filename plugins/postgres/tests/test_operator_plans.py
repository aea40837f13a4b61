"""No read of an operator's goes through history, on the store that the benchmark measures."""

import runpy
from pathlib import Path

import pytest
from test_plans import msglife_store, plans_in, scans_in, server_url  # noqa: F401

from msglife_core import Host

BENCHMARK = Path(__file__).parent / "../../../benchmarks/operating.py"
ROWS = 15_000


@pytest.mark.skipif(not BENCHMARK.exists(), reason="The benchmark is only in msglife's checkout.")
async def test_no_read_scans_a_table(msglife_store, cluster, sql, monkeypatch):  # noqa: F811
    # As much smaller as the store is. A step in the busy chat may read ten times as many rows.
    monkeypatch.setattr("msglife_core._store.search.ROWS_PER_STEP", 100)
    monkeypatch.setattr("msglife_core._store.traffic._STRATA", ((200, 1), (ROWS, 512)))
    monkeypatch.setattr("msglife_core._store.traffic._READ_AFTER_A_SAMPLE", 200)
    monkeypatch.setattr("msglife_core._store.traffic._LATEST_TURNS", 200)
    benchmark, scans = runpy.run_path(str(BENCHMARK)), {}
    accounts = {name: benchmark["Instant"]() for name in ("bot", "quiet")}
    async with Host(msglife_store, accounts, worker=False) as host:
        await benchmark["fill"](str(msglife_store), "history", ROWS)
        sql("ANALYZE msglife_intents, msglife_inbox, msglife_turns, msglife_steps")
        for name, read in benchmark["reads"](host.operator, ROWS).items():
            start = cluster.log.stat().st_size
            await read()
            plans = plans_in(cluster.log.read_bytes()[start:].decode())
            assert plans
            if found := [scan for plan in plans for scan in scans_in(plan["Plan"])]:
                scans[name] = found

    # These count the entries of an index.
    assert scans.keys() == {"outbox, count", "outbox, count of sent"}, scans
