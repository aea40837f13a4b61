import itertools

import pytest

from msglife_core.sdk import DUPLICATE_MARK
from msglife_core.testing import crash


@pytest.fixture
def options():
    return {"socket_mode": False}


@pytest.mark.parametrize("survives", [False, True], ids=["commit-lost", "commit-holds"])
async def test_a_streamed_answer_outlives_a_crash_at_any_commit(
    slack, start_host, bot, clock, survives
):
    async def stream(turn):
        for delta in ("The ", "whole ", "answer"):
            yield delta
            await clock.sleep(3)

    def shown():
        return [text.removesuffix(f"\n{DUPLICATE_MARK}") for text in slack.chats.texts(channel)]

    store, settings = start_host.store, {"catch_up": 0, "lands_within": 1, "reconcile_for": 1}
    for commit in itertools.count(1):
        channel = await slack.new_conversation()
        request = slack.webhook_for(await slack.say(channel, "ask"))
        async with bot.serving(stream, **settings) as host:
            await clock.settle()
            store.crash_at(commit, survives=survives)
            await host.handle_webhook("bot", request.body, request.headers)
            await clock.advance(20)
            was_cut = store.crashed
            await crash(host)
        store.heal()
        async with bot.serving(stream, **settings) as host:
            await host.handle_webhook("bot", request.body, request.headers)
            await clock.advance(30)
        assert shown().count("The whole answer") == 1, f"Cut at commit {commit}."
        if not was_cut:
            break
    assert commit > 5
