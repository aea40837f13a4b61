import pytest

from msglife_core import Attachment, Button, Message, Poll
from msglife_core.sdk import AddressError, InvalidMessage, Operation
from msglife_core.sdk.simulator import Fault
from msglife_slack.simulator import PERSON


async def test_a_person_can_be_written_to_and_the_message_edited(slack, start_host):
    to = f"bot:{PERSON['user']}"
    async with start_host(slack) as host:
        result = await host.send(to, "draft")
        await host.edit(to, result.receipt.primary_id, "final")

    assert slack.chats.texts(await slack.new_direct()) == ["final"]
    assert slack.calls.count("conversations.open") == 1


async def test_a_deactivated_person_and_a_closed_channel_are_gone(slack, start_host):
    archived, left, restricted = [await slack.new_group() for _ in range(3)]
    slack.workspace.deactivated.add(PERSON["user"])
    slack.workspace.channels[archived].is_archived = True
    slack.workspace.channels[left].is_member = False
    slack.fail("chat.postMessage", "restricted_action")
    async with start_host(slack) as host:
        chats = restricted, PERSON["user"], archived, left, "C0DELETED"
        results = [await host.send(f"bot:{chat}", "hello") for chat in chats]
    assert [result.failure.recipient_gone for result in results] == [False, *[True] * 4]


async def test_trouble_in_opening_a_dm_leaves_no_doubt(slack, start_host, clock):
    slack.fail("conversations.open", "fatal_error")
    async with start_host(slack) as host:
        await clock.run(host.send(f"bot:{PERSON['user']}", "hello"))
    assert slack.chats.texts(await slack.new_direct()) == ["hello"]


async def test_a_channel_name_is_not_an_address(slack, start_host):
    async with start_host(slack) as host:
        with pytest.raises(AddressError, match="id of a channel"):
            await host.send("bot:#general", "hello")


@pytest.mark.parametrize(
    ("message", "complaint"),
    [
        (Message("x", thread="1712345678.1"), "thread looks like"),
        (Message("x", buttons=["y" * 76]), "label holds 75"),
        (Message("x", buttons=[Button("y", "z" * 2001)]), "value holds 2000"),
        (Message("x", buttons=[[str(n) for n in range(26)]]), "at most 25"),
        (Message("x", native={"blocks": [{"type": "divider"}] * 50}), "50 blocks"),
        (Message("x", native={"blocks": "[]"}), "must be a list"),
        (Message("x", native={"channel": "C0", "metadata": {}}), "channel, metadata"),
        (Message(attachments=[Attachment(b"", name="void.txt")]), "void.txt"),
    ],
)
async def test_what_slack_would_refuse_is_never_stored(
    slack, channel, start_host, message, complaint
):
    async with start_host(slack) as host:
        with pytest.raises(InvalidMessage, match=complaint):
            await host.send(f"bot:{channel}", message)
    assert not slack.faults.requests


async def test_a_refusal_says_what_to_do(slack, channel, start_host, send):
    async with start_host(slack) as host:
        slack.workspace.channels[channel].is_member = False
        assert "invite the bot" in str(await send(host, "hello"))
        slack.scopes.remove("chat:write")
        assert "add the scope chat:write" in str(await send(host, "hello"))
    assert slack.calls.count("chat.postMessage") == 2


async def test_native_blocks_stand_between_the_text_and_the_buttons(
    slack, channel, start_host, send
):
    card = {"type": "section", "text": {"type": "plain_text", "text": "card"}}
    async with start_host(slack) as host:
        await send(host, Message("above", native={"blocks": [card]}, buttons=["Same", "Same"]))
        await send(host, Message(native={"blocks": [card]}))
        await send(host, Message(poll=Poll("Tea?", ["yes", "no"])))

    assert slack.chats.texts(channel) == ["above\ncard", "card", "Tea?\n1. yes\n2. no"]
    blocks = slack.chats.from_bot(channel)[0].wire["blocks"]
    assert [block["type"] for block in blocks] == ["rich_text", "section", "actions"]


@pytest.mark.parametrize("settings", [{}, {"unfurl": True}])
async def test_links_unfurl_only_when_asked(slack, channel, start_host, send, settings):
    async with start_host(slack, **settings) as host:
        await send(host, "https://example.org")
    [message] = slack.chats.from_bot(channel)
    assert message.wire["unfurl_links"] == message.wire["unfurl_media"] == bool(settings)


