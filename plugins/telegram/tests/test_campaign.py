"""Real processes under SIGKILL. Set MSGLIFE_KILLS for a longer run."""

import os

import pytest

from msglife_core.testing import run_agent_campaign, run_broadcast_campaign, run_campaign
from msglife_telegram.simulator import TelegramSimulator


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("streamed", [False, True], ids=["plain", "streamed"])
async def test_every_message_is_answered_whenever_the_bot_is_killed(streamed):
    telegram = TelegramSimulator()
    report = await run_campaign(telegram, kills=2, streamed=streamed)
    drafts = len(telegram.called("sendMessageDraft"))
    print(report, f"{drafts} drafts", sep="\n")

    assert report.questions
    assert bool(drafts) == streamed
    assert (report.lost, report.repeated, report.out_of_order, report.mixed_wordings) == (0,) * 4
    assert not report.stale_previews


@pytest.mark.timeout(1800)
async def test_a_refund_agent_does_nothing_twice_whenever_it_is_killed():
    report = await run_agent_campaign(TelegramSimulator(), kills=3)
    print(report)

    assert report.requests
    assert not report.findings, str(report)


@pytest.mark.timeout(1800)
async def test_a_broadcast_reaches_everybody_whenever_the_bot_is_killed():
    report = await run_broadcast_campaign(TelegramSimulator(), kills=2, recipients=500)
    print(report)

    assert report.gone == report.blocked == 10
    assert not report.findings, str(report)


# It stores no plan for request 1, ignores `repeat`, and restarts the process in its first refund.
BROKEN_STEPS = """
import os, sys
from msglife_core import Turn

step = Turn.step

async def broken(turn, name, function, *args, repeat=True):
    async def then_restart():
        result = await function(*args)
        if not os.path.exists("cut"):
            os.mkdir("cut")
            os.execv(sys.executable, sys.orig_argv)
        return result

    if name == "plan" and turn.text.endswith(" 1"):
        return await function(*args)
    return await step(turn, name, then_restart if name == "refund" else lambda: function(*args))

Turn.step = broken
"""


async def test_steps_that_do_not_hold_are_found_out(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(BROKEN_STEPS)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.delenv("MSGLIFE_KILLS", raising=False)

    report = await run_agent_campaign(TelegramSimulator(), kills=1, faults={}, patience=15)

    assert all([report.repeated_steps, report.refunded_twice, report.asked_twice, report.lost])
