from urllib.parse import quote

import pytest

from msglife_core import Attachment, Markdown, Message
from msglife_core.testing import Fault, crash

ENCRYPTION = {"algorithm": "m.megolm.v1.aes-sha2"}


def id_of(result):
    result.raise_for_status()
    return result.receipt.primary_id


async def test_the_fullest_message_can_be_edited_into_another(start_host, matrix, room, to):
    root = await matrix.new_thread(room)
    async with start_host(matrix) as host:
        sent = await host.send(to, Message('"' * 30_000, thread=root, reply_to=root))
        full = matrix.chats.texts(room)[0]
        edited = await host.edit(to, id_of(sent), "\\" * len(full))

    assert edited.status == "sent"
    assert len(full) > 20_000
    assert matrix.chats.texts(room) == ["\\" * len(full), '"' * (30_000 - len(full))]


async def test_files_keep_their_kind_and_name_when_a_caption_is_edited(
    start_host, matrix, room, to
):
    files = [Attachment(b"png", name="茶 & 1%.png"), Attachment(b"ogg", name="a.ogg", kind="voice")]
    async with start_host(matrix) as host:
        sent = await host.send(to, Message("before", attachments=files))
        id_of(await host.edit(to, id_of(sent), Markdown("**after**")))

    photo, voice = matrix.chats.from_bot(room)
    assert (photo.text, photo.files) == ("after", [("茶 & 1%.png", b"png")])
    assert (photo.wire["msgtype"], photo.wire["filename"]) == ("m.image", "茶 & 1%.png")
    assert photo.wire["url"].startswith("mxc://")
    assert (voice.text, voice.wire["msgtype"]) == ("", "m.audio")


async def test_a_file_is_uploaded_once_for_all_attempts(start_host, matrix, room, to, clock):
    matrix.faults.inject(Fault.RATE_LIMIT)
    matrix.faults.inject(Fault.POST_THEN_HANG_UP)
    async with start_host(matrix) as host:
        id_of(await clock.run(host.send(to, Message(attachments=Attachment(b"1", name="a.txt")))))

    assert [message.files for message in matrix.chats.from_bot(room)] == [[("a.txt", b"1")]]
    assert sum(url.name == "upload" for _, url in matrix.requests) == 1


@pytest.mark.parametrize("removal", ["kick", "ban"])
async def test_a_room_that_removed_the_bot_is_gone_and_one_that_muted_it_is_not(
    start_host, matrix, room, to, removal
):
    muted = await matrix.new_conversation(power_level_content_override={"events_default": 50})
    await matrix.person.call("POST", f"rooms/{room}/{removal}", {"user_id": matrix.bot.id})
    async with start_host(matrix) as host:
        failures = [(await host.send(each, "hi")).failure for each in (to, f"bot:{muted}")]

    assert [failure.kind for failure in failures] == ["permission", "permission"]
    assert [failure.recipient_gone for failure in failures] == [True, False]


async def test_a_failed_upload_leaves_no_doubt(start_host, matrix, room, to, clock):
    matrix.broken["/upload"] = Fault.POST_THEN_HANG_UP
    async with start_host(matrix) as host:
        message = Message(attachments=Attachment(b"1", name="a.txt"))
        result = await clock.run(host.send(to, message, ttl=5))

    assert (result.status, result.failure.posted) == ("failed", "no")


async def test_changes_that_the_server_would_only_pretend_to_make_fail(
    start_host, matrix, room, to
):
    theirs = await matrix.person.write(room, "mine")
    async with start_host(matrix) as host:
        removed = id_of(await host.send(to, "spam"))
        await matrix.person.redact(room, removed)
        results = [
            await host.edit(to, theirs, "hijacked"),
            await host.edit(to, removed, "back"),
            await host.delete(to, "$nothing"),
            await host.react(to, "$nothing", "👍"),
            await host.delete(to, theirs),
        ]
        assert (await host.delete(to, removed)).status == "sent"

    kinds = [result.failure.kind for result in results]
    assert kinds == ["permission", "not_found", "not_found", "not_found", "permission"]


async def test_an_answer_whose_preview_was_removed_is_sent_afresh(
    start_host, matrix, room, to, until
):
    async def deltas():
        yield "The beginning"
        await until(lambda: matrix.chats.texts(room))
        await matrix.person.redact(room, matrix.chats.from_bot(room)[0].id)
        yield " and the end"

    async with start_host(matrix) as host:
        id_of(await host.send(to, deltas()))

    assert matrix.chats.texts(room) == ["The beginning and the end"]


async def test_an_alias_reaches_its_room_and_wrong_addresses_fail(start_host, matrix):
    name = f"ops/{matrix.bot.device}"
    room = await matrix.new_conversation(room_alias_name=name)
    unjoined = await matrix.new_room()
    async with start_host(matrix) as host:
        id_of(await host.send(f"bot:#{name}:localhost", "by alias"))
        unknown = await host.send("bot:#nowhere:localhost", "lost")
        forbidden = await host.send(f"bot:{unjoined}", "uninvited")

    assert matrix.chats.texts(room) == ["by alias"]
    assert (unknown.failure.kind, forbidden.failure.kind) == ("not_found", "permission")


