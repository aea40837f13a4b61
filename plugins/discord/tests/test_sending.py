import math

import pytest

from msglife_core import Attachment, Button, Markdown, Message, Poll, Status
from msglife_core.sdk import InvalidMessage, Operation
from msglife_core.testing import Fault
from msglife_discord.simulator import DiscordSimulator

EVERYONE = "hi @everyone "


async def test_sending_opens_no_gateway_connection(start_host, simulator, channel, to, clock):
    async with start_host(simulator) as host:
        await host.send(to, "hello")
        await clock.advance(600)
    assert simulator.chats.texts(channel) == ["hello"]
    assert simulator.gateway.connections == 0


async def test_everyone_is_pinged_by_no_part_edit_or_preview(
    start_host, simulator, channel, to, clock
):
    async def deltas():
        yield EVERYONE
        await clock.sleep(5)
        yield EVERYONE

    async with start_host(simulator) as host:
        result = await host.send(to, EVERYONE * 400)
        await host.edit(to, result.receipt.primary_id, f"{EVERYONE} again")
        await clock.run(host.send(to, Markdown(deltas())))

    shown = simulator.chats.from_bot(channel)
    assert [bool(message.earlier_texts) for message in shown] == [True, False, False, True]
    assert all("@everyone" in message.text and not message.pinged for message in shown)


async def test_mentions_ping_when_the_caller_opts_in(start_host, simulator, channel, to):
    person = f"<@{simulator.guild.person['id']}>"
    async with start_host(simulator) as host:
        await host.send(to, Message(EVERYONE + person, mentions=True))
    (shown,) = simulator.chats.from_bot(channel)
    assert shown.wire["content"] == EVERYONE + person
    assert (shown.wire["mention_everyone"], len(shown.wire["mentions"])) == (True, 1)


async def test_the_limit_counts_code_points_and_escapes(start_host, simulator, channel, to):
    async with start_host(simulator) as host:
        await host.send(to, ["😀" * 1900, "*" * 1900])
    emoji, *stars = simulator.chats.texts(channel)
    assert (emoji, "".join(stars), len(stars)) == ("😀" * 1900, "*" * 1900, 2)


async def test_a_direct_channel_is_opened_once(start_host, simulator):
    for text in ("one", "two"):
        async with start_host(simulator) as host:
            await host.send(f"bot:{simulator.direct_conversation}", text)
    assert simulator.chats.texts(simulator.direct_conversation) == ["one", "two"]
    assert sum(request.route == "/users/@me/channels" for request in simulator.requests) == 1


async def test_a_thread_is_started_on_a_message(start_host, simulator, channel, to):
    root = await simulator.say(channel, "a question")
    for text in ("First answer\nin two lines", "second"):
        async with start_host(simulator) as host:
            await host.send(to, Message(text, thread=root.id))
    assert [message.thread for message in simulator.chats.from_bot(channel)] == [root.id] * 2
    assert simulator.channel(root.id).name == "First answer"


async def test_a_message_in_a_thread_can_be_changed(start_host, simulator, channel, to):
    root = await simulator.say(channel, "a question")
    async with start_host(simulator) as host:
        id = (await host.send(to, Message("a draft", thread=root.id))).receipt.primary_id
        await host.edit(to, id, Message("an answer", thread=root.id))
        await host.react(to, id, "👍", thread=root.id)
        [shown] = simulator.chats.from_bot(channel)
        assert (shown.text, shown.reactions) == ("an answer", ["👍"])
        await host.delete(to, id, thread=root.id)
    assert simulator.chats.texts(channel) == []


async def test_an_answer_to_a_deleted_message_still_arrives(start_host, simulator, channel, to):
    question = await simulator.say(channel, "never mind")
    question.deleted = True
    async with start_host(simulator) as host:
        await host.send(to, Message("the answer", reply_to=question.id))
    assert simulator.chats.texts(channel) == ["the answer"]


async def test_a_reply_without_history_says_how_to_mend_it(start_host, simulator, channel, to):
    question = await simulator.say(channel, "a question")
    simulator.channel(channel).history_readable = False
    async with start_host(simulator) as host:
        result = await host.send(to, Message("the answer", reply_to=question.id))
    assert result.status is Status.FAILED
    assert "Read Message History" in result.failure.detail


@pytest.mark.parametrize(("count", "size", "albums"), [(11, 1, [10, 1]), (3, 9 << 20, [2, 1])])
async def test_albums_stay_within_the_limits(
    start_host, simulator, channel, to, count, size, albums
):
    files = [Attachment(bytes(size), name=f"茶{number}.bin") for number in range(count)]
    async with start_host(simulator) as host:
        await host.send(to, Message(attachments=files))
    shown = simulator.chats.from_bot(channel)
    assert [len(message.files) for message in shown] == albums
    assert [name for m in shown for name, _ in m.files] == [file.name for file in files]


async def test_a_long_row_of_buttons_wraps_and_an_edit_removes_it(
    start_host, simulator, channel, to
):
    async with start_host(simulator) as host:
        await host.send(to, Message("pick", buttons=list("abcdefg")))
        (shown,) = simulator.chats.from_bot(channel)
        assert [len(row["components"]) for row in shown.wire["components"]] == [5, 2]
        await host.edit(to, shown.id, "picked")
    assert (shown.text, shown.buttons) == ("picked", [])


async def test_an_embed_goes_in_one_message_with_its_files(start_host, simulator, channel, to):
    files = [Attachment(b"1", name=name) for name in ("a.png", "b.png")]
    embed = {"image": {"url": "attachment://a.png"}}
    async with start_host(simulator) as host:
        await host.send(to, Message(attachments=files, buttons=["ok"], native={"embeds": [embed]}))
        (shown,) = simulator.chats.from_bot(channel)
        assert len(shown.files) == 2
        assert shown.wire["embeds"][0]["image"]["url"].endswith("/a.png")
        await host.edit(to, shown.id, Message(native={"embeds": [{"title": "Done"}]}))
    assert [file["filename"] for file in shown.wire["attachments"]] == ["b.png"]
    assert shown.wire["embeds"][0]["title"] == "Done"


