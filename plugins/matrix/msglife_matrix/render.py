"""Text as an event carries it: a plain body, HTML where there is formatting, and mentions."""

import re
from html import escape
from urllib.parse import quote, unquote

from msglife_core.sdk import Json, Node, RichText, Style
from msglife_core.sdk.text import with_links, with_spoilers

from . import ids

_TAGS = {
    Style.BOLD: "strong",
    Style.ITALIC: "em",
    Style.STRIKE: "del",
    Style.CODE: "code",
    Style.QUOTE: "blockquote",
}
_BLOCKS = (Style.CODE_BLOCK, Style.QUOTE, Style.HEADING)
_LANGUAGE = re.compile(r"[\w+#.-]{1,40}")
_COLLAPSING_SPACES = re.compile(r"(?<=\n) +| {2,}")
_EVERYONE = re.compile(r"(?<![\w@])@room(?![\w=/+-]|[.:]\w)")


def to_content(text: RichText, mentions: bool) -> dict[str, Json]:
    # Without `m.mentions`, servers search the body for names and for @room.
    content: Json = {"body": text.plain(), "m.mentions": _mentioned(text) if mentions else {}}
    if named := [span.value for span in text.spans if span.style is Style.MENTION]:
        mentioned = content["m.mentions"]
        mentioned["user_ids"] = list(dict.fromkeys([*named, *mentioned.get("user_ids", ())]))
    # Clients find URLs themselves, but some take CJK punctuation for part of one.
    text = with_links(with_spoilers(text), only_run_on=True)
    # Clients strip a quote from the top of a reply's plain body, taking it for the original.
    if text.spans or text.text.startswith(">"):
        content |= {"format": "org.matrix.custom.html", "formatted_body": _html(text.tree())}
    return dict(content)


def _mentioned(text: RichText) -> Json:
    prose = list(text.text)
    linked = []
    for span in text.spans:
        if span.style in (Style.CODE, Style.CODE_BLOCK):
            prose[span.start : span.end] = " " * (span.end - span.start)
        elif span.style is Style.LINK:
            linked.append(unquote(span.value.removeprefix(ids.PERMALINK)))
    words = "".join(prose)
    mentioned: dict[str, Json] = {"room": True} if _EVERYONE.search(words) else {}
    if users := list(dict.fromkeys(filter(ids.is_user, [*ids.USER.findall(words), *linked]))):
        mentioned["user_ids"] = users
    return mentioned


def _html(nodes: list[Node | str]) -> str:
    pieces = []
    for before, node, after in zip([None, *nodes], nodes, [*nodes[1:], None], strict=False):
        if isinstance(node, Node):
            pieces.append(_element(node))
            continue
        # A block brings its own line breaks and margins.
        words = node.lstrip("\n") if _is_block(before) else node
        words = words.rstrip("\n") if _is_block(after) else words
        kept = _COLLAPSING_SPACES.sub(lambda run: "&nbsp;" * len(run[0]), escape(words, False))
        pieces.append(kept.replace("\n", "<br>"))
    return "".join(pieces)


def _is_block(node: Node | str | None) -> bool:
    return isinstance(node, Node) and node.style in _BLOCKS


def _element(node: Node) -> str:
    if node.style is Style.CODE_BLOCK:
        language = f' class="language-{node.value}"' if _LANGUAGE.fullmatch(node.value) else ""
        return f"<pre><code{language}>{escape(node.text, False)}\n</code></pre>"
    inner = _html(node.children)
    if node.style is Style.LINK:
        return f'<a href="{escape(node.value)}">{inner}</a>'
    if node.style is Style.MENTION:
        link = ids.PERMALINK + quote(node.value, safe="@:")
        return f'<a href="{link}">{inner}</a>'
    if node.style is Style.SPOILER:
        return f"<span data-mx-spoiler>{inner}</span>"
    tag = f"h{node.value}" if node.style is Style.HEADING else _TAGS[node.style]
    return f"<{tag}>{inner}</{tag}>"
