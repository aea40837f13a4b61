"""Reactions, membership, toasts, mentions and ephemeral messages."""

import pytest

from msglife_core import Message, Poll, Sender
from msglife_telegram.simulator._world import BOT, person

ALL = {"events": ["reaction", "membership", "other"]}


@pytest.fixture
def heard(telegram, start_host, clock):
    """The turns that `act` starts."""

    async def heard(act, count):
        async def note(turn):
            turns.append(turn)

        turns = []
        async with start_host(telegram, handler=note, serve=ALL):
            await clock.until(lambda: len(telegram.called("getUpdates")) > 1, within=0)
            await act()
            await clock.until(
                lambda: len(turns) >= count and not telegram.updates.pending, within=0
            )
            await clock.settle()
        return turns

    return heard


async def test_only_what_was_asked_for_is_subscribed_to(telegram, start_host, echo, clock):
    async with start_host(telegram, handler=echo, serve={"events": ["membership"]}):
        await clock.until(lambda: telegram.called("getUpdates"), within=0)
    wanted = telegram.called("getUpdates")[-1]["allowed_updates"]
    assert ("my_chat_member" in wanted, "message_reaction" in wanted) == (True, False)


async def test_a_changed_reaction_is_one_taken_back_and_one_given(telegram, chat, heard):
    async def change():
        about = {"chat": {"id": int(chat), "type": "private"}, "user": person(1001), "date": 2**31}
        about["old_reaction"] = [{"type": "emoji", "emoji": "👍"}]
        about["new_reaction"] = [{"type": "custom_emoji", "custom_emoji_id": "53"}]
        telegram.updates.add("message_reaction", about | {"message_id": 4}, lane=chat)

    turns = await heard(change, 2)
    assert [(turn.text, turn.is_removal) for turn in turns] == [("👍", True), (":53:", False)]


async def test_each_member_is_told_of_once(telegram, heard):
    group = await telegram.new_group()

    async def change():
        await telegram.change_membership(group)
        await telegram.post(group, {"new_chat_members": [BOT, person(7), person(8)]})
        await telegram.post(group, {"left_chat_member": person(7)})

    changes = [(t.member and t.member.id, t.is_removal) for t in await heard(change, 4)]
    assert changes == [(None, False), ("7", False), ("8", False), ("7", True)]


async def test_an_update_from_a_foreign_chat_is_not_answered_in_ours(telegram, heard):
    group = await telegram.new_group()

    async def summon():
        about = {"chat": {"id": int(group), "type": "supergroup"}, "from": person(7), "text": "hi"}
        telegram.updates.add("guest_message", about, lane=group)

    [turn] = await heard(summon, 1)
    assert (turn.kind, turn.text, turn.address) == ("other", "guest_message", "bot:7")


@pytest.mark.parametrize("why", ["late", "poll"])
async def test_what_cannot_be_ephemeral_goes_directly(telegram, chat, start_host, clock, why):
    async def answer(turn):
        await clock.sleep(20 * (why == "late"))
        return "Yours" if why == "late" else Message(poll=Poll("Yours?", ["Yes", "No"]))

    group = await telegram.new_group()
    async with start_host(telegram, handler=answer):
        await telegram.use_command(group, "balance", private=True)
        await clock.until(lambda: telegram.chats.from_bot(chat), within=60)
    assert not telegram.chats.from_bot(group)


async def test_an_anonymous_administrator_is_not_answered_in_front_of_all(
    telegram, start_host, clock
):
    async def answer(turn):
        await clock.sleep(20)
        results.append(await turn.send("Yours"))

    group, results = await telegram.new_group(), []
    async with start_host(telegram, handler=answer):
        await clock.until(lambda: len(telegram.called("getUpdates")) > 1, within=0)
        anonymous = {"sender_chat": {"id": int(group), "type": "supergroup", "title": "Us"}}
        ephemeral = {"message_id": 0, "ephemeral_message_id": 1}
        await telegram.post(group, {"text": "/balance", **anonymous, **ephemeral})
        await clock.until(lambda: results, within=60)
    assert (telegram.chats.texts(group), results[0].status) == ([], "failed")


async def test_a_click_on_an_ephemeral_message_is_answered_so(telegram, start_host, clock):
    async def answer(turn):
        await turn.toast("x" * 300)
        return Message(turn.text, buttons=["More"])

    group = await telegram.new_group()
    async with start_host(telegram, handler=answer):
        await telegram.use_command(group, "balance", private=True)
        await clock.until(lambda: telegram.chats.texts(group), within=5)
        await telegram.click(telegram.chats.from_bot(group)[0], "More")
        await clock.until(lambda: len(telegram.chats.texts(group)) == 2, within=5)
    assert [message.only_for for message in telegram.chats.from_bot(group)] == ["1001"] * 2
    assert telegram.toasts == [("1001", "x" * 199 + "…")]


async def test_a_name_is_a_mention_of_its_person_alone(telegram, chat, to, start_host):
    people = [Sender("7", "Ada"), Sender("8", "@boss"), -1009]
    async with start_host(telegram) as host:
        await host.send(to, Message("😀 Thanks, Ada and @somebody", mentions=people))
    [shown] = telegram.chats.from_bot(chat)
    assert shown.text == "@-1009 @boss 😀 Thanks, Ada and @somebody"
    assert shown.mentioned == {"7", "8"}
