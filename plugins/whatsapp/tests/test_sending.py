"""What the reader sees, and what is refused before it is stored."""

import pytest

from msglife_core import AddressError, Attachment, Button, InvalidMessage, Markdown, Message
from msglife_core.testing import Fault
from msglife_whatsapp import template

JOINER = "\N{WORD JOINER}"
PHOTO = Attachment(b"pixels", name="cat.png")


@pytest.mark.parametrize(
    ("source", "wire"),
    [
        ("**bold** _slant_ ~~gone~~ `a*b*`", "*bold* _slant_ ~gone~ `a*b*`"),
        ("# Title with **bold**", "*Title with bold*"),
        ("**one _two_**\n**three\nfour**", "*one _two_*\n*three*\n*four*"),
        ("un**believ**able, 这是**重点**内容", "unbelievable, 这是重点内容"),
        ("**2 \\* 3**", "2 * 3"),
        ("_[docs](https://example.org/a_b)_", "docs (https://example.org/a_b)"),
        ("**[docs](https://example.org)**", "*docs (https://example.org)*"),
        ("> one\n> **two**", "> one\n> *two*"),
        ("```python\nx = *a*\n```", "```x = *a*```"),
        ("12*8*5 and snake_case_name", "12*8*5 and snake_case_name"),
        ("https://example.org/_a_/~b~", "https://example.org/_a_/~b~"),
        ("\\*stars\\*", f"{JOINER}*stars*"),
    ],
)
async def test_markdown_uses_only_markers_that_would_work(whatsapp, host, to, source, wire):
    await host.send(to, Markdown(source))

    assert whatsapp.requests[-1]["text"] == {"body": wire, "preview_url": False}


async def test_a_person_without_a_number_is_written_to_by_user_id(whatsapp, host):
    person = whatsapp.new_person(has_phone=False)
    await host.send(f"bot:{person.user_id}", "hello")

    assert "to" not in whatsapp.requests[-1]
    assert whatsapp.chats.texts(person.user_id) == ["hello"]


@pytest.mark.parametrize("address", ["4155551212", "14155551212", "+0123456789", "+1", "us.1"])
async def test_an_address_that_could_reach_a_stranger_is_refused(host, address):
    with pytest.raises(AddressError, match="country code"):
        await host.send(f"bot:{address}", "hello")


@pytest.mark.parametrize(
    ("buttons", "form"),
    [
        (["Yes", "No", "Later"], "button"),
        (["1", "2", "3", "4"], "list"),
        (["A label of 21 letters"], "list"),
        ([Button("Same", "1"), Button("Same", "2")], "list"),
        ([Button("Docs", url="https://example.org")], "cta_url"),
    ],
)
async def test_buttons_take_the_form_that_holds_them(whatsapp, host, chat, to, buttons, form):
    message = Message("Which?", buttons=buttons)
    await host.send(to, message)

    [shown] = whatsapp.chats.from_bot(chat)
    assert (shown.wire["interactive"]["type"], shown.buttons) == (form, list(*message.buttons))


@pytest.mark.parametrize(
    ("message", "kind", "name"),
    [
        (Message("look", attachments=[PHOTO]), "image", ""),
        (Message(attachments=[PHOTO], buttons=["Keep"]), "interactive", ""),
        (Message(attachments=[Attachment(b"x", name="a.png", kind="file")]), "document", "a.png"),
        (Message(attachments=[Attachment(b"x", name="a.mp3")]), "audio", ""),
        (Message("listen", attachments=[Attachment(b"x", name="a.mp3")]), "document", "a.mp3"),
        (Message(attachments=[Attachment(b"a,b", name="数据.csv")]), "document", "数据.csv"),
    ],
)
async def test_a_file_and_its_text_arrive_together(whatsapp, host, chat, to, message, kind, name):
    await host.send(to, message)

    [shown] = whatsapp.chats.from_bot(chat)
    assert (shown.wire["type"], shown.files) == (kind, [(name, message.attachments[0].source)])
    assert message.text in shown.text


@pytest.mark.parametrize("fault", [Fault.RATE_LIMIT, Fault.HANG_UP])
async def test_a_file_is_uploaded_once_however_often_it_is_tried(
    whatsapp, host, chat, to, clock, fault
):
    whatsapp.faults.inject(fault)
    await clock.run(host.send(to, Message(attachments=[PHOTO]), timeout=99), within=99)

    assert (len(whatsapp.chats.from_bot(chat)), len(whatsapp.files)) == (1, 1)