async def test_the_receipt_names_the_root_of_the_thread(slack, channel, start_host, send):
    root = await slack.new_thread(channel)
    reply = await slack.post(channel, "a reply", thread=root)
    async with start_host(slack) as host:
        result = await send(host, Message("mine", thread=reply.id))
    assert result.receipt.parts[0].thread_id == root


async def test_reactions_go_by_slacks_names(slack, channel, start_host):
    message = await slack.post(channel, "news")
    async with start_host(slack) as host:
        for emoji in ("👍", "👍🏽", "❤️", "🤔", ":party-parrot:", "eyes"):
            (await host.react(f"bot:{channel}", message.id, emoji)).raise_for_status()
        with pytest.raises(InvalidMessage, match="no known name"):
            await host.react(f"bot:{channel}", message.id, "👍 👍")
    names = ["+1", "+1::skin-tone-4", "heart", "thinking_face", "party-parrot", "eyes"]
    assert message.reactions == names


@pytest.mark.parametrize("options", [{"rate_limits": True}])
async def test_pacing_keeps_within_slacks_rates(slack, channel, start_host, send, clock):
    async with start_host(slack, pace=True) as host:
        result = await send(host, list("abcdef"))
        for number in range(52):
            edit = host.edit(f"bot:{channel}", result.receipt.primary_id, f"v{number}", timeout=99)
            await clock.run(edit)
    assert (slack.chats.texts(channel), slack.throttled) == (["v51", *"bcdef"], 0)


async def test_a_429_on_an_edit_holds_edits_everywhere_but_not_other_posts(
    slack, channel, start_host, send, clock, bot
):
    other = await slack.new_conversation()
    async with start_host(slack) as host:
        here = (await send(host, "here")).receipt.primary_id
        slack.faults.inject(Fault.RATE_LIMIT, operation=Operation.EDIT, seconds=30)
        await host.edit(f"bot:{channel}", here, "edited", timeout=0)
        await bot.sees(lambda: "chat.update" in slack.calls)
        there = (await host.send(f"bot:{other}", "there")).receipt.primary_id
        await host.edit(f"bot:{other}", there, "edited", timeout=0)
        await clock.advance(20)
        assert slack.calls.count("chat.update") == 1
        await clock.until(
            lambda: slack.chats.texts(channel) == slack.chats.texts(other) == ["edited"]
        )


async def test_a_preview_grows_by_edits_and_keeps_its_marker(
    slack, channel, start_host, send, clock
):
    async def deltas():
        for delta in ("Tell ", "@here ", "<!chan", "nel> now"):
            yield delta
            await clock.sleep(3)

    async with start_host(slack) as host:
        await send(host, deltas())

    [message] = slack.chats.from_bot(channel)
    assert (message.text, message.pinged) == ("Tell @here <!channel> now", False)
    assert message.earlier_texts
    assert message.wire["metadata"]["event_type"] == "msglife_message"


async def test_a_refusal_is_final_and_holds_up_nothing(slack, channel, start_host, send):
    slack.fail("chat.postMessage", "slack_connect_file_link_sharing_blocked")
    async with start_host(slack) as host:
        assert (await send(host, "refused")).status == "failed"
        await send(host, "next")
    assert slack.chats.texts(channel) == ["next"]


async def test_an_edit_that_slack_puts_off_is_made_later(slack, channel, start_host, send, clock):
    async with start_host(slack) as host:
        draft = (await send(host, "draft")).receipt.primary_id
        slack.fail("chat.update", "streaming_state_conflict")
        await clock.run(host.edit(f"bot:{channel}", draft, "final"), within=30)
    assert slack.chats.texts(channel) == ["final"]


async def test_a_final_that_cannot_replace_its_preview_is_posted_afresh(
    slack, channel, start_host, bot
):
    async def deltas():
        yield "The whole"
        await bot.has_said(channel, "The whole", within=5)
        slack.fail("chat.update", "block_mismatch", times=9)
        yield " answer"

    async with start_host(slack) as host:
        assert (await host.send(f"bot:{channel}", deltas())).status == "sent"
        await bot.sees(lambda: slack.chats.texts(channel) == ["The whole answer"], within=5)
