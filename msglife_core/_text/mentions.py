"""Marking the places where a text names the people that it is to notify."""

import re
from collections.abc import Iterable, Iterator

from .._model.richtext import RichText, Span, Style

_HOLD_NO_MENTION = (Style.CODE, Style.CODE_BLOCK, Style.LINK, Style.MENTION)
_BLOCKS = (Style.CODE_BLOCK, Style.QUOTE, Style.HEADING)


def with_mentions(text: RichText, people: Iterable[tuple[str, str]], *, marks: bool) -> RichText:
    """`people` are ids, each with its spelling in a text. Those that it lacks are put before it."""
    missing = RichText()
    # The longest first, so that "Ada" does not take the beginning of "Ada Byron".
    for id, spelling in sorted(people, key=lambda person: -len(person[1])):
        if span := next(_places(text, id, spelling), None):
            spans = sorted([*text.spans, span], key=lambda span: (span.start, -span.end))
            text = RichText(text.text, tuple(spans), text.hints)
        else:
            missing += RichText(" " if missing else "")
            missing += RichText.styled(spelling, Style.MENTION, id)
    if missing:
        text = missing + RichText("\n" if opens_with_block(text) else " " if text else "") + text
    if marks:
        return text
    spans = [span for span in text.spans if span.style is not Style.MENTION]
    return RichText(text.text, tuple(spans), text.hints)


def opens_with_block(text: RichText) -> bool:
    """Whatever is put before it needs a line of its own."""
    return bool(text.spans) and text.spans[0].start == 0 and text.spans[0].style in _BLOCKS


def _places(text: RichText, id: str, spelling: str) -> Iterator[Span]:
    for match in re.finditer(rf"(?<![\w@/]){re.escape(spelling)}(?!\w)", text.text):
        start, end = match.span()
        touched = (s for s in (*text.spans, *text.hints) if s.start < end and start < s.end)
        if all(
            s.start <= start and end <= s.end and s.style not in _HOLD_NO_MENTION for s in touched
        ):
            yield Span(Style.MENTION, start, end, id)
