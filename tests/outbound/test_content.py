import io
import tracemalloc
from pathlib import Path

import pytest

from msglife_core import Attachment, Button, InvalidMessage, Markdown, Message, Poll
from msglife_core.sdk import Capability, MediaMode
from msglife_core.testing import FakeChat


async def test_a_queued_file_arrives_although_it_was_deleted(start_host, chat, tmp_path):
    chart = tmp_path / "chart.png"
    chart.write_bytes(content := bytes(range(256)) * 9000)
    chat.online = False
    async with start_host(chat) as host:
        await host.enqueue(chat.address, Message("Sales", attachments=chart))
    chart.unlink()
    chat.online = True
    async with start_host(chat) as host:
        await chat.idle(host)
    [message] = chat.messages()
    assert (message.text, message.files) == ("Sales", [("chart.png", content)])


async def test_taking_in_a_large_file_does_not_hold_it_in_memory(start_host, chat, tmp_path):
    (tmp_path / "big.bin").write_bytes(bytes(30_000_000))
    chat.online = False
    async with start_host(chat) as host:
        tracemalloc.start()
        await host.enqueue(chat.address, Message(attachments=tmp_path / "big.bin"))
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert peak < 10_000_000


@pytest.mark.parametrize(
    ("profile", "source", "cause"),
    [
        ({}, "/no/such/chart.png", "chart.png cannot be read: No such file"),
        ({}, b"", "is empty"),
        ({"max_attachment_bytes": 3}, b"four", "limit of 3 bytes"),
        ({"media_mode": MediaMode.URL_ONLY}, b"data", "only by URL"),
        ({"media_mode": MediaMode.LINK}, b"data", "public_url"),
    ],
)
async def test_an_attachment_that_cannot_go_fails_at_once(
    start_host, clock, profile, source, cause
):
    chat = FakeChat(clock, **profile)
    async with start_host(chat) as host:
        with pytest.raises(InvalidMessage, match=cause):
            await host.send(chat.address, Message("text", attachments=source))
    assert chat.faults.requests == []


async def test_a_files_name_cannot_carry_a_path_or_a_header(start_host, chat):
    async with start_host(chat) as host:
        await host.send(chat.address, Message(attachments=Attachment(b"x", name='../a"\r\nb.txt')))
    assert chat.messages()[0].files[0][0] == "a__b.txt"


async def test_text_too_long_for_a_caption_goes_first_and_buttons_last(start_host, clock):
    chat = FakeChat(clock, caption_limit=5)
    photos = [Attachment(b"1", name="a.png"), Attachment(b"2", name="b.png")]
    async with start_host(chat) as host:
        message = Message("a long caption", attachments=photos, buttons=["OK"], reply_to="9")
        result = await host.send(chat.address, message)
    assert [part.kind for part in result.receipt.parts] == ["text", "media", "media"]
    assert [(m.reply_to, m.buttons) for m in chat.messages()] == [
        ("9", []),
        (None, []),
        (None, [Button("OK")]),
    ]


@pytest.mark.parametrize(
    ("capability", "message", "words"),
    [
        ("silent", Message("x", silent=True), "silent messages"),
        ("thread", Message("x", thread="t"), "threads"),
        ("poll", Message(poll=Poll("q", ["a", "b"])), "polls"),
        ("media", Message(attachments=b"x"), "attachments"),
        ("payload", Message("x", native={"a": 1}), "native options"),
    ],
)
async def test_what_a_channel_cannot_do_refuses_the_whole_list(
    start_host, clock, capability, message, words
):
    chat = FakeChat(clock, without=[capability])
    async with start_host(chat) as host:
        with pytest.raises(InvalidMessage, match=f"does not support {words}"):
            await host.send(chat.address, ["fine", message])
    assert chat.texts() == []


async def test_declared_fallbacks_become_text(start_host, clock):
    lacking = [Capability.POLL, Capability.BUTTONS, Capability.NATIVE_QUOTE]
    chat = FakeChat(clock, without=lacking, fallbacks=lacking)
    async with start_host(chat) as host:
        await host.send(chat.address, Message(poll=Poll("Tea?", ["yes", "no"])))
        await host.send(
            chat.address, Message("Go", buttons=["A", Button("Docs", url="https://example.org")])
        )
        await host.send(chat.address, Message("Agreed", reply_to="1", quote="Tea?"))
    assert chat.texts()[:2] == ["Tea?\n1. yes\n2. no", "Go\n\n1. A\n2. Docs: https://example.org"]
    assert chat.texts()[2].endswith("Tea?\n\nAgreed")


async def test_a_frameworks_own_objects_pass_through_native(start_host, chat):
    class Embed:
        def to_dict(self):
            return {"title": "t"}

    async with start_host(chat) as host:
        await host.send(chat.address, Message("x", native={"embeds": [Embed()]}))
        with pytest.raises(InvalidMessage, match="must be JSON"):
            await host.send(chat.address, Message("x", native={"embeds": object()}))
    assert chat.messages()[0].wire["embeds"] == [{"title": "t"}]


async def test_an_edit_that_outgrows_its_message_loses_no_text(start_host, clock):
    chat = FakeChat(clock, text_limit=12)
    async with start_host(chat) as host:
        id = (await host.send(chat.address, "short")).receipt.primary_id
        await host.edit(chat.address, id, Markdown("first part\n\nsecond part"))
        await host.react(chat.address, id, "👍")
    assert chat.texts() == ["first part", "second part"]
    assert chat.messages()[0].reactions == ["👍"]


@pytest.mark.parametrize("in_memory", [io.BytesIO, bytearray, memoryview])
def test_a_buffer_is_one_attachment(in_memory):
    assert Message(attachments=in_memory(b"a\nb\n")).attachments == (Attachment(b"a\nb\n"),)


def test_an_open_file_is_refused_and_not_sent_line_by_line():
    with Path(__file__).open("rb") as file, pytest.raises(InvalidMessage, match="path or bytes"):
        Message(attachments=file)


def test_numbers_serve_as_labels_and_values():
    assert Message(buttons=[1, Button("Two", 2)]).buttons == ((Button("1"), Button("Two", "2")),)
    assert Poll("Stars?", range(1, 3)).options == ("1", "2")


def test_generated_rows_of_buttons_stay_rows():
    assert Message(buttons=([label] for label in "ab")).buttons == ((Button("a"),), (Button("b"),))


@pytest.mark.parametrize("buttons", ["Yes", Button("Yes"), {"Yes": "y"}, [{"text": "Yes"}]])
def test_buttons_of_another_shape_are_refused(buttons):
    with pytest.raises(InvalidMessage, match="Buttons"):
        Message(buttons=buttons)


async def test_an_empty_item_does_not_spoil_a_list(start_host, chat):
    async with start_host(chat) as host:
        await host.send(chat.address, ["a", "", Markdown(" "), "b"])
    assert chat.texts() == ["a", "b"]
