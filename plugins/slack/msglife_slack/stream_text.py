"""A preview's text as the Markdown of a stream, to which Slack can only add.

So what is still open at the end is left open, and words that may yet change are held back.
"""

import re

from attrs import frozen

from msglife_core.sdk import Node, RichText, Style

_MARKERS = {
    Style.BOLD: "**",
    Style.HEADING: "**",
    Style.ITALIC: "*",
    Style.STRIKE: "~~",
    Style.CODE: "`",
}
_FENCE = "`" * 3
# A stream has no switch for mentions or link previews, so an invisible character breaks both.
_BREAK = "\N{WORD JOINER}"
_INERT = {ord(character): character + _BREAK for character in "<@.:&"}
_IN_CODE = _INERT | {ord("`"): f"{_BREAK}`{_BREAK}"}
_IN_PROSE = _INERT | {ord(character): f"\\{character}" for character in "\\`*_[]#"}
_IN_PROSE |= {ord("~"): f"~{_BREAK}", ord("|"): f"{_BREAK}|"}
_HELD_BACK_AT_MOST = 200
# A marker that its partner may still follow.
_OPEN_MARKER = re.compile(r"(?<![A-Za-z0-9])(?:[*_~`$]+(?![ \d*_~`$])|\*\*|!?\[(?! )|<(?! ))|\\\Z")
# A line that may become a list's or a table's, a fence, or the name of a fence's language.
_OPEN_LINE = re.compile(r"[-+*#>=\d.) ]+|\|.*|`+|[a-z+#]{1,12}")


@frozen
class StreamText:
    """All that a stream should show by now."""

    markdown: str
    status: str


def stream_text(text: RichText) -> StreamText:
    status = next((hint for hint in text.hints if hint.style is Style.STATUS), None)
    end = len(text.text[: status.start if status else None].rstrip())
    end = len(text.text[: _settled(text, end)].rstrip())
    writer = _Writer(end)
    writer.write(text.tree(), _IN_PROSE)
    line = text.text[status.start :].translate(_INERT) if status else ""
    return StreamText("".join(writer.pieces), line)


def _settled(text: RichText, end: int) -> int:
    """How much of the text before `end` will stay as it is, most likely."""
    line = text.text.rfind("\n", 0, end) + 1
    if _OPEN_LINE.fullmatch(text.text, line, end):
        return line
    code = [span for span in text.spans if span.style in (Style.CODE, Style.CODE_BLOCK)]
    for marker in _OPEN_MARKER.finditer(text.text, max(line, end - _HELD_BACK_AT_MOST), end):
        if not any(span.start <= marker.start() < span.end for span in code):
            return marker.start()
    return end


class _Writer:
    """Writes the first `characters` of a text. A span that reaches that far is not closed."""

    def __init__(self, characters: int) -> None:
        self.pieces: list[str] = []
        self._left = characters
        self._open: list[str] = []

    def write(self, nodes: list[Node | str], escapes: dict[int, str]) -> None:
        for node in nodes:
            if not self._left:
                return
            if isinstance(node, str):
                self.pieces.append(node[: self._left].translate(escapes))
                self._left -= min(len(node), self._left)
            elif node.style is Style.QUOTE:
                self.pieces.append("> ")
                self.write(node.children, escapes | {ord("\n"): "\n> "})
            elif node.style is Style.CODE_BLOCK:
                line_break = escapes.get(ord("\n"), "\n")
                inside = _IN_CODE | {ord("\n"): line_break}
                self._wrap(node, _FENCE + line_break, line_break + _FENCE, inside)
            else:
                marker = _MARKERS.get(node.style, "")
                marker = "" if marker in self._open else marker
                self._wrap(node, marker, marker, _IN_CODE if node.style is Style.CODE else escapes)

    def _wrap(self, node: Node, opener: str, closer: str, escapes: dict[int, str]) -> None:
        self.pieces.append(opener)
        self._open.append(opener)
        self.write(node.children, escapes)
        self._open.pop()
        self.pieces.append(closer if self._left else "")
