"""Real processes under SIGKILL. `MSGLIFE_KILLS=50 pytest -s` runs a long campaign."""

import pytest

from msglife_core.testing import run_campaign
from msglife_whatsapp.simulator import WhatsAppSimulator

pytestmark = pytest.mark.timeout(1800)


async def test_kills_lose_no_answer_and_repeat_none_unmarked():
    report = await run_campaign(WhatsAppSimulator(status_wait=0.5), kills=2, seed=1)
    print(report)

    assert not report.findings, str(report)
