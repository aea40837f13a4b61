"""Real processes under SIGKILL. `MSGLIFE_KILLS=50 pytest -s` gives the README's figures."""

import pytest

from msglife_core.testing import run_campaign
from msglife_line.simulator import LineSimulator

pytestmark = pytest.mark.timeout(1800)


async def test_kills_leave_every_pushed_answer_there_exactly_once():
    report = await run_campaign(LineSimulator(), kills=2, seed=1)
    print(report)

    assert not report.findings, str(report)
    assert (report.marked, report.held) == (0, 0)


async def test_kills_never_repeat_an_answer_by_reply_token():
    line = LineSimulator(prefer_reply_tokens=True)
    report = await run_campaign(line, kills=2, seed=1)
    print(report)

    assert not report.findings, str(report)
    assert "reply" in {request.endpoint for request in line.requests}
