"""Real processes under SIGKILL. `MSGLIFE_KILLS=50 pytest -s` gives the README's figures."""

import os

import pytest

from msglife_core.testing import run_campaign
from msglife_zalo.simulator import ZaloSimulator

pytestmark = pytest.mark.timeout(1800)


async def test_by_webhook_kills_lose_nothing_and_every_copy_is_marked(free_tcp_port):
    zalo = ZaloSimulator(listen=f"127.0.0.1:{free_tcp_port}")
    report = await run_campaign(zalo, kills=2, seed=1)
    print(report)

    assert not report.findings, str(report)


@pytest.mark.skipif(
    "MSGLIFE_KILLS" not in os.environ, reason="Set MSGLIFE_KILLS: a loss takes 20 s to establish."
)
@pytest.mark.parametrize("repeats", [False, True], ids=["forgets", "repeats"])
async def test_by_polling_a_kill_can_lose_only_the_update_in_transit(repeats):
    report = await run_campaign(ZaloSimulator(repeats_updates=repeats), seed=1, patience=20)
    print(report)

    assert report.lost <= report.kills, str(report)
    assert (report.repeated, report.out_of_order, report.mixed_wordings) == (0, 0, 0), str(report)
