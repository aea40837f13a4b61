import json
import os
import time
from pathlib import Path

import pytest

from msglife_core import Attachment, Markdown, Message, Poll, Status
from msglife_core.sdk import InvalidMessage


def methods(mac):
    return [json.loads(line)["method"] for line in mac.lines]


async def test_a_first_message_begins_the_chat_and_later_ones_are_tracked(start_host, mac):
    async with start_host(mac) as host:
        await host.send("bot:(415) 555-1212", "hello")
        await host.send("bot:+14155551212", "again")
    first, second = mac.chats.from_bot("+14155551212")
    assert "attempt_id" not in first.wire
    assert second.wire["attempt_id"] == second.id


async def test_a_group_is_reached_by_any_spelling_of_its_guid(start_host, any_mac):
    group = await any_mac.new_group()
    async with start_host(any_mac) as host:
        await host.send(f"bot:any;+;{group.removeprefix('chat:')}", "hello")
        missing = await host.send("bot:chat:chat1", "hello")
    assert any_mac.chats.texts(group) == ["hello"]
    assert (missing.status, missing.failure.kind) == (Status.FAILED, "not_found")


async def test_equal_texts_in_a_row_get_their_own_ids(start_host, stock_mac, chat):
    async with start_host(stock_mac) as host:
        ids = [(await host.send(f"bot:{chat}", "ok")).receipt.primary_id for _ in range(3)]
    assert ids == [message.id for message in stock_mac.chats.from_bot(chat)]


async def test_a_send_counts_only_once_its_row_is_there(start_host, mac, chat):
    mac.quirks.row_delay = 0.1
    mac.quirks.uppercases_attempt_ids = True
    async with start_host(mac, confirm_timeout=10) as host:
        result = await host.send(f"bot:{chat}", "late")
        assert mac.chats.find(chat, result.receipt.primary_id).text == "late"


async def test_an_address_without_imessage_fails_at_once(start_host, any_mac, chat):
    any_mac.quirks.send_state, any_mac.quirks.send_error = "failed", 22
    async with start_host(any_mac) as host:
        result = await host.send(f"bot:{chat}", "hello")
    assert result.status is Status.FAILED
    assert "cannot be reached by iMessage" in result.failure.detail
    assert result.failure.recipient_gone


async def test_a_send_that_messages_fails_is_tried_again(start_host, any_mac, chat, clock):
    any_mac.quirks.send_state = "failed"
    async with start_host(any_mac) as host:
        await host.enqueue(f"bot:{chat}", "hello")
        await clock.until(lambda: any_mac.messages.rows)
        any_mac.quirks.send_state = "delivered"
        await clock.until(lambda: any_mac.chats.texts(chat))
    assert any_mac.chats.texts(chat) == ["hello"]


@pytest.mark.parametrize(
    ("name", "arrives_as"),
    [("it's $(a) -b.png", "it's $(a) -b.png"), ("茶" * 99 + ".txt", "茶" * 83 + ".txt")],
)
async def test_a_file_is_copied_over_ssh_and_removed(
    start_host, stock_mac, chat, over_ssh, tmp_path, monkeypatch, name, arrives_as
):
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to("real")
    monkeypatch.setenv("TMPDIR", str(tmp_path / "link"))
    content = bytes(range(256)) * 1000
    async with start_host(stock_mac, command=over_ssh) as host:
        message = Message(attachments=Attachment(content, name=name))
        result = await host.send(f"bot:{chat}", message)
    [sent] = stock_mac.chats.from_bot(chat)
    assert sent.files == [(arrives_as, content)]
    assert result.receipt.primary_id == sent.id
    assert not Path(sent.wire["file"]).parent.exists()


async def test_formatting_and_replies_follow_what_status_reports(start_host, any_mac, chat):
    question = await any_mac.say(chat, "Ready?")
    async with start_host(any_mac) as host:
        await host.send(f"bot:{chat}", Message(Markdown("**Yes**"), reply_to=question.id))
    [answer] = any_mac.chats.from_bot(chat)
    assert answer.text == "Yes"
    assert (answer.reply_to == question.id) is any_mac.quirks.bridge
    assert ("text_formatting" in answer.wire) is any_mac.quirks.bridge


async def test_a_reply_to_a_deleted_message_still_arrives(start_host, mac, chat, clock):
    async with start_host(mac) as host:
        await clock.run(host.send(f"bot:{chat}", Message("Yes", reply_to="GONE")))
    assert mac.chats.texts(chat) == ["Yes"]


@pytest.mark.parametrize("content", ["text", "reply", "file"])
async def test_the_queue_moves_on_when_the_bridge_goes_away(start_host, mac, chat, clock, content):
    async with start_host(mac) as host:
        first = (await host.send(f"bot:{chat}", "one")).receipt.primary_id
        mac.quirks.bridge = False
        message = {
            "text": "two",
            "reply": Message("two", reply_to=first),
            "file": Message(attachments=Attachment(b"x", name="two.png"), reply_to=first),
        }[content]
        result = await clock.run(host.send(f"bot:{chat}", message), within=60)
    assert result.status is Status.SENT
    assert len(mac.chats.from_bot(chat)) == 2


@pytest.mark.parametrize(
    ("code", "data"),
    [
        (-32602, "bridge transport requires an existing chat target"),
        (-32603, "running bridge does not support captioned or threaded attachments"),
        (-32603, {"disposition": "not_started", "detail": "running bridge does not support GUIDs"}),
    ],
)
async def test_what_a_ready_bridge_keeps_refusing_goes_without_it(
    start_host, mac, chat, clock, code, data
):
    mac.quirks.errors["send.tracked"] = {"code": code, "data": data}
    async with start_host(mac) as host:
        await clock.run(host.send(f"bot:{chat}", "hello"), within=60)
    assert mac.chats.texts(chat) == ["hello"]


