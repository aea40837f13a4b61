import pytest

from msglife_core.testing import run_campaign
from msglife_imessage.simulator import IMessageSimulator


@pytest.mark.timeout(900)
@pytest.mark.parametrize("bridge", [False, True], ids=["stock", "bridge"])
async def test_kills_lose_nothing_and_repeat_nothing(bridge):
    mac = IMessageSimulator(bridge=bridge, lands_within=0.3)
    report = await run_campaign(mac, kills=2, seed=1, chats=5)
    print(report)
    assert (report.findings, report.marked) == ((), 0)
