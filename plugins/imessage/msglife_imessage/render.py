"""Text as Messages takes it: plain characters, with styled ranges if the bridge is there."""

import re
from collections.abc import Iterator

from attrs import frozen

from msglife_core.sdk import Json, Node, RichText, Style, utf16_length

MAX_TEXT_LENGTH = 4000
"""In UTF-16 units. Apple publishes no limit; other imsg clients split here."""

_STYLES = {
    Style.BOLD: "bold",
    Style.HEADING: "bold",
    Style.ITALIC: "italic",
    Style.STRIKE: "strikethrough",
}
# AppleScript gets the text as a process argument, which a NUL would end.
_UNSENDABLE = re.compile("[\0\ud800-\udfff]")

_Run = tuple[str, frozenset[str]]


@frozen
class Body:
    text: str
    formatting: tuple[Json, ...] = ()
    """imsg's `text_formatting`: ranges that do not overlap, in UTF-16 units."""


def encode(text: RichText) -> Body:
    pieces, formatting, start = [], [], 0
    for piece, styles in _runs(text.tree(), frozenset()):
        pieces.append(piece)
        length = utf16_length(piece)
        if styles:
            formatting.append({"start": start, "length": length, "styles": sorted(styles)})
        start += length
    return Body(_UNSENDABLE.sub("\N{REPLACEMENT CHARACTER}", "".join(pieces)), tuple(formatting))


def _runs(nodes: list[Node | str], styles: frozenset[str]) -> Iterator[_Run]:
    for node in nodes:
        if isinstance(node, str):
            yield node, styles
            continue
        style = _STYLES.get(node.style)
        inner = list(_runs(node.children, styles | {style} if style else styles))
        if node.style is Style.QUOTE:
            yield "> ", styles
            inner = [(piece.replace("\n", "\n> "), its_styles) for piece, its_styles in inner]
        yield from inner
        label = "".join(piece for piece, _ in inner)
        if node.style is Style.LINK and node.value.removeprefix("mailto:") != label:
            yield f" ({node.value})", styles
