import pytest

from msglife_core import RetryLater
from msglife_core.operations import Refused
from msglife_core.testing import Fault, crash, serving


@pytest.fixture
def fragile():
    async def handler(turn):
        if handler.is_broken:
            raise RuntimeError("no model")
        return f"re: {turn.text} ({len(turn.attachments)} files, attempt {turn.attempt})"

    handler.is_broken = True
    return handler


async def test_a_dead_album_runs_again_as_one_turn(
    start_host, beside, chat, clock, fragile, listed
):
    async with (
        start_host(chat) as bot,
        serving(bot, fragile, failure_notice="Sorry."),
        beside() as other,
    ):
        await chat.say_album("room", {"a.png": b"a", "b.png": b"b"}, "look")
        await clock.until(chat.texts)
        dead = await listed(other.operator.inbox, status="dead")
        fragile.is_broken = False
        await other.operator.inbox.retry(dead[-1].id)
        await chat.idle(bot)
        assert await listed(other.operator.inbox) == []

    assert [stored.reason for stored in dead] == ["RuntimeError: no model"] * 2
    assert chat.texts() == ["Sorry.", "re: look (2 files, attempt 4)"]


async def test_a_dropped_event_that_is_retried_skips_admission_alone(
    start_host, chat, echo, listed
):
    async with start_host(chat, handler=echo, allow_from=["ann"]) as bot:
        inbox = bot.operator.inbox
        await chat.say("room", "let me in", sender="bob")
        await chat.idle(bot)
        [dropped] = await listed(inbox, reason="not_allowed")
        await inbox.retry(dropped.id)
        await chat.say("room", "and again", sender="bob")
        await chat.idle(bot)
        with pytest.raises(Refused, match="is done"):
            await inbox.retry(dropped.id)

    assert chat.texts() == ["re: let me in"]


async def test_retrying_all_leaves_dropped_events_unless_their_reason_is_named(
    start_host, chat, echo
):
    async with start_host(chat, handler=echo, allow_from=["ann", "robot"]) as bot:
        await chat.say("room", "stranger", sender="bob")
        await chat.say("room", "beep", sender="robot", is_bot=True)
        await chat.idle(bot)
        assert (await bot.operator.inbox.retry_all()).changed == 0
        with pytest.raises(ValueError, match="reason"):
            await bot.operator.inbox.retry_all(status="dropped")
        await bot.operator.inbox.retry_all(reason="not_allowed", source="bot:room")
        await chat.idle(bot)

    assert chat.texts() == ["re: stranger"]


async def test_a_dismissed_dead_letter_no_longer_needs_an_operator(
    start_host, chat, clock, fragile
):
    async with start_host(chat, handler=fragile) as bot:
        await chat.say("room", "hi")
        await clock.until(chat.texts)
        [before] = await bot.operator.status()
        assert (await bot.operator.inbox.dismiss_all()).changed == 1
        [after] = await bot.operator.status()

    assert (before.dead, before.needs_operator, before.is_down) == (1, True, False)
    assert (after.dead, after.needs_operator) == (0, False)


async def test_the_list_has_all_that_got_no_answer_and_tells_why(start_host, chat, clock, listed):
    async def handler(turn):
        match turn.text:
            case "dead":
                raise RuntimeError("a bug")
            case "retrying":
                raise RetryLater(3600)
            case "waiting":
                await turn.ask("Sure?", ["Yes"], timeout=3600)
            case "running" | "interrupted":
                await clock.sleep(500)
            case "silent":
                return None
            case "sends":
                return await turn.send("Sent on the way.")
        return "Done."

    chat.faults.inject(Fault.PERMISSION, conversation="undelivered")
    chat.faults.inject(Fault.HANG_UP, conversation="in_doubt")
    chat.faults.inject(Fault.RATE_LIMIT, conversation="replying", seconds=3600)
    unanswered = [
        *("dead", "retrying", "waiting", "running", "interrupted", "silent"),
        *("undelivered", "in_doubt", "replying"),
    ]
    async with (
        start_host(chat, allow_from=["ann"]) as bot,
        serving(bot, handler, interrupt="/stop"),
    ):
        for text in (*unanswered, "returns", "sends"):
            await chat.say(text, text, sender="ann")
        await chat.say("running", "queued", sender="ann")
        await chat.say("room", "dropped", sender="bob")
        await chat.say("room", "an echo", is_own=True)
        await clock.advance(1)
        await chat.say("interrupted", "/stop", sender="ann")
        await clock.advance(400)

        inbox = bot.operator.inbox
        found = {stored.event.text: stored for stored in await listed(inbox)}
        assert list(found) == [*unanswered, "queued", "dropped"]
        for text, stored in found.items():
            assert stored.outcome == text
            assert await listed(inbox, outcome=text) == [stored]
            assert stored in await listed(inbox, status=stored.status, source="bot")
        answered = await listed(inbox, outcome="answered")
        assert [stored.event.text for stored in answered] == ["returns", "sends", "/stop"]
        assert [s.event.text for s in await listed(inbox, reason="echo")] == ["an echo"]

        reply = await bot.operator.outbox.show(found["undelivered"].reply)
        assert (reply.text, found["undelivered"].reason) == ("Done.", str(reply.failure))
        await bot.operator.outbox.retry(reply.id)
        await clock.until(lambda: chat.texts("undelivered"), within=60)
        await clock.advance(1)
        assert (await inbox.show(found["undelivered"].id)).outcome == "answered"
        await crash(bot)
