"""The end of a stream that has outgrown its preview."""

import re

from .graphemes import boundary

_LIST_MARKER = r"(?:[-+*]|\d{1,9}[.)]) +"
_FENCE = re.compile(rf"\n( *+(?:{_LIST_MARKER})?)(```+|~~~+)(.*)")
_NESTED_ITEM = re.compile(rf"( +){_LIST_MARKER}")
_MAX_REOPENING = 40


def tail(source: str, characters: int, *, markdown: bool) -> str:
    """Return the end of `source`: at most `characters` of it, and at least about a quarter of that.

    As `source` grows, the start stays put and then leaps, so that a preview reads like pages
    and not like a ticker. With `markdown`, a code fence that is open there is put in front.
    """
    excess = len(source) - characters
    if excess <= 0:
        return source
    leap = max(characters // 2, 1)
    start = _start_near(source, excess + -excess % leap, reach=leap // 2)
    text = source[start:]
    if not markdown:
        return text
    # Without the list around it, what is indented would be taken for code.
    if fence := _open_fence(source[:start]):
        margin, marks, info = fence.groups()
        return f"{(marks + info)[:_MAX_REOPENING]}\n{_dedent(text, len(margin))}"
    item = _NESTED_ITEM.match(text)
    return _dedent(text, len(item[1])) if item else text


def _start_near(source: str, position: int, reach: int) -> int:
    for separator in "\n ":
        if (found := source.find(separator, position - 1, position + reach)) >= 0:
            return found + 1
    ahead = min(position + reach, len(source))
    return max(position, boundary(source, ahead, since=position))


def _open_fence(source: str) -> re.Match[str] | None:
    opening = None
    for fence in _FENCE.finditer("\n" + source):
        margin, marks, info = fence.groups()
        if opening is None:
            if not (marks[0] == "`" and "`" in info):
                opening = fence
        elif (
            marks.startswith(opening[2])
            and not (margin + info).strip()
            and len(margin) < len(opening[1]) + 4
        ):
            opening = None
    return opening


def _dedent(text: str, spaces: int) -> str:
    return re.sub(rf"(?m)^ {{1,{spaces}}}", "", text) if spaces else text
