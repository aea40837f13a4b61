"""Answers by reply token, and when a push may take its place."""

import math

import pytest

from msglife_core.sdk import DUPLICATE_MARK
from msglife_core.testing import Fault, crash


@pytest.fixture
def start_frugal(line, start_host, bot):
    def start(handler=bot.answer, **settings):
        return start_host(line, [bot], handler=handler, prefer_reply_tokens=True, **settings)

    return start


@pytest.fixture
def shown(line, chat):
    return lambda: line.chats.texts(chat)


async def test_by_default_an_answer_in_doubt_arrives_exactly_once(
    line, chat, start_host, clock, bot, tell, sends, shown
):
    line.faults.inject(Fault.STALL)
    async with start_host(line, handler=bot.answer) as host:
        question = await tell(host, chat, "hi")
        await clock.until(sends)
        await crash(host)
    clock.jump(3600)
    async with start_host(line):
        await clock.until(shown)

    assert sends() == ["push", "push"]
    assert [(m.text, m.reply_to) for m in line.chats.from_bot(chat)] == [("re: hi", question.id)]


async def test_the_first_part_is_free_and_the_rest_are_pushed(
    line, chat, start_frugal, clock, tell, sends, shown
):
    async def answer(turn):
        return ["one", "two", "three"]

    async with start_frugal(answer) as host:
        await tell(host, chat, "count")
        await clock.until(lambda: len(shown()) == 3)

    assert shown() == ["one", "two", "three"]
    assert (sends(), line.quota_used) == (["reply", "push", "push"], 2)


async def test_a_slow_answer_does_not_try_its_token(chat, start_frugal, clock, tell, sends, shown):
    async def answer(turn):
        await clock.sleep(50)
        return "at last"

    async with start_frugal(answer) as host:
        await tell(host, chat, "think")
        await clock.until(shown)

    assert sends() == ["push"]


async def test_a_token_refused_at_its_first_attempt_gives_way_to_a_keyed_push(
    line, chat, start_frugal, clock, deliver, sends, shown, bot
):
    question = await line.say(chat, "hi")
    line.reply_tokens[question.wire["replyToken"]].expires_at = 0
    line.faults.inject(Fault.POST_THEN_HANG_UP, skip=1)
    async with start_frugal() as host:
        await deliver(host, line.webhook_for(question))
        await clock.until(lambda: len(sends()) == 3)

    assert sends() == ["reply", "push", "push"]
    assert (shown(), bot.undelivered) == (["re: hi"], [])


async def test_a_reply_that_never_arrived_is_repeated_with_its_token(
    line, chat, start_frugal, clock, tell, sends, shown
):
    line.faults.inject(Fault.HANG_UP)
    async with start_frugal() as host:
        await tell(host, chat, "hi")
        await clock.until(shown)

    assert sends() == ["reply", "reply"]


@pytest.mark.parametrize("fault", [Fault.POST_THEN_HANG_UP, Fault.POST_THEN_ERROR])
async def test_a_reply_in_doubt_is_held_and_never_pushed(
    line, chat, start_frugal, clock, tell, sends, shown, bot, fault
):
    line.faults.inject(fault)
    async with start_frugal() as host:
        await tell(host, chat, "hi")
        await clock.until(lambda: bot.undelivered)
        await clock.advance(3600)

    assert (shown(), sends()) == (["re: hi"], ["reply", "reply"])
    assert bot.undelivered[0].status == "unknown_after_send"
    assert "used it, or it expired" in bot.undelivered[0].failure.detail


@pytest.mark.parametrize("fault", [Fault.STALL, Fault.POST_THEN_STALL])
async def test_a_reply_cut_by_a_crash_is_not_pushed_after_its_token_expires(
    line, chat, start_frugal, clock, tell, sends, shown, bot, fault
):
    line.faults.inject(fault)
    async with start_frugal() as host:
        await tell(host, chat, "hi")
        await clock.until(lambda: line.faults.requests and sends())
        await crash(host)
    clock.jump(120)
    async with start_frugal():
        await clock.until(lambda: bot.undelivered)

    assert "push" not in sends()
    assert len(shown()) == fault.posts_first


async def test_resend_pushes_a_marked_copy_of_a_reply_in_doubt(
    line, chat, start_frugal, clock, tell, sends, shown
):
    line.faults.inject(Fault.POST_THEN_HANG_UP)
    async with start_frugal(on_unknown="resend") as host:
        await tell(host, chat, "hi")
        await clock.until(lambda: len(shown()) == 2)

    assert shown() == ["re: hi", f"re: hi\n{DUPLICATE_MARK}"]
    assert sends() == ["reply", "reply", "push"]


async def test_a_token_that_expires_during_refusals_gives_way_to_a_push(
    line, chat, start_frugal, clock, tell, sends, shown
):
    line.faults.inject(Fault.RATE_LIMIT, times=math.inf)
    async with start_frugal() as host:
        await tell(host, chat, "hi")
        await clock.until(sends)
        await clock.advance(90)
        line.faults.clear()
        await clock.until(shown)

    assert (sends()[0], sends()[-1], shown()) == ("reply", "push", ["re: hi"])


@pytest.mark.parametrize(("delay", "way"), [(300, "reply"), (1300, "push")])
async def test_a_redelivered_token_is_used_unless_its_event_is_old(
    line, chat, start_frugal, clock, deliver, sends, shown, delay, way
):
    question = await line.say(chat, "hi")
    clock.jump(delay)
    async with start_frugal() as host:
        await deliver(host, line.redelivery_of(question))
        await clock.until(shown)

    assert sends() == [way]


async def test_without_quota_the_bot_still_answers(
    line, chat, start_host, clock, bot, tell, sends, shown
):
    line.quota = 0
    async with start_host(line, handler=bot.answer) as host:
        await tell(host, chat, "one")
        await clock.until(shown, within=0)
        await host.enqueue(f"bot:{await line.new_conversation()}", "waits for quota")
        await clock.until(lambda: len(sends()) == 3, within=0)
        await tell(host, chat, "two")
        await clock.until(lambda: len(shown()) == 2, within=0)

    assert shown() == ["re: one", "re: two"]
    assert sends() == ["push", "reply", "push", "reply"]


async def test_a_push_in_doubt_never_becomes_a_reply(
    line, chat, start_host, clock, bot, tell, sends, shown
):
    line.quota = 0
    line.faults.inject(Fault.HANG_UP)
    async with start_host(line, handler=bot.answer) as host:
        await tell(host, chat, "hi")
        await clock.until(lambda: len(sends()) == 2)
        await clock.settle()
        line.quota = 1
        await clock.until(shown)

    assert sends() == ["push"] * 3
