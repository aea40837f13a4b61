import pytest

from msglife_core import AddressError, Attachment, Button, InvalidMessage, Message, Status
from msglife_core.sdk import Operation
from msglife_core.sdk.simulator import Fault
from msglife_core.testing import crash
from msglife_googlechat.simulator import PERSON

CARD = {"cardId": "status", "card": {"header": {"title": "Build 7"}}}


async def cut_by_a_crash(google, start_host, clock, to, fault):
    google.faults.inject(fault)
    async with start_host(google) as host:
        queued = await host.enqueue(to, "booked", ttl=7 * 86400)
        await clock.until(lambda: google.faults.requests, within=0)
        await crash(host)
    return queued.id


async def outcome(google, start_host, clock, id):
    async with start_host(google) as host:
        return await clock.run(host.result(id, wait=3600), within=3600)


async def test_a_forgotten_request_id_still_posts_once(google, start_host, clock, chat, to):
    id = await cut_by_a_crash(google, start_host, clock, to, Fault.POST_THEN_STALL)
    google.request_ids.clear()

    result = await outcome(google, start_host, clock, id)

    [shown] = google.chats.history(chat)
    assert (result.status, result.receipt.primary_id) == (Status.SENT, shown.id)


async def test_a_known_post_that_cannot_be_read_is_named_by_our_id(
    google, start_host, clock, chat, to, monkeypatch
):
    id = await cut_by_a_crash(google, start_host, clock, to, Fault.POST_THEN_STALL)
    google.request_ids.clear()
    [shown] = google.chats.history(chat)
    answers = [shown, None]
    monkeypatch.setattr(google.chats, "find", lambda *_: answers.pop(0))

    result = await outcome(google, start_host, clock, id)

    our_id = f"{chat}/messages/{shown.wire['clientAssignedMessageId']}"
    assert (result.status, result.receipt.primary_id) == (Status.SENT, our_id)
    assert google.chats.texts(chat) == ["booked"]


async def test_a_known_post_is_asked_for_again_after_an_error(
    google, start_host, clock, chat, to, monkeypatch
):
    id = await cut_by_a_crash(google, start_host, clock, to, Fault.POST_THEN_STALL)
    google.request_ids.clear()
    [shown] = google.chats.history(chat)
    answers, google.missing_status = [shown, None, shown, shown], 503
    monkeypatch.setattr(google.chats, "find", lambda *_: answers.pop(0))

    result = await outcome(google, start_host, clock, id)

    assert (result.receipt.primary_id, google.chats.texts(chat)) == (shown.id, ["booked"])


@pytest.mark.parametrize("missing_status", [403, 404])
async def test_a_day_later_a_missing_message_is_held(
    google, start_host, clock, chat, to, missing_status
):
    id = await cut_by_a_crash(google, start_host, clock, to, Fault.POST_THEN_STALL)
    google.remove(google.chats.history(chat)[0])
    google.request_ids.clear()
    google.missing_status = missing_status
    clock.jump(86400)

    result = await outcome(google, start_host, clock, id)

    assert (result.status, google.chats.texts(chat)) == (Status.UNKNOWN_AFTER_SEND, [])


async def test_a_person_is_written_to_in_their_direct_chat(google, sender):
    chat = await google.new_direct()

    first = await sender.send(f"bot:{PERSON['name']}", "one")
    await sender.send(f"bot:{PERSON['name']}", "two")
    await sender.edit(f"bot:{PERSON['name']}", first.receipt.primary_id, "uno")

    assert google.chats.texts(chat) == ["uno", "two"]
    assert sum(path.endswith("findDirectMessage") for _, path, *_ in google.requests) == 1


@pytest.mark.parametrize(
    "spelling",
    ["https://chat.google.com/room/{}?cls=11", "https://mail.google.com/chat/u/0/#chat/space/{}"],
)
async def test_a_link_to_a_space_is_an_address(google, sender, chat, spelling):
    await sender.send("bot:" + spelling.format(chat.removeprefix("spaces/")), "hello")

    assert google.chats.texts(chat) == ["hello"]


@pytest.mark.parametrize("address", ["AAAA", "spaces/../users", "spaces/A?x=1", "ann@example.org"])
async def test_a_wrong_address_says_what_to_write(sender, address):
    with pytest.raises(AddressError, match="spaces/AAAA"):
        await sender.send(f"bot:{address}", "hello")


