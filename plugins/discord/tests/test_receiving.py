"""Which messages reach the handler, and in what form."""

import pytest

from msglife_core.sdk import DropReason
from msglife_core.testing import crash


async def test_in_a_server_only_what_is_meant_for_the_bot_is_handled(
    serve, simulator, channel, shows, witness
):
    simulator.gateway.allows_message_content = True
    async with serve(message_content=True):
        await simulator.say(channel, "chatter for @everyone", mention=False)
        await simulator.say(channel, "mentioned")
        await shows(channel, ["re: mentioned"])
        reference = {"message_id": simulator.chats.from_bot(channel)[0].id}
        quietly = {"mention": False, "allowed_mentions": {"parse": []}}
        await simulator.say(channel, "answered", message_reference=reference, **quietly)
        await simulator.say(channel, f"by role <@&{simulator.guild.bot_role}>", mention=False)
        by_role = f"re: by role <@&{simulator.guild.bot_role}>"
        await shows(channel, ["re: mentioned", "re: answered", by_role])
    assert ("chatter for @everyone", DropReason.NOT_ADDRESSED) in witness.dropped


async def test_an_answer_that_arrives_blank_is_not_handled(serve, simulator, channel, to, shows):
    async with serve() as host:
        reference = {"message_id": (await host.send(to, "hello")).receipt.primary_id}
        quietly = {"mention": False, "allowed_mentions": {"parse": []}}
        await simulator.say(channel, "unreadable", message_reference=reference, **quietly)
        quietly["sticker_ids"] = [simulator.cdn.new_sticker("Wave", b"")]
        await simulator.say(channel, "half readable", message_reference=reference, **quietly)
        await simulator.say(channel, "readable")
        await shows(channel, ["hello", "re: readable"])


async def test_mentions_can_be_made_optional(serve, simulator, channel, shows):
    simulator.gateway.allows_message_content = True
    async with serve(require_mention=False, message_content=True):
        await simulator.say(channel, "anybody?", mention=False)
        await shows(channel, ["re: anybody?"])


async def test_a_direct_message_comes_from_the_address_that_reaches_it(serve, simulator, shows):
    async def where(turn):
        return turn.address

    async with serve(where):
        await simulator.say(simulator.direct_conversation, "hello")
        await shows(simulator.direct_conversation, [f"bot:{simulator.direct_conversation}"])


async def test_another_bots_failure_notice_is_dropped_even_when_bots_are_allowed(
    serve, simulator, channel, shows, witness
):
    other = simulator.guild.new_user("other", bot=True)
    async with serve(allow_bots=True):
        await simulator.say(channel, "it broke", author=other, nonce="mlfail.0123")
        await simulator.say(channel, "hello", author=other)
        await shows(channel, ["re: hello"])
    assert ("it broke", DropReason.FAILURE_NOTICE) in witness.dropped


async def test_system_notices_and_unreadable_dispatches_block_nothing(
    serve, simulator, channel, shows, witness, stored
):
    async with serve():
        first = await simulator.say(channel, "first")
        pinned = {**first.wire, "id": simulator.guild.new_id(), "type": 6}
        simulator.gateway.publish("MESSAGE_CREATE", pinned)
        simulator.gateway.publish("MESSAGE_CREATE", {"id": "1"})
        simulator.gateway.publish("GUILD_CREATE", {"id": "2", "roles": "none"})
        simulator.gateway.publish("INTERACTION_CREATE", {"type": 3, "token": "its-token"})
        simulator.gateway.publish("MESSAGE_UPDATE", first.wire)
        await simulator.say(channel, "second")
        await shows(channel, ["re: first", "re: second"])
    assert witness.dropped.count(("", DropReason.UNREADABLE)) == 3
    assert witness.dropped.count(("MESSAGE_CREATE", DropReason.NO_CONTENT)) == 1
    assert simulator.gateway.connections == 1
    assert b"its-token" not in stored()


async def test_an_unreadable_message_in_history_blocks_no_backfill(
    serve, simulator, channel, shows, witness
):
    async with serve():
        simulator.gateway.lose_sessions()
        (await simulator.say(channel, "garbled")).wire["member"] = "not an object"
        await simulator.say(channel, "whole")
        await shows(channel, ["re: whole"])
    assert ("", DropReason.UNREADABLE) in witness.dropped


async def test_an_edit_is_an_event_of_its_own(serve, simulator, shows):
    direct = simulator.direct_conversation
    async with serve():
        message = await simulator.say(direct, "tae")
        await shows(direct, ["re: tae"])
        form = {"content": "tea"}
        simulator.messages.edit(simulator.channel(direct), message.id, simulator.guild.person, form)
        await shows(direct, ["re: tae", "re: tea"])


@pytest.mark.parametrize("is_seen", [False, True], ids=["unseen edit", "seen edit"])
async def test_a_pin_is_no_edit(serve, simulator, clock, shows, is_seen):
    async def say_and_edit():
        message = await simulator.say(direct, "tae")
        simulator.messages.edit(simulator.channel(direct), message.id, person, {"content": "tea"})
        return message

    direct, person = simulator.direct_conversation, simulator.guild.person
    if not is_seen:
        message = await say_and_edit()
        clock.jump(3600)
    async with serve():
        if is_seen:
            message = await say_and_edit()
        simulator.pin(message)
        await simulator.say(direct, "next")
        await clock.until(lambda: "re: next" in simulator.chats.texts(direct), within=60)
    assert simulator.chats.texts(direct).count("re: tea") == is_seen