async def test_an_edit_turns_a_message_into_a_card(start_host, simulator, channel, to):
    def card(text):
        return Message(native={"flags": 1 << 15, "components": [{"type": 10, "content": text}]})

    async with start_host(simulator) as host:
        sent = await host.send(to, Message("Working", native={"embeds": [{"title": "Soon"}]}))
        for text in ("Nearly", "Done"):
            (await host.edit(to, sent.receipt.primary_id, card(text))).raise_for_status()
    (shown,) = simulator.chats.from_bot(channel)
    assert (shown.text, shown.wire["embeds"]) == ("", [])
    assert [component["content"] for component in shown.wire["components"]] == ["Done"]


async def test_native_flags_join_silent(start_host, simulator, channel, to):
    async with start_host(simulator) as host:
        await host.send(to, Message("hush", silent=True, native={"flags": 4}))
    assert simulator.chats.from_bot(channel)[0].wire["flags"] == 4096 | 4


async def test_what_discord_would_refuse_is_refused_before_it_is_stored(start_host, simulator, to):
    refused = {
        "1 to 10 options": Message(poll=Poll("?", map(str, range(11)))),
        "1 to 55": Message(poll=Poll("?", ["a", "b" * 56])),
        "1 to 80": Message("?", buttons=["a" * 81]),
        "1 to 100": Message("?", buttons=[Button("a", "b" * 101)]),
        "two buttons": Message("?", buttons=["a", "a"]),
        "5 rows": Message("?", buttons=[str(number) for number in range(26)]),
        "reply_to": Message("?", reply_to="../1"),
        "nonce": Message("?", native={"enforce_nonce": False}),
        "big.bin": Message(attachments=Attachment(bytes((10 << 20) + 1), name="big.bin")),
    }
    async with start_host(simulator) as host:
        for complaint, message in refused.items():
            with pytest.raises(InvalidMessage, match=complaint):
                await host.send(to, message)
        with pytest.raises(InvalidMessage, match="emoji itself"):
            await host.react(to, "1", ":thumbsup:")
    assert not simulator.faults.requests


async def test_reactions(start_host, simulator, channel, to):
    message = await simulator.say(channel, "news")
    async with start_host(simulator) as host:
        for emoji in ("#️⃣", "<:tea:123>"):
            await host.react(to, message.id, emoji)
    assert message.reactions == ["#️⃣", "tea:123"]


async def test_a_delete_whose_answer_was_lost_succeeds(start_host, simulator, channel, to, clock):
    simulator.faults.inject(Fault.POST_THEN_HANG_UP, operation=Operation.DELETE)
    async with start_host(simulator) as host:
        sent = await host.send(to, "oops")
        result = await clock.run(host.delete(to, sent.receipt.primary_id))
    assert (result.status, simulator.chats.texts(channel)) == (Status.SENT, [])


async def test_buckets_from_headers_avoid_every_429(start_host, clock):
    async with DiscordSimulator(clock, rate_limits=True).running() as simulator:
        simulator.limits.per_route = (3, 60)
        busy, other = await simulator.new_conversation(), await simulator.new_conversation()
        async with start_host(simulator, pace=True) as host:
            first = (await host.send(f"bot:{busy}", "0")).receipt.primary_id
            await host.edit(f"bot:{busy}", first, "edited")
            await host.edit(f"bot:{busy}", first, "0")
            # The edits have emptied the bucket that they share with sends.
            for number in range(1, 8):
                await host.enqueue(f"bot:{busy}", str(number))
            await host.send(f"bot:{other}", "not delayed")
            assert simulator.chats.texts(busy) == ["0"]
            await clock.until(lambda: len(simulator.chats.texts(busy)) == 8)
    assert simulator.chats.texts(busy) == list("01234567")
    assert simulator.limits.exceeded == 0


@pytest.mark.parametrize(
    "block",
    [
        {"code": 40333, "message": "internal network error"},
        {"code": 40004, "message": "Send messages has been temporarily disabled"},
        "<html>Sorry, you have been blocked</html>",
    ],
    ids=["40333", "40004", "html"],
)
async def test_a_block_keeps_the_queue_and_is_not_hammered(
    start_host, simulator, clock, witness, block
):
    channels = [await simulator.new_conversation() for _ in range(10)]
    async with start_host(simulator, [witness]) as host:
        await host.send(f"bot:{channels[0]}", "before")
        simulator.block = block
        for text in ("one", "two"):
            for channel in channels[1:]:
                await host.enqueue(f"bot:{channel}", text)
        await clock.advance(600)
        assert len(simulator.requests) < 100
        assert witness.was_told("HTTP 403")
        simulator.block = None
        await clock.until(lambda: len(witness.sent) == 19, within=600)
    assert [simulator.chats.texts(channel) for channel in channels[1:]] == [["one", "two"]] * 9


async def test_a_flood_of_refusals_stops_short_of_a_ban(
    start_host, simulator, to, clock, posts, monkeypatch
):
    monkeypatch.setattr("msglife_discord.buckets._REFUSAL_BUDGET", 3)
    simulator.faults.inject(Fault.PERMISSION, times=math.inf)
    async with start_host(simulator) as host:
        for number in range(4):
            await host.enqueue(to, str(number))
        await clock.until(lambda: len(posts()) == 3)
        await clock.advance(500)
        assert len(posts()) == 3
        await clock.until(lambda: len(posts()) == 4)
