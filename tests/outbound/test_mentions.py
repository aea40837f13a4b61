"""Notifying named people, and nobody else."""

import pytest

from msglife_core import InvalidMessage, Markdown, Message, Sender
from msglife_core.testing import FakeChat


@pytest.mark.parametrize(
    ("text", "mentions", "shown"),
    [
        ("Ready, @everyone", ["ada"], "@ada Ready, @everyone"),
        ("Ask @bo, then @ada.", [Sender("ada", "Ada")], "Ask @bo, then @ada."),
        ("Ask @adam", "ada", "@ada Ask @adam"),
        ("Twice", ["ada", "ada"], "@ada Twice"),
        (Markdown("**For @ada**"), ["ada"], "For @ada"),
        (Markdown("Run `@ada`"), ["ada"], "@ada Run @ada"),
        (Markdown("> quoted"), ["ada"], "@ada\nquoted"),
    ],
)
async def test_only_the_named_are_notified(start_host, chat, text, mentions, shown):
    async with start_host(chat) as host:
        await host.send(chat.address, Message(text, mentions=mentions))
    assert [(m.text, m.mentioned) for m in chat.messages()] == [(shown, {"ada"})]


async def test_a_long_text_notifies_each_person_once(start_host, clock):
    chat = FakeChat(clock, text_limit=50)
    async with start_host(chat) as host:
        await host.send(chat.address, Message("word " * 20 + "@bo @bo", mentions=["ada", "bo"]))
    assert [message.mentioned for message in chat.messages()] == [{"ada"}, set(), {"bo"}]


async def test_a_streamed_mention_is_a_new_message_since_an_edit_notifies_nobody(
    start_host, chat, clock
):
    async def words():
        yield "Nearly"
        await clock.until(chat.texts, within=5)
        yield " done"

    async with start_host(chat) as host:
        await host.send(chat.address, Message(words(), mentions=["ada"]))
        await chat.idle(host)
    assert [(m.text, m.earlier_texts) for m in chat.messages()] == [("@ada Nearly done", [])]


async def test_a_channel_without_mentions_writes_the_names(start_host, clock):
    chat = FakeChat(clock, without=["mention"])
    async with start_host(chat) as host:
        await host.send(chat.address, Message("Ready", mentions=[Sender("1", "Ada\nByron")]))
    assert [(m.text, m.pinged) for m in chat.messages()] == [("@Ada Byron Ready", False)]


@pytest.mark.parametrize("mentions", [[""], [None], 1.5, range(101)])
def test_bad_mentions_are_refused(mentions):
    with pytest.raises(InvalidMessage, match="mentions"):
        Message("Ready", mentions=mentions)
