from datetime import UTC, datetime

import pytest

from msglife_core import AddressError, RetryLater
from msglife_core.operations import Refused
from msglife_core.testing import Fault, crash, serving


def now(clock):
    return datetime.fromtimestamp(clock.now(), UTC)


def said(trace):
    return [entry.text for entry in trace.entries if entry.kind in ("event", "message")]


async def test_a_reply_that_failed_is_told_from_the_event_to_the_refusal(start_host, chat, clock):
    async def handler(turn):
        await turn.step("look_up", lambda: {"shipped": True})
        await clock.sleep(1)
        if turn.attempt == 1:
            raise TimeoutError("no model")
        if turn.attempt == 2:
            raise RetryLater(5)
        return "It has shipped."

    chat.faults.inject(Fault.PERMISSION, conversation="room")
    async with start_host(chat, handler=handler) as bot:
        await chat.say("room", "Where is order 7?")
        await chat.say("elsewhere", "Hello")
        await clock.advance(60)
        trace = await bot.operator.trace("bot:room")
        [failed] = (await bot.operator.outbox.page(status="failed")).items
        await bot.operator.outbox.retry(failed.id)
        await chat.idle(bot)
        mended = await bot.operator.trace("bot:room")

    event, step, first, second, reply, attempt, turn = trace.entries
    assert (event.kind, event.text) == ("event", "Where is order 7?")
    assert (step.summary, step.text) == ("Step look_up finished", '{"shipped":true}')
    assert (first.summary, first.text) == ("Run 1 failed", "TimeoutError: no model")
    assert (second.state, second.is_trouble) == ("put_off", False)
    assert (turn.state, turn.message, turn.text) == ("undelivered", failed.id, str(failed.failure))
    assert (reply.kind, reply.text, reply.state) == ("reply", "It has shipped.", "failed")
    assert (attempt.text, attempt.is_trouble) == (f"not posted: {failed.failure}", True)
    assert {entry.turn for entry in trace.entries} == {failed.turn}
    assert (trace.older, trace.newer) == (None, None)

    assert [entry.id for entry in mended.entries[:6]] == [entry.id for entry in trace.entries[:6]]
    assert (mended.entries[-1].id, mended.entries[-1].state) == (turn.id, "answered")
    assert [entry.text for entry in mended.entries[6:-1]] == [
        "retried by an operator",
        f"sent as {chat.messages('room')[-1].id}",
    ]


async def test_a_question_in_another_chat_and_its_answer_belong_to_the_turn(
    start_host, chat, clock
):
    async def handler(turn):
        return await turn.ask(
            "Refund?", ["Yes", "No"], to="bot:finance", who=["boss"], suspend=True
        )

    async with start_host(chat, handler=handler) as bot:
        await chat.say("room", "Refund me")
        await clock.until(lambda: chat.texts("finance"), within=60)
        await chat.idle(bot)
        waiting = await bot.operator.trace("bot:room")
        await clock.advance(60)
        await chat.click(chat.messages("finance")[0], "No", sender="boss")
        await clock.until(lambda: chat.texts("room"), within=60)
        await chat.idle(bot)
        here, there = [await bot.operator.trace(f"bot:{room}") for room in ("room", "finance")]

    assert {e.kind: e.state for e in waiting.entries if e.kind in ("question", "turn")} == {
        "question": "open",
        "turn": "waiting",
    }
    assert [(e.address, e.text) for e in here.entries if e.kind in ("question", "answer")] == [
        ("bot:finance", "Refund? [Yes / No]"),
        ("bot:finance", "No"),
    ]
    assert waiting.entries[-1].kind == "turn"
    assert here == there
    assert [e.summary for e in here.entries if e.kind == "reply"] == [
        "Message 2 (an edit) was accepted",
        "Message 3 was accepted",
    ]


