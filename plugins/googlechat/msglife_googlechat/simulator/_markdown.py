"""What a reader sees of a message's text, by a CommonMark parser."""

import re
from collections.abc import Sequence

from attrs import Factory, define
from markdown_it import MarkdownIt
from markdown_it.token import Token

# Google does not say what keeps a mention from notifying, so here nothing does.
_MENTION = re.compile(r"<(?:users/|chat-user\b)[^>]*>", re.IGNORECASE)
_USER = re.compile(r"users/\w+")


class _Parser(MarkdownIt):
    """Shows a URL as it was written."""

    def normalizeLinkText(self, link: str) -> str:
        return link


_PARSER = _Parser("commonmark").enable(["strikethrough", "table"])


@define
class Shown:
    """Markdown as it looks."""

    text: str = ""
    mentioned: set[str] = Factory(set)
    links: list[str] = Factory(list)
    styles: list[frozenset[str]] = Factory(list)
    """For each character of `text`, the HTML names of its styles."""

    def add(self, text: str, styles: Sequence[str] = ()) -> None:
        text = text.replace("\N{ZERO WIDTH SPACE}", "")
        self.text += text
        self.styles += [frozenset(styles)] * len(text)


def read_markdown(source: str) -> Shown:
    """Markup is resolved, and tags, list markers and rules show as nothing."""
    mentioned = {found[0] if (found := _USER.search(m)) else m for m in _MENTION.findall(source)}
    shown, around = Shown(mentioned=mentioned), []
    is_first = True
    for block in _PARSER.parse(source):
        if block.type == "blockquote_open":
            around.append(block.tag)
        elif block.type == "blockquote_close":
            around.pop()
        elif block.type in ("inline", "fence", "code_block"):
            shown.add("" if is_first else "\n\n")
            is_first = False
            if block.type == "inline":
                _read_inline(block.children or (), [*around], shown)
            else:
                shown.add(block.content.removesuffix("\n"), [*around, "pre"])
    return shown


def _read_inline(tokens: Sequence[Token], styles: list[str], shown: Shown) -> None:
    for token in tokens:
        if token.nesting > 0:
            styles.append(token.tag)
            if token.tag == "a":
                shown.links.append(str(token.attrs["href"]))
        elif token.nesting < 0:
            styles.pop()
        elif token.type == "text":
            shown.add(token.content, styles)
        elif token.type == "code_inline":
            shown.add(token.content, [*styles, "code"])
        elif token.type in ("hardbreak", "softbreak"):
            shown.add("\n" if token.type == "hardbreak" else " ")
