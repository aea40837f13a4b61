"""One message to many chats: who is gone, and how often its files are uploaded."""

import pytest

from msglife_core import Attachment, Message
from msglife_telegram.simulator._wire import Uploaded

PHOTO = Attachment(b"pixels", name="sale.png")


def uploads(telegram):
    given = (value for _, params in telegram.calls for value in params.values())
    return [value.name for value in given if isinstance(value, Uploaded)]


@pytest.fixture
async def chats(telegram):
    return [await telegram.new_conversation() for _ in range(5)]


@pytest.fixture
async def broadcast(telegram, start_host, clock):
    async def broadcast(chats, *attachments, **options):
        message = Message("Sale", attachments=attachments)
        sale = await host.broadcast([f"bot:{chat}" for chat in chats], message, **options)
        await clock.run(sale.wait(), within=60)
        return {each.to: each.failure.recipient_gone async for each in sale.undelivered()}

    async with start_host(telegram) as host:
        yield broadcast


@pytest.mark.parametrize(
    "attachments", [[], [PHOTO], [PHOTO, PHOTO]], ids=["text", "photo", "album"]
)
async def test_those_who_are_gone_are_told_from_other_failures(
    telegram, chats, broadcast, attachments
):
    blocked, deleted, *_ = chats
    group = await telegram.new_group()
    telegram.block(blocked)
    telegram.deactivate(deleted)
    telegram.block(group)
    other = f"{await telegram.new_direct_messages(7)}/8"

    missed = await broadcast([*chats, group, "99", other], *attachments)

    gone = {f"bot:{chat}": True for chat in (blocked, deleted, group, "99")}
    assert missed == gone | {f"bot:{other}": False}


@pytest.mark.parametrize(
    "names", [["a.png"], ["a.pdf"], ["a.gif"], ["a.mp4"], ["a.png", "b.mp4"], ["a.png", "b.pdf"]]
)
async def test_each_file_is_uploaded_once(telegram, chats, broadcast, names):
    files = [(name, name.encode()) for name in names]

    assert not await broadcast(chats, *(Attachment(data, name=name) for name, data in files))

    assert uploads(telegram) == names
    for chat in chats:
        assert [file for sent in telegram.chats.from_bot(chat) for file in sent.files] == files


async def test_a_file_id_that_stops_working_is_replaced(telegram, chats, broadcast):
    await broadcast(chats[:2], PHOTO, key="sale")
    telegram.forget_files()

    assert not await broadcast(chats[:3], PHOTO, key="sale")
    assert not await broadcast(chats, PHOTO, key="sale")

    assert len(uploads(telegram)) == 2
    assert all("photo" in sent.wire for chat in chats for sent in telegram.chats.from_bot(chat))


async def test_the_id_of_a_converted_file_is_not_tried(telegram, chats, broadcast):
    assert not await broadcast(chats, Attachment(b"silent film", name="loop.mp4"))
    assert (len(uploads(telegram)), telegram.refusals) == (len(chats), [])


async def test_a_group_is_not_gone_because_a_private_reply_is_blocked(
    telegram, chat, start_host, witness, clock
):
    async def answer(turn):
        return Message(attachments=[PHOTO, PHOTO])

    group = await telegram.new_group()
    telegram.block(chat)
    async with start_host(telegram, [witness], handler=answer):
        await telegram.use_command(group, "photos", private=True)
        await clock.until(lambda: witness.undelivered, within=5)
    failure = witness.undelivered[0].failure
    assert ("USER_IS_BLOCKED" in failure.detail, failure.recipient_gone) == (True, False)