async def test_a_crash_shows_as_a_run_that_was_cut(start_host, chat, clock):
    async def handler(turn):
        if turn.attempt == 1:
            await turn.step("charge", clock.sleep, 3600, repeat=False)
        return "Back."

    async with start_host(chat) as bot, serving(bot, handler):
        await chat.say("room", "hi")
        await clock.advance(1)
        await crash(bot)
    async with start_host(chat, handler=handler) as bot:
        await clock.until(chat.texts, within=60)
        trace = await bot.operator.trace()

    assert [entry.summary for entry in trace.entries if entry.kind in ("step", "run")] == [
        "Step charge began, and has not finished",
        "Run 1 was cut by a crash",
    ]


async def test_a_turn_that_keeps_putting_itself_off_stores_a_bounded_story(start_host, chat, clock):
    async def handler(turn):
        if turn.attempt <= 60:
            raise RetryLater(1)
        return "At last."

    async with start_host(chat, handler=handler) as bot:
        await chat.say("room", "hi")
        await clock.until(chat.texts, within=600)
        trace = await bot.operator.trace()

    runs = [entry.summary for entry in trace.entries if entry.kind == "run"]
    assert runs == [f"Run {number} was put off" for number in (*range(1, 50), 60)]


async def test_a_drop_has_its_reason(start_host, chat, echo):
    async with start_host(chat, handler=echo, allow_from=["ann"]) as bot:
        await chat.say("room", "let me in", sender="bob")
        await chat.idle(bot)
        [drop] = (await bot.operator.trace("bot")).entries

    assert (drop.kind, drop.state, drop.text) == ("drop", "not_allowed", "let me in")


async def test_a_time_or_a_key_finds_the_stretch_and_cursors_give_the_rest(
    start_host, chat, clock, echo
):
    times, texts = [], []
    async with start_host(chat, handler=echo, allow_from=["ann"]) as bot:
        for number in range(12):
            times.append(now(clock))
            texts.append(f"text {number}")
            if number % 3:
                await bot.send("bot:room", texts[-1], key=f"key-{number}")
            else:
                await chat.say("room", texts[-1], sender="ann")
            await bot.send("bot:other", "noise")
            await chat.idle(bot)
            await clock.advance(60)

        trace = bot.operator.trace
        assert said(await trace("bot:room", limit=2)) == texts[10:]
        assert said(await trace("bot:room", around=times[5], limit=2)) == texts[4:6]
        assert said(await trace(key="key-5", limit=2)) == texts[4:6]
        assert said(await trace(around=times[5], limit=3)) == ["noise", texts[5], "noise"]
        assert said(await trace("bot:room", around=10**6, limit=2)) == texts[:1]

        first = last = await trace("bot:room", around=times[7], limit=3)
        seen = said(first)
        while first.older:
            first = await trace("bot:room", cursor=first.older, limit=3)
            seen[:0] = said(first)
        while last.newer:
            last = await trace("bot:room", cursor=last.newer, limit=3)
            seen += said(last)
        assert list(dict.fromkeys(seen)) == texts


async def test_a_purge_takes_the_errors_of_runs_along(start_host, chat, clock):
    async def handler(turn):
        if turn.attempt == 1:
            raise ValueError("a secret")

    async with start_host(chat, handler=handler) as bot:
        await chat.say("room", "hi")
        await clock.advance(60)
        before = await bot.operator.trace()
        await bot.operator.outbox.purge()
        after = await bot.operator.trace()

    assert "a secret" in repr(before)
    assert "a secret" not in repr(after)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"address": "bot:"}, AddressError, "names no conversation"),
        ({"address": "bto:room"}, AddressError, "bto"),
        ({"key": "none\0\ud800"}, Refused, "no message with the key"),
        ({"cursor": "older-1"}, ValueError, "cursor"),
        ({"cursor": f"older-{'9' * 30}-1"}, ValueError, "cursor"),
        ({"limit": 0}, ValueError, "limit"),
        ({"around": datetime.fromisoformat("2027-01-02")}, ValueError, "time zone"),
        ({"around": float("nan")}, ValueError, "seconds"),
    ],
)
async def test_bad_input_names_its_cause(beside, arguments, error, words):
    async with beside() as host:
        assert (await host.operator.trace()).entries == ()
        with pytest.raises(error, match=words):
            await host.operator.trace(**arguments)