async def test_an_edit_that_a_late_resume_replays_counts(serve, simulator, clock, shows):
    direct = simulator.direct_conversation
    simulator.gateway.session_lifetime = 86_400
    async with serve():
        message = await simulator.say(direct, "tae")
        await shows(direct, ["re: tae"])
    form = {"content": "tea"}
    simulator.messages.edit(simulator.channel(direct), message.id, simulator.guild.person, form)
    clock.jump(3600)
    async with serve():
        await shows(direct, ["re: tae", "re: tea"])


@pytest.mark.parametrize("downtime", [0, 2 * 86_400], ids=["fresh link", "expired link"])
async def test_an_attachment_can_be_read(serve, simulator, channel, clock, shows, downtime):
    async def read(turn):
        clock.skew(downtime)
        (file,) = turn.attachments
        return f"{file.name} {file.kind} {(await file.read()).decode()}"

    async with serve(read):
        await simulator.say(channel, "look", files=[("cat.png", b"purr")])
        await shows(channel, ["cat.png photo purr"])


async def ask(turn):
    return f"chose {await turn.ask('Which?', ['Left', 'Right'])}"


async def test_a_click_is_acknowledged_and_its_token_is_not_stored(
    serve, simulator, channel, clock, shows, stored
):
    async with serve(ask):
        await simulator.say(channel, "ask me")
        await shows(channel, ["Which?"])
        await simulator.click(simulator.chats.from_bot(channel)[0], "Right")
        ((token, click),) = simulator.interactions.by_token.items()
        await clock.until(lambda: click.acknowledged, within=0)
        await clock.until(lambda: "chose Right" in simulator.chats.texts(channel))
    assert b"component_type" in stored()
    assert token.encode() not in stored()


async def test_a_click_that_the_journal_refuses_is_not_acknowledged(
    serve, start_host, simulator, channel, clock, shows
):
    async with serve(ask):
        await simulator.say(channel, "ask me")
        await shows(channel, ["Which?"])
        start_host.store.fail_writes(containing="component_type")
        await simulator.click(simulator.chats.from_bot(channel)[0], "Left")
        await clock.until(lambda: start_host.store.failed_writes > 1)
        assert not [request for request in simulator.requests if "callback" in request.route]
        start_host.store.heal()
        await clock.until(lambda: "chose Left" in simulator.chats.texts(channel))


async def test_a_click_during_downtime_counts_though_it_is_too_late_to_acknowledge(
    serve, simulator, channel, clock, shows
):
    async with serve(ask) as host:
        await simulator.say(channel, "ask me")
        await shows(channel, ["Which?"])
        await crash(host)
    await simulator.click(simulator.chats.from_bot(channel)[0], "Left")
    clock.jump(10)
    async with serve(ask):
        await clock.until(lambda: "chose Left" in simulator.chats.texts(channel))
    assert [click.acknowledged for click in simulator.interactions.by_token.values()] == [False]


async def test_an_edit_counts_only_if_its_file_is_another(heard, simulator, clock, witness):
    direct, person = simulator.direct_conversation, simulator.guild.person
    async with heard(2) as turns:
        message = await simulator.say(direct, "pay", files=[("order.txt", b"100")])
        for change in ({"url": f"{simulator.url}/signed/anew"}, {"id": "900"}):
            await clock.advance(1)
            message.wire["attachments"] = [message.wire["attachments"][0] | change]
            simulator.messages.edit(simulator.channel(direct), message.id, person, {})
    assert turns[1].raw["attachments"][0]["id"] == "900"
    assert ("pay", DropReason.UNCHANGED) in witness.dropped


@pytest.mark.parametrize("how", ["direct", "server", "in bulk", "behind a gap"])
async def test_a_deleted_message_leaves_the_history(serve, simulator, channel, clock, witness, how):
    async def recall(turn):
        histories[turn.text] = [past.text for past in await turn.history(10)]

    histories, where = {}, simulator.direct_conversation if how == "direct" else channel
    async with serve(recall):
        await simulator.say(where, "hi")
        await clock.until(lambda: "hi" in histories, within=5)
        if how == "behind a gap":
            simulator.history_is_down = True
            simulator.gateway.lose_sessions()
            await clock.until(
                lambda: any("after" in r.query for r in simulator.requests), within=60
            )
        ids = [(await simulator.say(where, text)).id for text in ("my", "password")]
        if how == "in bulk":
            simulator.messages.purge(simulator.channel(where), ids)
        else:
            for id in ids:
                simulator.messages.delete(simulator.channel(where), id)
        await simulator.say(where, "next")
        await clock.settle()
        simulator.history_is_down = False
        await clock.until(lambda: "next" in histories, within=60)
    assert histories["next"] == ["hi"]
    assert witness.dropped == [("", DropReason.NO_CONTENT)] * 2
