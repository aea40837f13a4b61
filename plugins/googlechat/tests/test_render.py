"""What is encoded is read back by markdown-it, a CommonMark parser."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from msglife_core import Markdown
from msglife_core.sdk import RichText, Span, Style
from msglife_googlechat.render import to_markdown
from msglife_googlechat.simulator import read_markdown

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)
PIECES = [
    *"*_~`\\[]()<>&#!|-+=.:;\"' \t\n\xa0aé茶1😀",
    *("\n\n", "    ", "```", "1. ", "&amp;", "&#35;", "<b>", "---", "[a]: b", "<users/all>"),
    *("https://example.org/a_b*c", "https://example.org/a|b", '<chat-user data-user="users/1">'),
]
awkward = st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join)
TAGS = {Style.BOLD: "strong", Style.ITALIC: "em", Style.STRIKE: "s", Style.LINK: "a"}
TAGS[Style.CODE] = "code"


@seeded
@given(awkward)
def test_literal_text_shows_as_typed_and_pings_nobody(text):
    shown = read_markdown(to_markdown(RichText(text), mentions=False))

    assert (shown.text, shown.mentioned) == (text.strip("\n"), set())
    assert set().union(*shown.styles) <= {"a"}


@seeded
@given(st.lists(st.tuples(awkward, st.sets(st.sampled_from(list(TAGS)))), min_size=1, max_size=4))
def test_each_style_covers_its_own_characters_and_no_others(stretches):
    text, spans, expected = "", [], []
    for words, styles in stretches:
        end = len(text) + len(words)
        spans += [Span(s, len(text), end, "https://example.org/(a") for s in TAGS if s in styles]
        text += words
        expected += [{TAGS[style] for style in styles} - {"a"} for c in words if not c.isspace()]

    shown = read_markdown(to_markdown(RichText(text, tuple(spans)), mentions=False))

    assert (shown.text, shown.mentioned) == (text.strip("\n"), set())
    looks = zip(shown.text, shown.styles, strict=True)
    assert [styles - {"a"} for c, styles in looks if not c.isspace()] == expected


@seeded
@given(awkward, st.booleans())
def test_nothing_breaks_out_of_a_code_block(code, is_quoted):
    styles = [Style.QUOTE] * is_quoted + [Style.CODE_BLOCK]
    text = RichText(code, tuple(Span(style, 0, len(code)) for style in styles))

    shown = read_markdown(to_markdown(text, mentions=True))

    assert (shown.text, shown.mentioned) == (code, set())
    assert all("pre" in styles for styles in shown.styles)


@pytest.mark.parametrize(
    ("source", "wire"),
    [
        ("# Title\n\n**Note:** max_age is *low*", "**Title**\n\n**Note:** max_age is *low*"),
        ("one\ntwo", "one  \ntwo"),
        ("> said\n\nafter", "> said\n\nafter"),
        ("```python\nx = 1\n```", "```\nx = 1\n```"),
        ("[docs](https://example.org/a_(b))", "[docs](https://example.org/a_%28b%29)"),
        ("see https://example.org/_a_.", "see <https://example.org/_a_>."),
        ("[us](mailto:a@example.org)", "[us](mailto:a@example.org)"),
    ],
)
async def test_ordinary_markdown_stays_ordinary(google, sender, chat, to, source, wire):
    await sender.send(to, Markdown(source))

    [shown] = google.chats.from_bot(chat)
    assert (shown.wire["text"], shown.wire["markupSyntax"]) == (wire, "MARKUP_SYNTAX_MARKDOWN")


@pytest.mark.parametrize(
    "tag", ["<users/all>", "<USERS/ALL>", "<users/a@b.c>", "<chat-user data-user=users/all>"]
)
@pytest.mark.parametrize("style", [Style.BOLD, Style.CODE, Style.CODE_BLOCK, Style.LINK])
def test_no_form_of_mention_survives_anywhere(tag, style):
    text = RichText.styled(tag, style, f"https://example.org/{tag}")

    assert not read_markdown(to_markdown(text, mentions=False)).mentioned


def test_an_allowed_mention_is_written_as_markdown_has_it():
    markdown = to_markdown(RichText("hi <users/42> <b>"), mentions=True)

    assert markdown == 'hi <chat-user data-user="users/42"> \\<b>'
