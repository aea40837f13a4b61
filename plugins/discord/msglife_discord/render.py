"""Parsed text as Discord's Markdown, in which every character of the text shows as itself.

Discord's dialect is not CommonMark. Escapes work neither in code, nor in a URL, nor in a link's
label, so where those would break the formatting around them, the formatting gives way.
"""

import re
import unicodedata
from collections.abc import Iterator

from attrs import frozen

from msglife_core.sdk import Node, RichText, Style
from msglife_core.sdk.text import find_urls, with_spoilers

_Nodes = list[Node | str]

_INVISIBLE = "\N{ZERO WIDTH SPACE}"
_DELIMITERS = {Style.BOLD: "**", Style.ITALIC: "*", Style.STRIKE: "~~", Style.SPOILER: "||"}
_DEEPEST_HEADING = 3

_URL = r"""(?i:https?)://[^\s<>\\]+[^\s<>\\.,:;"')\]]"""
_TAG = r"<(?:@[!&]?\d+|\#\d+|a?:\w+:\d+|t:-?\d+(?::[a-zA-Z])?)>"
_SPECIAL = re.compile(
    rf"""
      (?P<url>{_URL})
    | (?P<tag>{_TAG})
    | (?P<lead>^[^\S\n]*\d+)\.(?=\s|$)          # Discord renumbers lists
    | (?P<indent>^[^\S\n]*)(?P<block>[>\#]|-(?=[\s\#]|$))
    | [\\*_~|`\[] | <(?![ ])
    | (?<!\d):(?=[\w+-]+:(?!//))                # an emoji's short code
    """,
    re.VERBOSE | re.MULTILINE,
)
_URL_ENDING = re.compile(r"""[.,:;"')\]]*(?:(?P<space>\s)|\Z)""")
_UNSAFE_IN_TARGET = re.compile(r"[ ()<>\\*~`|\[\]]")


@frozen
class _Allowed:
    """What Discord may act on."""

    mentions: bool = False
    unfurl: bool = False


def to_markdown(text: RichText, mentions: bool, *, unfurl: bool = False) -> str:
    """With `mentions`, tags such as `<@id>` and `<t:0>` keep their meaning.

    Without `unfurl`, each URL is put between angle brackets, where Discord does not fetch it.
    """
    text = with_spoilers(text)
    nodes: _Nodes = [text.text]
    if text.spans:
        # A link's label would run on to a later "](", escaped or not.
        nodes = _expressible(text.tree(), masks="](" not in text.text)
    content = _render(nodes, _Allowed(mentions, unfurl))
    # Discord trims a message, which would take the first line's indentation.
    return _INVISIBLE + content if content[:1].isspace() else content


def _expressible(nodes: _Nodes, masks: bool) -> _Nodes:
    """The tree with what Discord cannot show replaced, and neighbouring strings joined."""
    joined: _Nodes = []
    for piece in (piece for node in nodes for piece in _replacement(node, masks)):
        if joined and isinstance(joined[-1], str) and isinstance(piece, str):
            joined[-1] += piece
        else:
            joined.append(piece)
    return joined


def _replacement(node: Node | str, masks: bool) -> _Nodes:
    if isinstance(node, str) or node.style in (Style.CODE, Style.CODE_BLOCK, Style.MENTION):
        return [node]
    node = Node(node.style, node.value, _expressible(node.children, masks))
    text = node.text
    if node.style is Style.LINK and not (masks and _can_mask(node)):
        return node.spelt_out()
    if node.style is Style.SPOILER and any("|" in piece for piece in _unescapable(node)):
        # Hiding the words matters more than the formatting inside them.
        return [Node(node.style, "", [text])]
    if node.style is Style.HEADING and (int(node.value) > _DEEPEST_HEADING or "\n" in text):
        node.style = Style.BOLD
    if (delimiter := _DELIMITERS.get(node.style)) and (
        text.isspace() or any(delimiter[0] in piece for piece in _unescapable(node))
    ):
        return node.children
    return [node]


