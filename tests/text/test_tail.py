import pytest

from msglife_core._text.markdown import parse
from msglife_core._text.tail import tail
from msglife_core.sdk import Style

LINES = "".join(f"line *{n}*\n" for n in range(200))


def code_blocks(source):
    text = parse(tail(source, 200, markdown=True))
    return [
        (s.value, text.text[s.start : s.end]) for s in text.spans if s.style is Style.CODE_BLOCK
    ]


def test_short_source_is_whole():
    assert tail("  short", 7, markdown=True) == "  short"


@pytest.mark.parametrize(
    ("source", "opening"),
    [(LINES, "line"), ("word " * 400, "word"), ("👨‍👩‍👧" * 400, "👨"), ("x" * 2000, "x")],
    ids=["lines", "words", "emoji", "unbroken"],
)
def test_start_is_at_a_break_and_moves_rarely(source, opening):
    starts = set()
    for end in range(201, len(source)):
        shown = tail(source[:end], 200, markdown=False)
        assert source[:end].endswith(shown)
        assert shown.startswith(opening)
        assert 50 <= len(shown) <= 200
        starts.add(end - len(shown))
    assert len(starts) <= len(source) / 100


@pytest.mark.parametrize(
    "opening",
    ["```py\n", "~~~py\n```\n", "````py\n```\n", "```py\n    ```\n", "```\na\n```\n```py\n"],
)
def test_open_fence_is_reopened(opening):
    [(language, code)] = code_blocks(opening + LINES)
    assert language == "py"
    assert LINES.endswith(f"\n{code}\n")


@pytest.mark.parametrize("opening", ["```py\na\n````\n", "```inline``` code\n"])
def test_closed_fence_stays_closed(opening):
    assert code_blocks(opening + LINES) == []


@pytest.mark.parametrize("ornament", ["~~~ Menu ~~~\n", "Menu\n\n~~~~~\n\n"])
def test_an_ornament_is_not_repeated(ornament):
    assert LINES.endswith(tail(ornament + LINES, 200, markdown=True))


def test_tildes_that_close_are_reopened_in_text_from_windows():
    assert len(code_blocks(f"~~~\n{LINES}~~~\nAfter".replace("\n", "\r\n"))) == 1


def test_a_fence_below_an_ornament_is_reopened():
    [(language, _)] = code_blocks("~~~ Menu ~~~\n```py\n" + LINES)
    assert language == "py"


def test_fence_in_a_nested_list_is_reopened_and_still_closes():
    source = "- a\n  - ```py\n" + "    x = 1\n" * 100 + "    ```\n\nAfter"
    [(language, code)] = code_blocks(source)
    assert (language, set(code.split("\n"))) == ("py", {"x = 1"})


def test_nested_items_are_not_taken_for_code():
    assert code_blocks("1. a\n" + "    - item\n" * 100) == []


def test_literal_text_gets_no_fence():
    assert LINES.endswith(tail("```\n" + LINES, 200, markdown=False))


@pytest.mark.parametrize("inner", ["```sh\nx\n```\n" + LINES, "```sh\n" + LINES + "```\n"])
def test_block_with_a_block_nested_in_it_is_reopened(inner):
    [(language, code)] = code_blocks(f"```md\n{inner}end\n```\nAfter")
    assert language == "md"
    assert code.endswith("\nend")
