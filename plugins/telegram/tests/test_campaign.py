"""Real processes under SIGKILL. `MSGLIFE_KILLS=50 pytest -s` gives the README's figures."""

import pytest

from msglife_core.testing import run_campaign
from msglife_telegram.simulator import TelegramSimulator


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("streamed", [False, True], ids=["plain", "streamed"])
async def test_every_message_is_answered_whenever_the_bot_is_killed(streamed):
    telegram = TelegramSimulator()
    report = await run_campaign(telegram, kills=2, seed=1, streamed=streamed)
    print(report)

    assert report.questions
    assert (report.lost, report.repeated, report.out_of_order, report.mixed_wordings) == (0,) * 4
