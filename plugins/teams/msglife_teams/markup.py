"""Text as the HTML that Teams takes under `textFormat: "xml"`.

Its Markdown has no documented escapes, whereas in HTML every character can be made literal.
"""

import re
from collections.abc import Iterator
from html import escape

from attrs import Factory, define

from msglife_core.sdk import Json, Node, RichText, Style
from msglife_core.sdk.text import with_links

MENTION = re.compile(r"<@([\w:.@+=/-]{1,200})\|([^<>|\n]{1,200})>", re.ASCII)
"""`<@ID|Name>`, typed in a message that allows mentions."""

_TAGS = {
    Style.BOLD: "b",
    Style.ITALIC: "i",
    Style.STRIKE: "s",
    Style.CODE: "code",
    Style.CODE_BLOCK: "pre",
    Style.QUOTE: "blockquote",
    # A bot's text cannot have headings.
    Style.HEADING: "b",
}
_BLOCKS = (Style.CODE_BLOCK, Style.QUOTE)
_COLLAPSIBLE_SPACE = re.compile(r"(?<![^ \n]) ")


@define
class Markup:
    """A message's text, and an entity for each person whom it mentions."""

    html: str = ""
    mentions: list[Json] = Factory(list)


def to_markup(text: RichText, *, mentions: bool) -> Markup:
    markup = Markup()
    nodes = with_links(text).tree()
    markup.html = "".join(_written(nodes, markup.mentions, mentions))
    return markup


def can_link(url: str) -> bool:
    return url.lower().startswith(("https://", "http://", "mailto:"))


def mention(id: str, name: str) -> Json:
    text = f"<at>{escape(name, quote=False)}</at>"
    return {"type": "mention", "text": text, "mentioned": {"id": id, "name": name}}


def keep_spaces(text: str) -> str:
    """Teams shows a run of spaces as one, and drops those that begin a line."""
    return _COLLAPSIBLE_SPACE.sub("\N{NO-BREAK SPACE}", text)


def _written(nodes: list[Node | str], mentions: list[Json], any_typed: bool) -> Iterator[str]:
    """`mentions` gains the entity of each. With `any_typed`, `MENTION` is looked for too."""
    for index, node in enumerate(nodes):
        if isinstance(node, str):
            # A block begins and ends its own line.
            if _is_block(nodes, index - 1):
                node = node.removeprefix("\n")
            if _is_block(nodes, index + 1):
                node = node.removesuffix("\n")
            is_mid_line = index > 0 and not _is_block(nodes, index - 1)
            if is_mid_line and node.startswith(" "):
                yield " "
                node = node[1:]
            yield from _prose(node, mentions if any_typed else None)
        elif node.style is Style.CODE_BLOCK:
            yield f"<pre>{escape(node.text, quote=False)}</pre>"
        elif node.style is Style.MENTION:
            mentions.append(mention(node.value, node.text.removeprefix("@")))
            yield mentions[-1]["text"]
        elif node.style is not Style.LINK:
            inner = _written(node.children, mentions, any_typed and node.style is not Style.CODE)
            yield f"<{_TAGS[node.style]}>{''.join(inner)}</{_TAGS[node.style]}>"
        elif can_link(node.value):
            label = "".join(_written(node.children, mentions, False))
            yield f'<a href="{escape(node.value)}">{label}</a>'
        else:
            yield from _written(node.spelt_out(), mentions, False)


def _prose(text: str, mentions: list[Json] | None) -> Iterator[str]:
    text, position = keep_spaces(text), 0
    if mentions is not None:
        for found in MENTION.finditer(text):
            mentions.append(mention(*found.groups()))
            yield _literal(text[position : found.start()]) + mentions[-1]["text"]
            position = found.end()
    yield _literal(text[position:])


def _literal(text: str) -> str:
    return escape(text, quote=False).replace("\n", "<br/>")


def _is_block(nodes: list[Node | str], index: int) -> bool:
    node = nodes[index] if 0 <= index < len(nodes) else ""
    return isinstance(node, Node) and node.style in _BLOCKS
