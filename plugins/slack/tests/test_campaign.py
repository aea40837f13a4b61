"""Real processes under SIGKILL. `MSGLIFE_KILLS=50 pytest -s` makes it long."""

import pytest

from msglife_core.testing import run_agent_campaign, run_campaign
from msglife_slack.simulator import SlackSimulator


@pytest.mark.timeout(1800)
@pytest.mark.parametrize(
    ("socket_mode", "streamed"), [(True, False), (False, True)], ids=["socket", "http-streamed"]
)
async def test_every_message_is_answered_whenever_the_bot_is_killed(socket_mode, streamed):
    slack = SlackSimulator(socket_mode=socket_mode)
    report = await run_campaign(
        slack,
        kills=2,
        seed=1,
        streamed=streamed,
        account={"lands_within": 0.5, "reconcile_for": 0.5},
    )
    streams = [stream.message for stream in slack.methods.streams.by_message.values()]
    print(report, f"{len(streams)} streams", sep="\n")

    assert report.questions
    assert bool(streams) == streamed
    assert not any(map(slack.methods.streams.is_open, streams))
    assert not report.findings, str(report)


@pytest.mark.timeout(1800)
async def test_a_refund_agent_does_nothing_twice_whenever_it_is_killed():
    account = {"lands_within": 0.5, "reconcile_for": 0.5}
    report = await run_agent_campaign(SlackSimulator(), kills=3, account=account)
    print(report)

    assert report.requests
    assert not report.findings, str(report)
