"""Previews as Slack's streams, and an agent's status."""

import pytest

from msglife_core import Markdown
from msglife_core.sdk import Operation
from msglife_core.sdk.simulator import Fault
from msglife_core.testing import crash

WORDS = [f"word{number} " for number in range(8)]
WHOLE = "".join(WORDS).strip()


@pytest.fixture
def write(clock):
    def write(deltas, pause=3, form=str):
        async def handler(turn):
            for delta in deltas:
                yield form(delta)
                await clock.sleep(pause)

        return handler

    return write


@pytest.fixture
def answer(slack, channel, bot, clock):
    """Let `handler` answer, and return the one message that is left, which no longer streams."""

    async def answer(handler, where=channel, **settings):
        async def noting_the_end(turn):
            async for delta in handler(turn):
                yield delta
            ended.append(turn)

        ended = []
        async with bot.serving(noting_the_end, **settings):
            await slack.say(where, "go")
            await clock.until(lambda: ended, within=3600, timeout=60)
            await clock.advance(90)
        [message] = slack.chats.from_bot(where)
        assert not (slack.methods.streams.is_open(message))
        assert not (slack.working_in)
        return message

    return answer


async def test_an_answer_is_appended_and_then_rewritten_whole(slack, answer, write):
    message = await answer(write(WORDS))
    assert (message.text.strip(), message.earlier_texts[:2]) == (WHOLE, ["word0", "word0 word1"])
    calls = [method for method in slack.calls if method.startswith("chat.")]
    assert calls == [
        "chat.startStream",
        *["chat.appendStream"] * 7,
        "chat.stopStream",
        "chat.update",
    ]


@pytest.mark.parametrize(
    "source",
    [
        "# Title\n\nSome **bold** and *slanted* snake_case, `a.b()` and [it](https://a.io/b).",
        "Steps:\n\n1. One\n2. Two\n\n- 5 * 3\n- ~~no~~\n\n> a b\n> cd\n\n```py\nx = 1\n```\nEnd",
    ],
    ids=["inline", "blocks"],
)
async def test_ordinary_markdown_streams_to_its_end(slack, answer, write, source):
    await answer(write([source[at : at + 2] for at in range(0, len(source), 2)], 2.5, Markdown))
    assert slack.calls.count("chat.update") == 1


async def test_a_stream_pings_nobody_and_shows_no_link(slack, answer, write):
    deltas = [
        "<!chan",
        "nel> <@U0PERSON02> @here ",
        "https://a.example/x ",
        "`<!here>` " * 40,
        "end",
    ]
    message = await answer(write(deltas, form=Markdown))
    [stream] = slack.methods.streams.by_message.values()
    assert "nel>" in stream.markdown
    assert not (message.pinged)
    assert "://" not in stream.markdown
    assert "a.example" not in stream.markdown


async def test_a_status_is_a_card_that_text_completes(slack, answer, clock):
    async def handler(turn):
        await turn.status("Searching")
        await clock.sleep(3)
        yield "Found"
        await clock.sleep(3)

    assert (await answer(handler)).text == "Found"
    [stream] = slack.methods.streams.by_message.values()
    assert (stream.markdown, stream.tasks) == ("Found", {"status": ("Searching", "complete")})


@pytest.mark.parametrize("trouble", ["expiry", "refused", "new code", "limited", "doubt", "table"])
async def test_edits_take_over_and_lose_no_word(slack, answer, write, trouble):
    deltas = list(WORDS)
    if trouble == "expiry":
        slack.methods.streams.lasts = 7
    elif trouble == "doubt":
        slack.faults.inject(Fault.POST_THEN_HANG_UP, operation=Operation.EDIT, skip=1)
    elif trouble == "table":
        deltas[:2] = ["word0 | word1\n", "--|--\n\n"]
    else:
        code = {"refused": "feature_disabled"}.get(trouble, "not_invented_yet")
        slack.fail("chat.startStream", code, retry_after=60 * (trouble == "limited"))
    await answer(write(deltas, form=Markdown))
    first, *_ = (m for m in slack.chats.history(next(iter(slack.workspace.channels))) if m.from_bot)
    words = [
        [w for w in text.split() if "word" in w] for text in (*first.earlier_texts, first.text)
    ]
    assert WHOLE.split()[:-1] in words
    assert all(shown == WHOLE.split()[: len(shown)] for shown in words)


async def test_a_start_whose_answer_is_lost_is_found_by_its_words(slack, answer, write):
    slack.faults.inject(Fault.POST_THEN_HANG_UP)
    assert (await answer(write(["A <b> & c. ", "More"]))).text == "A <b> & c. More"


async def test_a_stream_that_a_crash_left_open_is_taken_over(slack, channel, bot, clock, write):
    async with bot.serving(write(WORDS)) as host:
        await slack.say(channel, "go")
        await bot.sees(lambda: slack.working_in and "word2" in str(slack.chats.texts(channel)), 20)
        await crash(host)
    async with bot.serving(write(["Another answer"], pause=0.1)):
        await bot.sees(lambda: slack.chats.texts(channel) == ["Another answer"], within=60)
        await bot.sees(lambda: not slack.working_in, within=5)


@pytest.mark.parametrize("threaded", [False, True])
async def test_a_direct_message_streams_only_in_a_thread(slack, answer, write, threaded):
    message = await answer(write(WORDS), await slack.new_direct(), thread_direct_messages=threaded)
    assert bool(message.thread) == ("chat.startStream" in slack.calls) == threaded


async def test_an_app_that_is_no_agent_sets_no_status(slack, answer, write):
    slack.scopes.remove("assistant:write")
    await answer(write(WORDS), streams=False)
    assert not {"agents.sessions.setStatus", "chat.startStream"} & set(slack.calls)


async def test_the_stop_button_removes_a_status_that_a_crash_left(slack, channel, bot):
    async with bot.serving():
        asked = await slack.say(channel, "go")
        await bot.has_said(channel, "re: go")
        slack.working_in.add((channel, asked.id))
        await slack.press_stop(channel, asked.id)
        await bot.sees(lambda: not slack.working_in)


async def test_beyond_slacks_rate_of_streams_previews_are_edits(slack, bot, clock, write):
    channels = [await slack.new_conversation() for _ in range(22)]
    async with bot.serving(write(["one"], pause=30), catch_up=0):
        for channel in channels:
            await slack.say(channel, "go")
        await bot.sees(lambda: all(map(slack.chats.texts, channels)), within=20)
    assert slack.calls.count("chat.startStream") == 15
