from msglife_core.sdk import RichText, Span, Style
from msglife_imessage.render import encode


def test_ranges_count_utf16_units_of_the_text_as_sent():
    spans = (
        Span(Style.LINK, 2, 6, "https://example.org"),
        Span(Style.BOLD, 7, 15),
        Span(Style.ITALIC, 12, 15),
    )
    body = encode(RichText("🫖 docs very hot", spans))
    assert body.text == "🫖 docs (https://example.org) very hot"
    assert body.formatting == (
        {"start": 30, "length": 5, "styles": ["bold"]},
        {"start": 35, "length": 3, "styles": ["bold", "italic"]},
    )


def test_every_line_of_a_quote_is_marked():
    assert encode(RichText.styled("one\ntwo", Style.QUOTE)).text == "> one\n> two"


def test_what_applescript_cannot_carry_is_replaced():
    assert encode(RichText("a\0b\ud800")).text == "a\ufffdb\ufffd"
