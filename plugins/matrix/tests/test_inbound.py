import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from msglife_matrix.inbound import mentions, to_event

ME = "@bot:example.org"
PILL = '<a href="https://matrix.to/#/%40bot%3Aexample.org">R &amp; D</a>'


def raw(content, **fields):
    return {
        "type": "m.room.message",
        "event_id": "$e",
        "sender": "@ada:example.org",
        "origin_server_ts": 5000,
        "content": content,
        **fields,
    }


def read(content, **fields):
    return to_event(raw(content, **fields), "!room", ME, name="Ada", now=100)


def test_time_follows_the_events_age_not_the_servers_clock():
    assert read({"body": "hi"}, unsigned={"age": 2000}).sent_at == 98
    assert read({"body": "hi"}).sent_at == 5


def test_a_threads_stand_in_reply_is_no_reply():
    relation = {"rel_type": "m.thread", "event_id": "$root", "m.in_reply_to": {"event_id": "$last"}}
    reply = read({"body": "hi", "m.relates_to": relation})
    plain = read({"body": "hi", "m.relates_to": relation | {"is_falling_back": True}})

    assert (reply.thread, reply.reply_to) == ("$root", "$last")
    assert (plain.thread, plain.reply_to) == ("$root", None)


def test_only_the_quote_that_a_client_added_is_removed():
    reply = {"m.relates_to": {"m.in_reply_to": {"event_id": "$q"}}}
    assert read({"body": f"> <{ME}> one\n> two\n\nwhy?", **reply}).text == "why?"
    assert read({"body": "> my own\n\nwhy?", **reply}).text == "> my own\n\nwhy?"


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ({"body": f"{ME}: /stop"}, "/stop"),
        ({"body": "R & D: /stop", "formatted_body": f"{PILL}: /stop"}, "/stop"),
        ({"body": "ask R & D now", "formatted_body": f"ask {PILL} now"}, "ask R & D now"),
        ({"body": ME}, ME),
    ],
)
def test_a_leading_mention_is_removed(content, text):
    assert read(content).text == text


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ({"m.mentions": {"user_ids": [ME]}}, True),
        ({"m.mentions": {"room": True}}, False),
        ({"m.mentions": {}, "body": ME}, False),
        ({"m.mentions": {"user_ids": ME}}, False),
        ({"body": f"hi {ME}."}, True),
        ({"body": f"hi {ME}.uk"}, False),
        ({"formatted_body": PILL}, True),
        ({"formatted_body": f"<mx-reply>{PILL}</mx-reply>hi"}, False),
        ({"formatted_body": '<a href="https://matrix.to/#/' + "x" * 60_000}, False),
    ],
)
def test_the_text_is_searched_for_mentions_only_if_the_client_lists_none(content, expected):
    assert mentions(raw(content), ME) is expected


def test_a_files_name_is_not_its_caption():
    content = {"msgtype": "m.image", "body": "a.png", "url": "mxc://example.org/id"}
    bare, captioned = read(content), read(content | {"filename": "b.png"})

    assert (bare.text, bare.media[0].name, bare.media[0].kind) == ("", "a.png", "photo")
    assert (captioned.text, captioned.media[0].name) == ("a.png", "b.png")


@pytest.mark.parametrize("url", ["https://example.org/a", "mxc://../id", "mxc://example.org/../a"])
def test_only_a_well_formed_content_uri_is_ever_fetched(url):
    assert read({"msgtype": "m.file", "body": "a", "url": url}).media == ()


def test_a_deleted_message_is_no_event():
    assert read({}) is None


KEYS = st.sampled_from(
    [
        *("body", "formatted_body", "msgtype", "url", "filename", "info", "size", "mimetype"),
        *("m.relates_to", "rel_type", "event_id", "m.in_reply_to", "m.new_content"),
        *("m.mentions", "user_ids", "dev.msglife.origin"),
    ]
)
LEAVES = st.sampled_from([None, True, -1, "", "$e", "m.replace", "m.thread", "m.file", "mxc://a/b"])
VALUES = st.recursive(
    LEAVES, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=8
)


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.dictionaries(KEYS, VALUES))
def test_no_content_can_stop_the_sync(content):
    assert mentions(raw(content), ME) is False
    if event := read({"body": "hi"} | content):
        assert isinstance(event.text, str)
        assert {event.thread, event.reply_to, event.message_id} <= {None, "$e"}
