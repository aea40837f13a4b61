"""Real processes under SIGKILL. Set MSGLIFE_KILLS for a longer run."""

import pytest

from msglife_core.testing import run_campaign
from msglife_telegram.simulator import TelegramSimulator


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("streamed", [False, True], ids=["plain", "streamed"])
async def test_every_message_is_answered_whenever_the_bot_is_killed(streamed, tmp_path):
    report = await run_campaign(TelegramSimulator(), kills=2, streamed=streamed, folder=tmp_path)
    print(report)

    assert report.questions
    assert (report.lost, report.repeated, report.out_of_order, report.mixed_wordings) == (0,) * 4
    # A preview whose id never came back cannot be removed, but none may stay unreported.
    log = (tmp_path / "bot.log").read_text()
    assert report.stale_previews <= log.count("An unfinished preview may stand")
