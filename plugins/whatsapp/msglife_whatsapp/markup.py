"""Rich text in WhatsApp's markers, which have no escape."""

import re
from collections import defaultdict
from collections.abc import Iterator

from msglife_core.sdk import RichText, Span, Style
from msglife_core.sdk.text import find_urls

_MARKERS = {
    Style.BOLD: "*",
    Style.HEADING: "*",
    Style.ITALIC: "_",
    Style.STRIKE: "~",
    Style.CODE: "`",
}
_FENCE = "```"
_JOINER = "\N{WORD JOINER}"
_COULD_OPEN = re.compile(r"(?<![^\W_])[*_~](?=\S)|`|^>(?= )", re.MULTILINE)
_LINE = re.compile(r"\S(?:.*\S)?")
_LINE_START = re.compile(r"^", re.MULTILINE)


def encode(text: RichText) -> str:
    """A style that WhatsApp would not recognise where it stands is left out, with its markers."""
    source = text.text
    if not text.spans and not _COULD_OPEN.search(source):
        return source
    opening, closing = defaultdict[int, str](str), defaultdict[int, str](str)
    verbatim = list(find_urls(source))
    marked_until: dict[str, int] = {}
    for span in text.spans:
        for start, before, end, after in _marks(text, span):
            if before in _MARKERS.values() and start < marked_until.get(before, 0):
                continue
            marked_until[before] = end
            opening[start] += before
            closing[end] = after + closing[end]
            if before.startswith("`"):
                verbatim.append((start, end))
    for position in _literal_openers(text, verbatim):
        opening[position] += _JOINER

    pieces, done = [], 0
    for position in sorted({*opening, *closing}):
        pieces += [source[done:position], closing[position], opening[position]]
        done = position
    return "".join(pieces) + source[done:]


def _marks(text: RichText, span: Span) -> Iterator[tuple[int, str, int, str]]:
    """Each stretch of the span, as its start, what goes before it, its end and what follows."""
    source, covered = text.text, text.text[span.start : span.end]
    if span.style is Style.LINK and span.value.removeprefix("mailto:") != covered:
        yield span.start, "", span.end, f" ({span.value})"
    elif span.style is Style.CODE_BLOCK and _FENCE not in covered and covered.strip("`") == covered:
        yield span.start, _FENCE, span.end, _FENCE
    elif span.style is Style.QUOTE:
        fenced = [each for each in text.spans if each.style is Style.CODE_BLOCK]
        for line in _LINE_START.finditer(covered):
            start = span.start + line.start()
            if not any(each.start <= start < each.end for each in fenced):
                yield start, "> ", start, ""
    elif marker := _MARKERS.get(span.style):
        targets = (s.value for s in text.spans if span.start <= s.start < span.end)
        if any(marker in target for target in targets):
            return
        for line in _LINE.finditer(source, span.start, span.end):
            start, end = line.span()
            is_in_word = source[start - 1 : start].isalnum() or source[end : end + 1].isalnum()
            if not is_in_word and marker not in line[0]:
                yield start, marker, end, marker


def _literal_openers(text: RichText, verbatim: list[tuple[int, int]]) -> Iterator[int]:
    """Where a character that is meant as itself could begin a style."""
    source = text.text
    left_alone = {position for start, end in verbatim for position in range(start, end)}
    styled = {_MARKERS.get(span.style, "`") for span in text.spans}
    for found in _COULD_OPEN.finditer(source):
        marker, position = found[0], found.start()
        line_end = source.find("\n", position) if marker != "`" else -1
        is_paired = source.find(marker, position + 1, None if line_end < 0 else line_end) >= 0
        if position not in left_alone and (is_paired or marker in styled or marker == ">"):
            yield position
