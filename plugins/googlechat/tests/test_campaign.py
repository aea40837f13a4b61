"""A real process under SIGKILL. `MSGLIFE_KILLS=50 pytest -s` makes it a long campaign."""

import pytest

from msglife_core.testing import run_campaign
from msglife_googlechat.simulator import GoogleChatSimulator

pytestmark = pytest.mark.timeout(1800)


async def test_kills_leave_every_answer_there_exactly_once():
    report = await run_campaign(GoogleChatSimulator(), kills=2, seed=1)
    print(report)

    assert not report.findings, str(report)
    assert (report.marked, report.held) == (0, 0)
