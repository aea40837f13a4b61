"""Parsed text: what a reader sees, and the formatting laid over it."""

from __future__ import annotations

from enum import StrEnum

from attrs import Factory, define, frozen


class Style(StrEnum):
    """The formatting of a span."""

    BOLD = "bold"
    ITALIC = "italic"
    STRIKE = "strike"
    CODE = "code"
    LINK = "link"
    """`Span.value` is the URL."""
    CODE_BLOCK = "code_block"
    """`Span.value` is the language, or empty. Tables arrive as these, already aligned."""
    QUOTE = "quote"
    HEADING = "heading"
    """`Span.value` is the level, "1" to "6"."""
    MENTION = "mention"
    """`Span.value` is the id of a person to notify. Only for a channel with the `mention` hook."""
    SPOILER = "spoiler"
    """Only among `RichText.hints`: the words between `||` and `||`."""
    STATUS = "status"
    """Only among the `RichText.hints` of a preview: its last paragraph is a `Turn.status`."""
    EMOJI = "emoji"
    """Only among `RichText.hints`: a short code such as `:rocket:`, with its colons."""


@frozen
class Span:
    """A style over `text[start:end]`, counted in code points."""

    style: Style
    start: int
    end: int
    value: str = ""

    def moved(self, by: int) -> Span:
        return Span(self.style, self.start + by, self.end + by, self.value)


@define
class Node:
    """A span with what it holds, for channels whose wire form nests."""

    style: Style
    value: str
    children: list[Node | str] = Factory(list)

    @property
    def text(self) -> str:
        """The characters that it covers."""
        return "".join(c if isinstance(c, str) else c.text for c in self.children)

    def spelt_out(self) -> list[Node | str]:
        """A link as `label (URL)`, or as its label alone if that is the address."""
        is_address = self.value.removeprefix("mailto:") == self.text
        return self.children if is_address else [*self.children, f" ({self.value})"]


@frozen
class RichText:
    """Text and its spans.

    `text` is final: list markers, blank lines between blocks and table padding are in it,
    and every character is literal. Spans are never empty and never cross. They are sorted
    by start, the outer one first, and no style nests in itself, so nesting is shallow.
    """

    text: str = ""
    spans: tuple[Span, ...] = ()
    hints: tuple[Span, ...] = ()
    """Formatting that few platforms have. Its markers are still in `text`, so a channel that
    ignores it loses nothing. `sdk.text` turns hints into spans."""

    def __bool__(self) -> bool:
        return bool(self.text)

    def __add__(self, other: RichText) -> RichText:
        if not (other.spans or other.hints):
            return RichText(self.text + other.text, self.spans, self.hints)
        shift = len(self.text)
        return RichText(
            self.text + other.text,
            (*self.spans, *(span.moved(shift) for span in other.spans)),
            (*self.hints, *(hint.moved(shift) for hint in other.hints)),
        )

    @classmethod
    def styled(cls, text: str, style: Style, value: str = "") -> RichText:
        return cls(text, (Span(style, 0, len(text), value),) if text else ())

    def tree(self) -> list[Node | str]:
        """The same content as nested nodes and strings."""
        root: list[Node | str] = []
        open_nodes = [(root, len(self.text))]
        position = 0

        def take_text(until: int) -> None:
            nonlocal position
            if until > position:
                open_nodes[-1][0].append(self.text[position:until])
                position = until

        for span in self.spans:
            while open_nodes[-1][1] <= span.start:
                take_text(open_nodes[-1][1])
                open_nodes.pop()
            take_text(span.start)
            node = Node(span.style, span.value)
            open_nodes[-1][0].append(node)
            open_nodes.append((node.children, span.end))
        while open_nodes:
            take_text(open_nodes[-1][1])
            open_nodes.pop()
        return root

    def plain(self) -> str:
        """The text with no formatting and nothing lost: links show their URL, quotes a `>`."""
        return _plain(self.tree()) if self.spans else self.text


def _plain(nodes: list[Node | str]) -> str:
    return "".join(node if isinstance(node, str) else _plain_node(node) for node in nodes)


def _plain_node(node: Node) -> str:
    inner = _plain(node.spelt_out() if node.style is Style.LINK else node.children)
    if node.style is Style.QUOTE:
        return "\n".join(f"> {line}".rstrip() for line in inner.split("\n"))
    return inner


def utf16_length(text: str) -> int:
    """The length as JavaScript, and so several platforms, count it."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2
