"""Streamed answers in a private chat, which show as Telegram's own drafts."""

import pytest

from msglife_core.testing import crash


@pytest.fixture
def essay(clock):
    async def essay(turn):
        for delta in ("one", " two", " three"):
            yield delta
            await clock.sleep(10)

    return essay


async def test_a_crash_leaves_no_preview(telegram, chat, start_host, clock, essay, shows):
    async with start_host(telegram, handler=essay) as host:
        await telegram.say(chat, "go")
        await clock.until(lambda: telegram.draft_in(chat) == "one two", within=20)
        await crash(host)
    async with start_host(telegram, handler=essay):
        await shows(chat, "one two three")
    assert (len(telegram.chats.history(chat)), telegram.draft_in(chat)) == (2, None)
    assert len({params["draft_id"] for params in telegram.called("sendMessageDraft")}) == 1


async def test_the_stop_button_stops_its_own_topic(telegram, chat, start_host, clock, essay):
    stopped, kept = await telegram.new_thread(chat), await telegram.new_thread(chat)
    async with start_host(telegram, handler=essay, allow_from=[chat]):
        for topic in (stopped, kept):
            await telegram.say(chat, "go", thread=topic)
            await clock.until(lambda topic=topic: telegram.draft_in(chat, topic), within=5)
        await telegram.press_stop(chat, stopped)
        await clock.until(lambda: not telegram.updates.pending, within=0)
        await clock.advance(60)
    assert [(m.text, m.thread) for m in telegram.chats.from_bot(chat)] == [("one two three", kept)]


@pytest.mark.parametrize("why", ["an older server", "the setting"])
async def test_without_drafts_a_message_is_edited(telegram, chat, start_host, clock, essay, why):
    telegram.refuse_next("sendMessageDraft", 404, "Not Found: method not found")
    async with start_host(telegram, handler=essay, drafts=why != "the setting"):
        await telegram.say(chat, "go")
        await clock.until(lambda: telegram.chats.texts(chat) == ["one two three"], within=60)
    assert telegram.chats.from_bot(chat)[0].earlier_texts == ["one", "one two"]
    assert len(telegram.called("sendMessageDraft")) == (why != "the setting")
