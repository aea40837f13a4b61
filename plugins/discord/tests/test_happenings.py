"""Reactions, deletions, membership, and people who are gone."""

import pytest

from msglife_core import Markdown, Message, Status


def asking_for(*kinds):
    return {"serve": {"events": kinds}}


async def test_reactions_are_subscribed_to_only_on_request(serve, simulator, channel, clock):
    async with serve():
        await simulator.leave_reaction(await simulator.say(channel, "hello"), "👍")
        (session,) = simulator.gateway.sessions.values()
    assert not [name for name, _ in session.dispatched if "REACTION" in name]


async def test_a_custom_reaction_in_a_direct_chat(heard, simulator):
    direct = simulator.direct_conversation
    said = await simulator.say(direct, "before the first start")
    async with heard(1, **asking_for("reaction")) as turns:
        await simulator.leave_reaction(said, "wave:7")
    assert (turns[0].text, turns[0].address, turns[0].is_group) == (
        ":wave:",
        f"bot:{direct}",
        False,
    )


async def test_the_bots_own_reactions_and_deletions_start_no_turn(
    serve, simulator, channel, to, shows
):
    async with serve(**asking_for("reaction", "deleted")) as host:
        id = (await host.send(to, "mine")).receipt.primary_id
        await host.react(to, id, "👍")
        await host.delete(to, id)
        await simulator.say(channel, "hello")
        await shows(channel, ["re: hello"])


async def test_a_purge_names_each_message_and_its_author(heard, simulator, channel, clock):
    async with heard(4, **asking_for("deleted")) as turns:
        said = [await simulator.say(channel, text) for text in ("one", "two")]
        await clock.until(lambda: len(turns) == 2)
        simulator.messages.purge(simulator.channel(channel), [each.id for each in said])
    assert [(turn.kind, turn.message_id, turn.sender.id) for turn in turns[2:]] == [
        ("deleted", each.id, each.sender) for each in said
    ]


async def test_notices_tell_who_joined_a_server_or_a_thread(heard, simulator, channel):
    guild, notify = simulator.guild, simulator.messages.notify
    thread, other = await simulator.new_thread(channel), guild.new_user("other")
    async with heard(3, **asking_for("membership")) as turns:
        notify(simulator.channel(thread), 1, mentions=[guild.bot])
        notify(simulator.channel(thread), 2, mentions=[other])
        notify(simulator.channel(channel), 7)
    assert {turn.sender.id for turn in turns} == {guild.person["id"]}
    assert {
        (turn.address, turn.member and turn.member.name, turn.is_removal) for turn in turns
    } == {
        (f"bot:{thread}", None, False),
        (f"bot:{thread}", "other", True),
        (f"bot:{channel}", "person", False),
    }


async def test_an_outage_and_a_new_session_are_no_change_of_membership(
    heard, simulator, channel, clock
):
    gateway, guild = simulator.gateway, simulator.guild
    async with heard(1, **asking_for("membership")) as turns:
        gateway.publish("GUILD_DELETE", {"id": guild.id, "unavailable": True})
        gateway.publish("GUILD_CREATE", guild.describe())
        gateway.lose_sessions()
        await clock.until(lambda: gateway.connected)
        await simulator.change_membership(channel, remove=True)
    assert (turns[0].is_removal, turns[0].address) == (True, f"bot:{channel}")


async def test_a_pin_and_an_unknown_dispatch_are_other(heard, simulator, channel):
    said = await simulator.say(channel, "before the first start", mention=False)
    async with heard(2, **asking_for("other")) as turns:
        simulator.pin(said)
        simulator.gateway.publish(
            "NEW_THING", {"guild_id": simulator.guild.id, "token": "t", "n": 1}
        )
    assert [(turn.text, turn.address) for turn in turns] == [
        ("MESSAGE_CREATE", f"bot:{channel}"),
        ("NEW_THING", f"bot:{channel}"),
    ]
    assert turns[1].raw == {"guild_id": simulator.guild.id, "n": 1}


async def test_a_mention_keeps_the_style_around_it(start_host, simulator, channel, to):
    id = simulator.guild.person["id"]
    async with start_host(simulator) as host:
        await host.send(to, Message(Markdown(f"**Hi <@{id}>** and <@&5>"), mentions=[id]))
    (shown,) = simulator.chats.from_bot(channel)
    assert (shown.wire["content"], shown.mentioned) == (f"**Hi <@{id}>** and \\<@&5>", {id})


@pytest.mark.parametrize("cause", ["blocked", "no such user", "removed", "no such channel"])
async def test_a_recipient_who_is_gone(start_host, simulator, channel, cause):
    guild = simulator.guild
    guild.refusing_direct_messages.add(guild.person["id"])
    guild.has_bot = False
    chats = {"blocked": simulator.direct_conversation, "no such user": "@5", "removed": channel}
    async with start_host(simulator) as host:
        result = await host.send(f"bot:{chats.get(cause, 5)}", "hello")
    assert (result.status, result.failure.recipient_gone) == (Status.FAILED, True)


async def test_a_thread_that_is_closed_or_gone_is_not_its_channel(
    start_host, simulator, channel, to
):
    thread = await simulator.new_thread(channel)
    async with start_host(simulator) as host:
        await host.send(to, Message("hello", thread=thread))
        simulator.channel(thread).locked = True
        locked = await host.send(f"bot:{thread}", "hello")
        del simulator.guild.channels[thread]
        deleted = await host.send(to, Message("hello", thread=thread))
    assert (locked.failure.recipient_gone, deleted.failure.recipient_gone) == (False, False)
