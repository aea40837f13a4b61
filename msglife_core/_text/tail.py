"""The end of a stream that has outgrown its preview."""

import re
from collections.abc import Iterator

from .fences import end_of_nested, is_ornament
from .graphemes import boundary

_LIST_MARKER = r"(?:[-+*]|\d{1,9}[.)]) +"
_FENCE = re.compile(rf"\n( *+(?:{_LIST_MARKER})?)(```+|~~~+)(.*)")
_NESTED_ITEM = re.compile(rf"( +){_LIST_MARKER}")
_MAX_REOPENING = 40


def tail(source: str, characters: int, *, markdown: bool) -> str:
    """Return the end of `source`: at most `characters` of it, and at least about a quarter of that.

    As `source` grows, the start stays put and then leaps, so that a preview reads like pages
    and not like a ticker. With `markdown`, the code fences that are open there are put in front.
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
    if fences := _open_fences("\n" + source, start + 1):
        reopening = "".join(f"{(fence[2] + fence[3])[:_MAX_REOPENING]}\n" for fence in fences)
        return reopening + _dedent(text, len(fences[0][1]))
    item = _NESTED_ITEM.match(text)
    return _dedent(text, len(item[1])) if item else text


def _start_near(source: str, position: int, reach: int) -> int:
    for separator in "\n ":
        if (found := source.find(separator, position - 1, position + reach)) >= 0:
            return found + 1
    ahead = min(position + reach, len(source))
    return max(position, boundary(source, ahead, since=position))


def _open_fences(source: str, position: int) -> list[re.Match[str]]:
    """The openings of the code blocks that `position` is in, the outer one first."""
    openings: list[re.Match[str]] = []
    memo: dict[str, object] = {}
    nests = False
    for fence in _FENCE.finditer(source, 0, position):
        if not openings:
            is_inline_code = fence[2][0] == "`" and "`" in fence[3]
            if not (is_inline_code or is_ornament(source, fence.start(2), memo)):
                openings = [fence]
                nests = end_of_nested(_later_fences(source, fence)) is not None
        elif _could_close(fence, openings[0]):
            if not fence[3].strip():
                openings.pop()
            elif nests:
                openings.append(fence)
    return openings


def _later_fences(source: str, opening: re.Match[str]) -> Iterator[tuple[int, str]]:
    for fence in _FENCE.finditer(source, opening.end()):
        if _could_close(fence, opening):
            yield fence.start(), fence[3].strip()


def _could_close(fence: re.Match[str], opening: re.Match[str]) -> bool:
    margin, marks, info = fence.groups()
    return (
        marks.startswith(opening[2])
        and marks[0] not in info
        and not margin.strip()
        and len(margin) < len(opening[1]) + 4
    )


def _dedent(text: str, spaces: int) -> str:
    return re.sub(rf"(?m)^ {{1,{spaces}}}", "", text) if spaces else text
