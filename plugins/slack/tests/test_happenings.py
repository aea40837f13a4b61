"""Slash commands, reactions and membership."""

import pytest

from msglife_core import Message
from msglife_slack.reactions import emoji_of

ALL = {"events": ["reaction", "deleted", "membership", "other"]}
PERSON = "U0PERSON01"


async def test_stop_in_a_channel_interrupts_the_turn_in_its_thread(slack, channel, bot, clock):
    async def slow(turn):
        bot.turns.append(turn)
        await clock.sleep(60 * (turn.text != "/stop"))
        return f"after {turn.text}"

    async with bot.serving(slow, serve={"interrupt": "/stop"}):
        await slack.say(channel, "essay")
        await bot.sees(lambda: bot.turns)
        await slack.use_command(channel, "stop")
        await bot.has_said(channel, "after /stop")
        await clock.advance(120)
    assert [(m.text, m.only_for) for m in slack.chats.from_bot(channel)] == [
        ("after /stop", PERSON)
    ]


@pytest.mark.parametrize("where", ["own DM", "another DM", "a channel without the bot", "file"])
async def test_a_reply_that_cannot_be_ephemeral_goes_to_the_dm(slack, channel, bot, where):
    async def answer(turn):
        return Message("Yours", attachments=[b"data"] if where == "file" else [])

    direct = await slack.new_direct()
    place = {"own DM": direct, "another DM": "D0STRANGERS"}.get(where, channel)
    slack.workspace.channels[channel].is_member = where == "file"
    async with bot.serving(answer):
        await slack.use_command(place, "balance")
        await bot.has_said(direct, "Yours", within=5)
    assert not (slack.chats.texts(channel))
    assert not (slack.chats.from_bot(direct)[0].only_for)


async def test_a_click_on_a_private_reply_is_answered_privately(slack, channel, bot):
    async def answer(turn):
        return Message(turn.text, buttons=["More"])

    async with bot.serving(answer):
        await slack.use_command(channel, "balance")
        await bot.has_said(channel, "/balance")
        await slack.click(slack.chats.from_bot(channel)[0], "More")
        await bot.has_said(channel, "/balance", "More")
    assert {message.only_for for message in slack.chats.from_bot(channel)} == {PERSON}


async def test_a_reaction_to_an_answer_is_in_its_thread(slack, channel, bot):
    slack.events.echoes = False
    async with bot.serving(serve=ALL):
        asked = await slack.say(channel, "hello")
        await bot.has_said(channel, "re: hello")
        await slack.leave_reaction(slack.chats.from_bot(channel)[0], "party-parrot")
        await bot.has_said(channel, "re: hello", "re: :party-parrot:")
    assert {message.thread for message in slack.chats.from_bot(channel)} == {asked.id}


async def test_no_credential_is_kept_at_any_depth(slack, channel, bot):
    view = {"type": "view_submission", "user": {"id": PERSON}, "token": "t0ken"}
    async with bot.serving(serve=ALL):
        await slack.events.interact(view | {"view": {"id": "V1", "ways": [{"response_url": "u"}]}})
        slack.events.emit({"type": "member_left_channel", "user": "U0PERSON02", "channel": channel})
        await bot.sees(lambda: len(bot.turns) == 2)
    other, leaving = sorted(bot.turns, key=lambda turn: turn.kind, reverse=True)
    assert other.raw.keys() == {"type", "user", "view"}
    assert other.raw["view"] == {"id": "V1", "ways": [{}]}
    assert (leaving.member.id, leaving.is_removal) == ("U0PERSON02", True)


@pytest.mark.parametrize(
    ("name", "emoji"), [("+1::skin-tone-3", "👍🏼"), ("heart", "❤️"), ("flag-no", "🇳🇴")]
)
def test_a_reactions_name_is_read_as_its_emoji(name, emoji):
    assert emoji_of(name) == emoji