async def test_a_send_in_doubt_stays_in_its_room_when_the_alias_moves(start_host, matrix, until):
    alias = f"#moving-{matrix.bot.device}:localhost"
    entry = f"directory/room/{quote(alias)}"
    old, new = await matrix.new_conversation(), await matrix.new_conversation()
    await matrix.person.call("PUT", entry, {"room_id": old})
    matrix.faults.inject(Fault.POST_THEN_STALL)
    async with start_host(matrix) as host:
        await host.enqueue(f"bot:{alias}", "once")
        await until(lambda: matrix.chats.texts(old))
        await crash(host)
    await matrix.person.call("DELETE", entry)
    await matrix.person.call("PUT", entry, {"room_id": new})
    async with start_host(matrix) as host:
        id_of(await matrix.clock.run(host.send(f"bot:{alias}", "next"), within=600))

    assert (matrix.chats.texts(old), matrix.chats.texts(new)) == (["once"], ["next"])


async def test_deleting_a_message_leaves_no_version_of_it(
    start_host, matrix, room, to, clock, monkeypatch
):
    monkeypatch.setattr("msglife_matrix.client._PAGE_SIZE", 2)
    admin = await matrix.new_user("Admin", admin=True)
    async with start_host(matrix) as host:
        id = id_of(await host.send(to, "secret"))
        for version in range(3):
            id_of(await host.edit(to, id, f"secret {version}"))
        limit = {"messages_per_second": 2, "burst_count": 2}
        path = f"/_synapse/admin/v1/users/{matrix.bot.id}/override_ratelimit"
        await admin.call("POST", path, limit)
        id_of(await host.delete(to, id))

    history = await matrix.person.call("GET", f"rooms/{room}/messages", dir="b", limit=100)
    messages = [event for event in history["chunk"] if event["type"] == "m.room.message"]
    assert [message["content"] for message in messages] == [{}] * 4


@pytest.mark.parametrize("unfurl", [{}, {"unfurl": True}])
async def test_clients_are_asked_for_no_link_preview_by_default(
    start_host, matrix, room, to, unfurl
):
    async with start_host(matrix, **unfurl) as host:
        id = id_of(await host.send(to, "https://example.org/a"))
        (shown,) = matrix.chats.from_bot(room)
        posted = shown.wire
        id_of(await host.edit(to, id, "https://example.org/b"))

    hints = [content.get("com.beeper.linkpreviews") for content in (posted, shown.wire)]
    assert hints == ([None, None] if unfurl else [[], []])


async def test_no_plain_text_enters_a_room_once_it_is_encrypted(start_host, matrix, room, to):
    async with start_host(matrix) as host:
        earlier = id_of(await host.send(to, "in the open"))
        await matrix.person.call("PUT", f"rooms/{room}/state/m.room.encryption/", ENCRYPTION)
        before = len(matrix.requests)
        results = [
            await host.send(to, "secret"),
            await host.send(to, Message(attachments=Attachment(b"secret", name="a.txt"))),
            await host.edit(to, earlier, "secret"),
            await host.react(to, earlier, "👍"),
        ]
        assert {method for method, _ in matrix.requests[before:]} == {"GET"}
        id_of(await host.delete(to, earlier))

    for result in results:
        assert (result.status, result.failure.kind) == ("failed", "permission")
        assert "end-to-end encrypted" in result.failure.detail


@pytest.mark.parametrize("fault", [Fault.ERROR, Fault.HANG_UP])
async def test_nothing_is_sent_while_encryption_cannot_be_ruled_out(
    start_host, matrix, room, to, clock, fault
):
    matrix.broken["m.room.encryption"] = fault
    async with start_host(matrix) as host:
        queued = await clock.run(host.send(to, "careful", timeout=3))
        assert (queued.status, matrix.faults.requests) == ("queued", [])
        matrix.broken.clear()
        id_of(await clock.run(host.result(queued.id, wait=3600)))

    assert matrix.chats.texts(room) == ["careful"]


async def test_the_servers_own_rate_limit_is_waited_out(start_host, matrix, room, to):
    admin = await matrix.new_user("Admin", admin=True)
    limit = {"messages_per_second": 1, "burst_count": 1}
    await admin.call("POST", f"/_synapse/admin/v1/users/{matrix.bot.id}/override_ratelimit", limit)
    async with start_host(matrix) as host:
        id_of(await host.send(to, ["one", "two", "three"]))

    assert matrix.chats.texts(room) == ["one", "two", "three"]
    assert len(matrix.faults.requests) <= 7, "It called again before the wait was over."


async def test_a_revoked_token_keeps_the_queue_for_the_next(
    start_host, matrix, room, to, bot, until
):
    async with start_host(matrix, [bot]) as host:
        id_of(await host.send(to, "before"))
        await matrix.bot.log_in_again()
        queued = await host.enqueue(to, "kept")
        await until(lambda: bot.was_told("M_UNKNOWN_TOKEN"))
        assert (await host.result(queued.id)).status == "queued"

    async with start_host(matrix) as host:
        id_of(await host.result(queued.id, wait=30))

    assert matrix.chats.texts(room) == ["before", "kept"]
