from contextlib import asynccontextmanager

import pytest

from msglife_core.testing import wait_idle


@pytest.fixture
def listening(serve, clock):
    @asynccontextmanager
    async def listening():
        async with serve(serve={"events": ["reaction", "other"]}) as host:
            yield host
            await wait_idle(host, clock)

    return listening


async def test_those_of_downtime_are_heard_once_and_keep_the_cursors_place(
    listening, mac, chat, hears, bot, caplog
):
    caplog.set_level("INFO")
    async with listening():
        said = await mac.say(chat, "hello")
        await mac.leave_reaction(said, "👍")
        await hears("hello", "👍")
    await mac.leave_reaction(said, "👍", remove=True)
    async with listening():
        await mac.say(chat, "bye")
        await hears("hello", "👍", "👍", "bye")

    assert [turn.is_removal for turn in bot.turns] == [False, False, True, False]
    assert "resumes by date" not in caplog.text


async def test_one_by_sms_is_not_verified_and_one_without_an_emoji_is_another_update(
    listening, mac, chat, hears, bot
):
    async with listening():
        said = await mac.say(chat, "hello")
        mac.messages.tap_back(said, "👍", sender=chat).service = "SMS"
        mac.messages.tap_back(said, "", sender=chat)
        await hears("hello", "👍", "tapback")

    assert [(turn.kind, turn.sender.is_verified) for turn in bot.turns[1:]] == [
        ("reaction", False),
        ("other", True),
    ]


@pytest.mark.parametrize("with_itself", [False, True])
async def test_the_bots_own_is_not_heard(listening, mac, chat, hears, with_itself):
    chat = await mac.self_chat() if with_itself else chat
    async with listening() as host:
        said = await mac.say(chat, "hello")
        await hears("hello")
        (await host.react(f"bot:{chat}", said.id, "👍")).raise_for_status()
        await mac.say(chat, "bye")
        await hears("hello", "bye")


async def test_ones_own_does_not_hold_a_send_in_doubt(start_host, stock_mac, chat, clock):
    said = await stock_mac.say(chat, "hello")
    stock_mac.quirks.disposition = ("may_have_completed", False)
    async with start_host(stock_mac) as host:
        with stock_mac.answers.held():
            queued = await host.enqueue(f"bot:{chat}", "once")
            await clock.until(lambda: stock_mac.answers.waiting, within=0)
            stock_mac.messages.tap_back(said, "👍", sender=await stock_mac.self_chat())
        result = await clock.run(host.result(queued.id, wait=3600))

    assert (result.status, stock_mac.chats.texts(chat)) == ("sent", ["once"])
