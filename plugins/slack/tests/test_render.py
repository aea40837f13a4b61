import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from msglife_core import Markdown, Message
from msglife_core.sdk import RichText, Span, Style
from msglife_slack.render import render
from msglife_slack.simulator._content import read

PIECES = [
    *"*_~`<>&|\\()[] \n茶😀.",
    *("```", "&amp;", "&lt;", ":tada:", "@here", "<!channel>", "<@U012345678>", "<!subteam^S01>"),
    *("https://example.org/a_b", "<https://example.org|bank>", "word"),
]
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join)
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def as_read(text, mentions=False):
    body = render(text, mentions)
    return read({"text": body.text, "blocks": body.blocks})


@seeded
@given(texts)
def test_literal_text_reads_as_typed_and_pings_nobody(text):
    content = as_read(RichText(text))
    assert (content.text, content.pinged) == (text, False)


@seeded
@given(
    st.lists(
        st.tuples(texts, st.sampled_from([None, *(s for s in Style if s != "mention")])),
        min_size=1,
        max_size=5,
    )
)
def test_formatting_changes_nothing_but_line_breaks(pieces):
    text = RichText()
    for piece, style in pieces:
        text += RichText.styled(piece, style, "https://example.org") if style else RichText(piece)
    if text.text.strip():
        content = as_read(text)
        assert content.text.replace("\n", "") == text.text.replace("\n", "")
        assert not content.pinged


@pytest.mark.parametrize("label", ["", "|Night Desk"])
@pytest.mark.parametrize("target", ["!here", "!channel", "@U012345678", "!subteam^S01"])
def test_a_mention_pings_only_when_asked_for_and_outside_code(target, label):
    tag = f"<{target}{label}>"
    assert "<" not in as_read(RichText(f"hi {tag}"), mentions=True).text
    assert as_read(RichText(f"hi {tag}"), mentions=True).pinged
    assert not as_read(RichText(f"hi {tag}")).pinged
    for style in (Style.CODE, Style.CODE_BLOCK):
        assert not as_read(RichText.styled(tag, style), mentions=True).pinged


def test_a_tag_split_by_formatting_is_no_mention():
    assert not as_read(RichText("<!here>", (Span(Style.BOLD, 0, 3),)), mentions=True).pinged


@pytest.mark.parametrize(
    ("text", "url"),
    [
        ("See https://example.org/a.", "https://example.org/a"),
        ("(https://example.org/a_(b))", "https://example.org/a_(b)"),
        ("见 https://example.org/a，请填。", "https://example.org/a"),
        ("In https://example.org/__init__ now", "https://example.org/__init__"),
        ("<https://example.org/a|label>", "https://example.org/a"),
        ("<https://example.org/?a=1&b=2>", "https://example.org/?a=1&b=2"),
    ],
)
def test_a_bare_url_is_a_link(text, url):
    [section] = render(RichText(text), False).blocks[0]["elements"]
    assert [e for e in section["elements"] if e["type"] == "link"] == [{"type": "link", "url": url}]


def test_with_mentions_a_link_tag_is_a_link():
    [section] = render(RichText("<https://example.org|the docs>"), True).blocks[0]["elements"]
    assert section["elements"] == [
        {"type": "link", "url": "https://example.org", "text": "the docs"}
    ]


def test_short_codes_are_emoji_only_where_markdown_found_them():
    codes = ":rocket::+1::skin-tone-3:"
    text = RichText(codes, (Span(Style.BOLD, 0, 25),), (Span(Style.EMOJI, 0, 25),))
    assert as_read(text).text == "🚀👍🏼"
    assert as_read(RichText(codes)).text == codes


def test_a_link_that_slack_might_refuse_is_spelt_out():
    assert as_read(RichText.styled("call", Style.LINK, "tel:123")).text == "call (tel:123)"


async def test_markdown_becomes_structure(slack, channel, start_host, send):
    source = "**a _b_** [c](https://example.org)\n\n> f\n\n```\n  g\n```"
    async with start_host(slack) as host:
        await send(host, Markdown(source))

    [message] = slack.chats.from_bot(channel)
    section, quote, *_, code = message.wire["blocks"][0]["elements"]
    assert {"type": "text", "text": "b", "style": {"bold": True, "italic": True}} in section[
        "elements"
    ]
    assert {"type": "link", "url": "https://example.org", "text": "c"} in section["elements"]
    assert message.text.startswith("a b c\n\nf\n")
    assert quote == {"type": "rich_text_quote", "elements": [{"type": "text", "text": "f"}]}
    assert code == {"type": "rich_text_preformatted", "elements": [{"type": "text", "text": "  g"}]}


@pytest.mark.parametrize("word", ["&&&", "茶茶茶", "**x**"])
async def test_every_part_is_within_the_limits_of_an_edit(slack, channel, start_host, send, word):
    async with start_host(slack) as host:
        result = await send(host, Message(Markdown(f"{word} " * 900)))

    shown = slack.chats.from_bot(channel)
    assert result.receipt.platform_message_ids == tuple(message.id for message in shown)
    assert slack.calls.count("chat.postMessage") == len(shown) > 1
    assert all(len(message.wire["text"].encode()) <= 4000 for message in shown)
    assert " ".join(m.text for m in shown).split() == [re.sub(r"\*", "", word)] * 900
