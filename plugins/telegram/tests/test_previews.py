"""Streamed answers in a group, which show as one message that is edited."""

import math

import pytest

from msglife_core import Markdown
from msglife_core.sdk import Operation
from msglife_core.testing import Fault

LONG = [f"word{number:04}" for number in range(1000)]


@pytest.fixture
async def chat(telegram):
    return await telegram.new_group()


@pytest.fixture
def stream(clock):
    async def stream(deltas, pause=2):
        for delta in deltas:
            yield delta
            await clock.sleep(pause)

    return stream


async def test_a_stream_grows_in_one_message(telegram, chat, to, start_host, clock, stream):
    async with start_host(telegram) as host:
        result = await clock.run(host.send(to, stream(["one", " two", " three"]), timeout=300))

    # The last preview was the whole text, so the final's edit was "not modified".
    [message] = telegram.chats.history(chat)
    assert (result.status, message.text) == ("sent", "one two three")
    assert message.earlier_texts


async def test_a_delta_inside_the_throttle_interval_is_not_lost(
    telegram, chat, to, start_host, clock
):
    async def deltas():
        yield "first"
        await clock.until(lambda: telegram.chats.texts(chat), within=0)
        yield " last"

    async with start_host(telegram) as host:
        await clock.run(host.send(to, deltas()))

    assert telegram.chats.texts(chat) == ["first last"]


async def test_a_rate_limit_silences_one_chat_and_then_the_final_arrives(
    telegram, chat, start_host, clock, stream, shows
):
    other = await telegram.new_conversation()
    words = [f"w{number} " for number in range(10)]
    telegram.faults.inject(Fault.RATE_LIMIT, operation=Operation.EDIT, skip=2, seconds=30)

    async def answer(turn):
        return stream(words) if turn.text == "stream" else "still here"

    def calls_to_chat():
        return [request for request in telegram.faults.requests if request[1] == chat]

    async with start_host(telegram, handler=answer):
        await telegram.say(chat, "stream")
        await clock.until(lambda: len(telegram.called("editMessageText")) == 3)
        limited_at, calls = clock.now(), calls_to_chat()
        await telegram.say(other, "hello")
        await clock.until(lambda: telegram.chats.texts(other), within=0)
        await clock.advance(limited_at + 25 - clock.now())
        assert calls_to_chat() == calls
        await clock.until(lambda: telegram.chats.texts(chat) == ["".join(words).strip()])


async def test_the_preview_stays_when_it_is_the_only_copy(telegram, chat, to, start_host, clock):
    async def deltas():
        yield "half"
        await clock.until(lambda: telegram.chats.texts(chat), within=0)
        telegram.faults.inject(Fault.PERMISSION, operation=Operation.EDIT, times=math.inf)
        telegram.faults.inject(Fault.PERMISSION, times=math.inf)
        yield " and the rest"

    async with start_host(telegram) as host:
        result = await clock.run(host.send(to, deltas()))
        await clock.advance(600)

    assert result.status in ("failed", "partial_failed")
    assert telegram.chats.texts(chat) == ["half"]


@pytest.mark.parametrize("way", ["send", "reply", "stream"])
async def test_9000_characters_arrive_whole(telegram, chat, to, start_host, clock, stream, way):
    text = " ".join(LONG)

    async def answer(turn):
        if way == "stream":
            return stream(text[start : start + 1500] for start in range(0, len(text), 1500))
        return text

    async with start_host(telegram, handler=answer) as host:
        await (host.send(to, text) if way == "send" else telegram.say(chat, "go"))
        await clock.until(lambda: " ".join(telegram.chats.texts(chat)).split() == LONG)
        await clock.advance(60)

    assert " ".join(telegram.chats.texts(chat)).split() == LONG


async def test_every_prefix_of_markdown_is_accepted(telegram, chat, to, start_host, clock, stream):
    source = "Set **max_age** to 1.5 (a<b & c)! See [docs](https://example.org/a_(b))"

    async with start_host(telegram) as host:
        await clock.run(host.send(to, Markdown(stream(source)), timeout=600), timeout=60)

    [message] = telegram.chats.history(chat)
    assert message.text == "Set max_age to 1.5 (a<b & c)! See docs"
    assert message.wire["entities"][-1]["url"] == "https://example.org/a_(b)"
    assert len(message.earlier_texts) > 40
    assert [refusal for refusal in telegram.refusals if "not modified" not in refusal] == []
