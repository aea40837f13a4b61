import json

import pytest

from msglife_core.sdk import Call, File, InvalidMessage, MediaKind, Operation, Part, RichText
from msglife_matrix import contents
from msglife_matrix.render import to_content

LONGEST_ID = "$" + "e" * 254
# What a federating server adds: ids, hashes, a signature, and up to 30 references to events.
ENVELOPE = 3000
# Padding, a MAC, a signature, and the names of the session and the device.
MEGOLM_FRAME = 300


def call(text="hi", **fields):
    part = Part(text=RichText(text), **fields)
    return Call("t" * 25, "!room", part, to_content(part.text, part.mentions))


def size(content):
    return len(json.dumps(content, ensure_ascii=False, separators=(",", ":")).encode())


@pytest.mark.parametrize("unit", ["a", "😀", '"', "\x01", ">"])
def test_whatever_fits_does_so_as_an_encrypted_edit_of_a_caption(unit):
    count = 70_000
    while not contents.fits(call(unit * count).body):
        count -= 100
    file = File("茶" * 255, MediaKind.VOICE, "audio/ogg", 10**9)
    fullest = call(
        unit * count, files=(file,), thread=LONGEST_ID, target=LONGEST_ID, origin="o" * 50
    )
    upload = {"file": {"url": f"mxc://{'s' * 255}/{'m' * 255}", "key, iv and hash": "k" * 250}}
    message = contents.message(fullest, upload)
    edit = contents.replacement(fullest, message)
    inside = {"room_id": LONGEST_ID, "type": "m.room.message", "content": edit}
    encrypted = (size(inside) + MEGOLM_FRAME) * 4 / 3 + size(contents.in_the_clear(edit))

    assert size(message) > 39_000
    assert encrypted + ENVELOPE <= 65_536


def test_a_message_in_a_thread_is_a_reply_only_if_it_names_one():
    plain = contents.message(call(thread="$root"))["m.relates_to"]
    reply = contents.message(call(thread="$root", reply_to="$other"))["m.relates_to"]

    assert (plain["is_falling_back"], plain["m.in_reply_to"]) == (True, {"event_id": "$root"})
    assert (reply["is_falling_back"], reply["m.in_reply_to"]) == (False, {"event_id": "$other"})


def test_an_edit_drops_old_formatting_stays_silent_and_notifies_only_newcomers():
    original = contents.message(call("> @a:x.org", mentions=True, silent=True, reply_to="$q"))
    edit = contents.replacement(call("@a:x.org @b:x.org", mentions=True, target="$m"), original)

    assert edit["m.mentions"] == {"user_ids": ["@b:x.org"]}
    assert edit["m.new_content"]["m.mentions"] == {"user_ids": ["@a:x.org", "@b:x.org"]}
    assert edit["msgtype"] == edit["m.new_content"]["msgtype"] == "m.notice"
    assert not {"formatted_body", "m.relates_to"} & edit["m.new_content"].keys()


def test_native_options_override_all_but_the_tag():
    content = contents.message(call(native={"msgtype": "m.emote", contents.TRANSACTION: "other"}))
    assert (content["msgtype"], content[contents.TRANSACTION]) == ("m.emote", "t" * 25)


@pytest.mark.parametrize(
    ("part", "complaint"),
    [
        (call(reply_to="42").part, "reply_to id '42'"),
        (Part(operation=Operation.DELETE, target=".."), "starts with"),
        (Part(operation=Operation.REACT, target="$m", emoji="x" * 501), "at most 500"),
        (call(native={"geo": [{"lat": 1.5}]}).part, "1.5 as a string"),
        (call(native={"id": 2**53}).part, "whole numbers below"),
        (call(native={"blob": "x" * 60_000}).part, "exceed"),
        (call("", native={"msgtype": "m.location"}).part, "needs text"),
    ],
)
def test_what_a_server_would_refuse_is_refused_first(part, complaint):
    with pytest.raises(InvalidMessage, match=complaint):
        contents.validate(part)