def _can_mask(link: Node) -> bool:
    label = _render(link.children, _Allowed())
    return (
        re.fullmatch(r"https?://\S+", link.value) is not None
        and not re.search(r"[\\\[\]\n]|://|^\s*$", label)
        and not any(unicodedata.category(character) == "So" for character in label)
    )


def _unescapable(node: Node) -> Iterator[str]:
    """What lies inside `node` and could close it early."""
    for child in node.children:
        if isinstance(child, str):
            yield from re.findall(_URL, child)
        elif child.style in (Style.CODE, Style.CODE_BLOCK):
            yield child.text
        else:
            if child.style is node.style:
                yield _DELIMITERS[child.style]
            yield from _unescapable(Node(node.style, "", child.children))


def _render(nodes: _Nodes, allowed: _Allowed) -> str:
    content = ""
    after_markup = False
    for index, node in enumerate(nodes, 1):
        if isinstance(node, str):
            content += _escape(node, allowed, is_last=index == len(nodes))
        else:
            markup = _markup(node, allowed)
            # Otherwise the end of one style and the start of the next read as one delimiter.
            content += _INVISIBLE + markup if after_markup else markup
        after_markup = not isinstance(node, str)
    return content


def _markup(node: Node, allowed: _Allowed) -> str:
    if node.style is Style.CODE_BLOCK:
        language = node.value if re.fullmatch(r"[A-Za-z0-9_+.#-]+", node.value) else ""
        code = re.sub(r"`{3,}", lambda run: _INVISIBLE.join(run[0]), node.text)
        return f"```{language}\n{code}\n```"
    if node.style is Style.CODE:
        return _inline_code(node.text)
    if node.style is Style.MENTION:
        return f"<@{node.value}>"
    inner = _render(node.children, allowed)
    if node.style is Style.LINK:
        target = _UNSAFE_IN_TARGET.sub(lambda unsafe: f"%{ord(unsafe[0]):02X}", node.value)
        return f"[{inner}]({target})" if allowed.unfurl else f"[{inner}](<{target}>)"
    if node.style is Style.QUOTE:
        return "\n".join(f"> {line}" for line in inner.split("\n"))
    if node.style is Style.HEADING:
        return f"{'#' * int(node.value)} {inner}"
    # A delimiter does not count beside a space, and the part may have been cut at one.
    start = _INVISIBLE if inner[0].isspace() else ""
    end = _INVISIBLE if inner[-1].isspace() or inner[-1] in "~|" else ""
    return f"{_DELIMITERS[node.style]}{start}{inner}{end}{_DELIMITERS[node.style]}"


def _inline_code(code: str) -> str:
    if "`" not in code:
        return f"`{code}`"
    code = re.sub(r"^(?=`)|(?<=`)(?=`|\Z)", _INVISIBLE, code)
    return f"``{code}``"


def _escape(text: str, allowed: _Allowed, *, is_last: bool) -> str:
    pieces, position = [], 0
    while match := _SPECIAL.search(text, position):
        pieces.append(text[position : match.start()])
        position = match.end()
        if match["url"]:
            position = _end_of_url(text, match)
            # A bare URL runs to the next space, and would swallow words and markup on the way.
            ending = _URL_ENDING.match(text, position)
            url = text[match.start() : position]
            may_be_bare = allowed.unfurl and url.startswith(("http://", "https://"))
            is_bare = may_be_bare and ending and (ending["space"] or is_last)
            pieces.append(url if is_bare else f"<{url}>")
        else:
            pieces.append(_escaped(match, allowed.mentions))
    return "".join(pieces) + text[position:]


def _end_of_url(text: str, match: re.Match[str]) -> int:
    """Where the writer's URL ends, which may be sooner than Discord thinks."""
    start, end = next(find_urls(text, match.start()), match.span())
    return end if start == match.start() else match.end()


def _escaped(match: re.Match[str], mentions: bool) -> str:
    if tag := match["tag"]:
        return tag if mentions else re.sub(r"[<:_]", r"\\\g<0>", tag)
    if match["lead"]:
        return f"{match['lead']}\\."
    if match["block"]:
        return f"{match['indent']}\\{match['block']}"
    return f"\\{match[0]}"