async def test_a_failed_upload_leaves_nothing_in_doubt(whatsapp, host, chat, to, clock):
    whatsapp.errors.append((500, {"code": 1}))
    await clock.run(host.send(to, Message("look", attachments=[PHOTO])), within=10)

    assert whatsapp.chats.texts(chat) == ["look"]


async def test_native_options_are_merged_in_depth(whatsapp, host, to):
    footer = {"footer": {"text": "Acme"}}
    await host.send(to, Message("Sure?", buttons=["Yes"], native={"interactive": footer}))

    assert whatsapp.requests[-1]["interactive"].keys() == {"type", "action", "body", "footer"}


async def test_a_template_takes_named_values(whatsapp, host, chat, to):
    whatsapp.templates["reminder", "de"] = "Bis {{day}}"
    await host.send(to, template("reminder", "de", {"day": "Freitag"}))

    assert whatsapp.chats.texts(chat) == ["Bis Freitag"]


@pytest.mark.parametrize("values", ["Ann", [None]])
def test_a_template_refuses_values_that_would_show_wrongly(values):
    with pytest.raises(InvalidMessage):
        template("hello", "en", values)


async def test_buttons_in_a_group_become_text(whatsapp, host):
    group = await whatsapp.new_group()
    await host.send(f"bot:{group}", Message("Which?", buttons=["Tea"]))

    assert whatsapp.chats.texts(group) == ["Which?\n\n1. Tea"]


@pytest.mark.parametrize(
    ("message", "complaint"),
    [
        (Message("x", buttons=list("abcdefghijk")), "at most 10 choices"),
        (Message("x", buttons=["y" * 25]), "limit of 24"),
        (Message("x", buttons=[Button("y", "z" * 257)]), "limit of 256"),
        (Message("x", buttons=["Same", "Same"]), "a value of its own"),
        (Message("x", buttons=["a", Button("b", url="https://example.org")]), "only one"),
        (Message("x", buttons=[Button("b", url="tel:1")]), "http or https"),
        (Message("x", attachments=[PHOTO], buttons=list("abcd")), "Under an attachment"),
        (Message(attachments=[Attachment(bytes(5_000_001), name="a.png")]), "5 MB"),
        (
            Message(
                attachments=[Attachment(bytes(500_001), name="a.webp", media_type="image/webp")]
            ),
            "0.5 MB",
        ),
        (Message("x", native={"type": "location"}), "whole message"),
        (Message(native={"context": {}}), "need a `type`"),
        (Message("x", native={"to": "+14155550000"}), "cannot set `to`"),
    ],
)
async def test_what_whatsapp_would_refuse_is_not_stored(host, to, message, complaint):
    with pytest.raises(InvalidMessage, match=complaint):
        await host.enqueue(to, message)


async def test_one_person_gets_a_burst_and_then_holds_up_nobody(
    whatsapp, start_host, chat, to, clock
):
    other = await whatsapp.new_conversation()
    async with start_host(whatsapp, pace=True) as host:
        await host.enqueue(to, [str(number) for number in range(46)])
        await clock.until(lambda: len(whatsapp.requests) == 45, within=5)
        await clock.run(host.send(f"bot:{other}", "hello"), within=1)
        assert len(whatsapp.chats.texts(chat)) == 45
        await clock.until(lambda: len(whatsapp.chats.texts(chat)) == 46, within=300)


@pytest.mark.parametrize("words", [300, 1000])
async def test_long_text_is_split_so_that_its_end_fits_above_buttons(
    whatsapp, host, chat, to, words
):
    await host.send(to, Message("word " * words, buttons=["Yes"]))

    *earlier, last = whatsapp.chats.from_bot(chat)
    assert " ".join(whatsapp.chats.texts(chat)).split() == ["word"] * words
    assert ([m.buttons for m in earlier], last.buttons[0].label) == ([[]], "Yes")


async def test_json_goes_as_a_text_document(whatsapp, host, chat, to):
    await host.send(to, Message(attachments=[Attachment(b"{}", name="a.json")]))

    assert [message.files for message in whatsapp.chats.from_bot(chat)] == [[("a.json", b"{}")]]