async def test_a_message_stands_for_its_thread(google, sender, chat, to):
    first = await sender.send(to, "topic")
    await sender.send(to, Message("more", thread=first.receipt.primary_id))

    topic, more = google.chats.from_bot(chat)
    assert more.thread == topic.wire["thread"]["name"]


async def test_a_reply_to_a_thread_that_is_gone_begins_one_and_says_so(google, sender, chat, to):
    result = await sender.send(to, Message("late", thread=f"{chat}/threads/gone"))

    [shown] = google.chats.from_bot(chat)
    assert result.receipt.parts[0].thread_id == shown.wire["thread"]["name"]


@pytest.mark.parametrize("id", ["7", "spaces/OTHER/messages/a.b", "{}/messages/../../OTHER"])
async def test_only_a_message_of_that_space_can_be_changed(google, sender, chat, to, id):
    with pytest.raises(InvalidMessage, match="not the id of a message"):
        await sender.edit(to, id.format(chat), "changed")
    with pytest.raises(InvalidMessage, match="not the id of a message"):
        await sender.delete(to, id.format(chat))

    assert not google.faults.requests


async def test_a_delete_whose_answer_was_lost_is_a_success(google, sender, clock, chat, to):
    sent = await sender.send(to, "goes")
    google.faults.inject(Fault.POST_THEN_HANG_UP, operation=Operation.DELETE)

    result = await clock.run(sender.delete(to, sent.receipt.primary_id), within=60)

    assert (result.status, google.chats.texts(chat)) == (Status.SENT, [])


async def test_a_stream_whose_preview_was_deleted_is_sent_afresh(google, sender, clock, chat, to):
    async def deltas():
        yield "The beginning"
        while not google.chats.texts(chat):
            await clock.sleep(0.1)
        google.remove(google.chats.from_bot(chat)[0])
        yield " and the end"

    await clock.run(sender.send(to, deltas()), within=60)

    assert google.chats.texts(chat) == ["The beginning and the end"]


async def test_a_picture_shows_and_another_file_is_a_link(google, sender, chat, to):
    urls = ["https://files.example/cat.png", "https://files.example/report.pdf"]
    files = [Attachment(urls[0]), Attachment(urls[1], name="<b>report.pdf")]

    await sender.send(to, Message("Both", attachments=files, native={"cardsV2": [CARD]}))

    [shown] = google.chats.from_bot(chat)
    own, native = shown.wire["cardsV2"]
    picture, link = own["card"]["sections"][0]["widgets"]
    assert (picture["image"]["imageUrl"], native) == (urls[0], CARD)
    assert "<b>" not in link["decoratedText"]["text"]
    assert [url for url, _ in shown.files] == urls


async def test_an_edit_takes_the_buttons_away_and_leaves_the_card(google, sender, chat, to):
    sent = await sender.send(to, Message("Ship?", buttons=["Yes"], native={"cardsV2": [CARD]}))

    await sender.edit(to, sent.receipt.primary_id, "Shipped")

    [shown] = google.chats.from_bot(chat)
    assert (shown.text, shown.buttons, shown.wire["cardsV2"]) == ("Shipped", [], [CARD])


@pytest.mark.parametrize(
    ("message", "complaint"),
    [
        (Message("Go?", buttons=[Button("Go", "x" * 32_000)]), "has room for 31,700"),
        (Message("Go?", native={"cardsV2": CARD}), "cardsV2 must be a list"),
        (Message("Go?", thread="7"), "not a thread"),
    ],
)
async def test_what_chat_would_refuse_is_not_stored(sender, to, message, complaint):
    with pytest.raises(InvalidMessage, match=complaint):
        await sender.enqueue(to, message)


async def test_writes_to_one_space_are_a_second_apart(google, start_host, clock, chat, to):
    async with start_host(google, pace=True) as host:
        await clock.run(host.send(to, ["one", "two", "three"]), within=60)

    first, _, last = google.chats.from_bot(chat)
    assert last.at - first.at >= 1.9


async def test_deleting_a_message_that_is_gone_says_so(google, sender, chat, to, clock):
    sent = await sender.send(to, "hello")
    google.remove(*google.chats.from_bot(chat))
    result = await clock.run(sender.delete(to, sent.receipt.primary_id))

    assert result.failure.kind == "not_found"