@pytest.mark.parametrize(
    ("method", "data", "status"),
    [
        ("messages.after", None, Status.FAILED),
        ("send", {"disposition": "not_started"}, Status.FAILED),
        ("send", "Who knows", Status.UNKNOWN_AFTER_SEND),
    ],
)
async def test_an_unknown_code_is_not_tried_again(
    start_host, stock_mac, chat, clock, method, data, status
):
    stock_mac.quirks.errors[method] = {"code": -32077, "message": "New", "data": data}
    async with start_host(stock_mac) as host:
        queued = await host.enqueue(f"bot:{chat}", "hello")
        result = await clock.run(host.result(queued.id, wait=900), within=1000)
    assert result.status is status
    assert "-32077" in result.failure.detail
    assert methods(stock_mac).count("send") == (method == "send")


@pytest.mark.parametrize("code", [-32000, -32002, -32003, -32004])
async def test_a_passing_refusal_is_tried_again(start_host, stock_mac, chat, clock, code):
    stock_mac.quirks.errors["send"] = {"code": code}
    async with start_host(stock_mac) as host:
        await host.enqueue(f"bot:{chat}", "hello")
        await clock.until(lambda: "send" in methods(stock_mac), within=0)
        stock_mac.quirks.errors.clear()
        await clock.until(lambda: stock_mac.chats.texts(chat) == ["hello"], within=60)


async def test_a_garbled_chat_keeps_no_other_from_being_found(start_host, mac):
    mac.messages.add_chat(None, is_group=False)
    group = await mac.new_group()
    async with start_host(mac) as host:
        assert (await host.send(f"bot:{group}", "hello")).status is Status.SENT


async def test_a_copy_that_a_killed_bot_left_is_removed_later(
    start_host, stock_mac, chat, tmp_path, monkeypatch
):
    temporary = tmp_path / "temporary"
    ages = {"msglife-outgoing.orphaned": 7200, "msglife-outgoing.inflight": 60, "other": 7200}
    for name, age in ages.items():
        (temporary / name).mkdir(parents=True)
        (temporary / name / "photo.png").touch()
        os.utime(temporary / name, (time.time() - age,) * 2)
    monkeypatch.setenv("TMPDIR", str(temporary))
    async with start_host(stock_mac) as host:
        await host.send(f"bot:{chat}", Message(attachments=Attachment(b"x", name="map.png")))
    assert {path.name for path in temporary.iterdir()} == {"msglife-outgoing.inflight", "other"}


async def test_the_bridge_can_be_turned_off(start_host, mac, chat):
    async with start_host(mac, bridge=False) as host:
        await host.send(f"bot:{chat}", "hello")
    assert mac.chats.from_bot(chat)[0].wire["transport"] == "applescript"


async def test_a_poll_shows_its_question(start_host, any_mac, chat):
    poll = Poll("Dinner?", ["Pizza", "Sushi"], multiple=True)
    async with start_host(any_mac) as host:
        result = await host.send(f"bot:{chat}", Message(poll=poll))
    sent = any_mac.chats.from_bot(chat)
    options = ("", poll) if any_mac.quirks.bridge else ("1. Pizza\n2. Sushi", None)
    assert [(m.text, m.poll) for m in sent] == [("Dinner?", None), options]
    assert result.receipt.platform_message_ids == tuple(m.id for m in sent)


async def test_a_poll_with_one_option_is_refused(start_host, mac, chat):
    async with start_host(mac) as host:
        with pytest.raises(InvalidMessage, match="two options"):
            await host.send(f"bot:{chat}", Message(poll=Poll("Dinner?", ["Pizza"])))


async def test_changes_that_apple_ignores_are_reported(start_host, mac, chat, clock):
    to = f"bot:{chat}"
    async with start_host(mac) as host:
        id = (await host.send(to, "draft")).receipt.primary_id
        edits = [await host.edit(to, id, f"edit {n}") for n in range(1, 7)]
        clock.skew(180)
        unsend = await host.delete(to, id)
    assert [edit.status for edit in edits] == [Status.SENT] * 5 + [Status.FAILED]
    assert "within 2 minutes" in unsend.failure.detail
    assert mac.chats.texts(chat) == ["edit 5"]


async def test_only_the_six_tapbacks_are_taken(start_host, mac, chat):
    theirs = await mac.say(chat, "Done")
    async with start_host(mac) as host:
        await host.react(f"bot:{chat}", theirs.id, "❤️")
        with pytest.raises(InvalidMessage, match="A tapback is one of"):
            await host.react(f"bot:{chat}", theirs.id, "🎉")
    assert theirs.reactions == ["❤️"]


async def test_an_edit_without_the_bridge_says_what_it_needs(start_host, stock_mac, chat):
    async with start_host(stock_mac) as host:
        result = await host.edit(f"bot:{chat}", "GUID", "new")
    assert result.status is Status.FAILED
    assert "imsg launch" in result.failure.detail


async def test_typing_is_turned_off_after_a_turn_with_no_reply(serve, mac, chat, clock):
    async def think(turn):
        await clock.sleep(10)

    async with serve(think):
        await mac.say(chat, "Hm")
        await clock.until(lambda: chat in mac.messages.typing)
        await clock.until(lambda: chat not in mac.messages.typing, within=20)


async def test_the_last_row_of_a_large_database_is_found_quickly(start_host, mac, chat):
    for _ in range(5000):
        await mac.say(chat, "old")
    async with start_host(mac) as host:
        await host.send(f"bot:{chat}", "one")
        mac.lines.clear()
        await host.send(f"bot:{chat}", "two")
    assert methods(mac) == ["messages.after", "send.tracked", "message.send_status"]
