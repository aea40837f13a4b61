"""Parsed text as Chat's Markdown, in which every character of the text shows as itself.

Chat's older markup has no escapes. Its Markdown is CommonMark, which has them.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from urllib.parse import quote

from attrs import evolve

from msglife_core.sdk import RichText, Style
from msglife_core.sdk.text import Run, runs, with_links

SYNTAX = "MARKUP_SYNTAX_MARKDOWN"

_INVISIBLE = "\N{ZERO WIDTH SPACE}"
_HARD_BREAK = "  \n"
_DELIMITERS = {Style.STRIKE: "~~", Style.ITALIC: "*", Style.BOLD: "**", Style.HEADING: "**"}

_SPECIAL = re.compile(r"[\\`*~\[\]<|]|&(?=#?\w*(?:;|$))|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_MARKER = re.compile(r"^(?=[#>+=-])|^[0-9]+(?=[.)](?:\s|$))")
# Indentation would be dropped, a tag may open an HTML block, and `[label]:` defines a link.
_FRAGILE_START = re.compile(r"\s|<chat-|\[.*\]:")
_MENTION = re.compile(r"<(users/(?:all|[0-9]+))>")
_CHAT_TAG = re.compile(r"<(?=\s*/?(?:users\s*/|chat-))", re.IGNORECASE)
_ENTITY = re.compile(r"&(?=#?\w+;)")
_HTML = re.compile(rf"<(?=[A-Za-z/!?])|{_ENTITY.pattern}")
_LINKABLE = re.compile(r"(?:https?://|mailto:)\S+", re.IGNORECASE)
_AUTOLINK = re.compile(r"https?://[\w.~:/?#@!$&'()*+,;=%-]+", re.ASCII)


def to_markdown(text: RichText, mentions: bool) -> str:
    """With `mentions`, `<users/ID>` and `<users/all>` notify those people."""
    blocks = []
    pieces = runs(with_links(text), can_link=_LINKABLE.fullmatch)
    for is_quoted, group in groupby(pieces, lambda run: Style.QUOTE in run.styles):
        block = _blocks(group, mentions)
        blocks.append(re.sub("(?m)^", "> ", block) if is_quoted and block else block)
    return "\n\n".join(filter(None, blocks))


def card_text(text: str) -> str:
    """For a card's fields, of which some are HTML and some are not, so an entity might show."""
    return _HTML.sub(rf"\g<0>{_INVISIBLE}", text)


def _blocks(pieces: Iterable[Run], mentions: bool) -> str:
    blocks = []
    for is_code, group in groupby(pieces, lambda run: Style.CODE_BLOCK in run.styles):
        if is_code:
            code = _without_tags(re.sub("\r\n?", "\n", "".join(run.text for run in group)))
            fence = _backticks_around(code, at_least=3)
            blocks.append(f"{fence}\n{code}\n{fence}")
        else:
            blocks.append(_prose(group, mentions))
    return "\n\n".join(filter(None, blocks))


def _prose(pieces: Iterable[Run], mentions: bool) -> str:
    lines: list[list[Run]] = [[]]
    for run in pieces:
        for number, text in enumerate(re.split("\r\n?|\n", run.text)):
            if number:
                lines.append([])
            if text:
                lines[-1].append(evolve(run, text=text))
    prose = "\n".join(_line(line, mentions) for line in lines).strip("\n")
    if not prose:
        return ""
    # A lone newline would show as a space, and several blank lines as one.
    return "\n\n".join(
        _HARD_BREAK.join(line or _INVISIBLE for line in paragraph.split("\n"))
        for paragraph in prose.split("\n\n")
    )


def _line(pieces: Sequence[Run], mentions: bool) -> str:
    line = ""
    for index, run in enumerate(pieces):
        following = pieces[index + 1].text[0] if index + 1 < len(pieces) else " "
        piece = _piece(run, mentions, before=line[-1:] or " ", after=following)
        # Side by side, two delimiters would read as one, and `![` as an image.
        if line[-1:] + piece[0] in ("**", "~~", "``", "![", "*~", "~*"):
            line += _INVISIBLE
        line += piece
    line = _BLOCK_MARKER.sub(r"\g<0>\\", line, count=1)
    start = _INVISIBLE if _FRAGILE_START.match(line) else ""
    return start + line + (_INVISIBLE if line[-1:].isspace() else "")


def _piece(run: Run, mentions: bool, *, before: str, after: str) -> str:
    delimiters = dict.fromkeys(mark for style, mark in _DELIMITERS.items() if style in run.styles)
    piece = _unstyled(run, mentions)
    if not (delimiters and (inner := piece.strip())):
        return piece
    # A delimiter does not count beside a space on its inner side.
    lead, _, trail = piece.partition(inner)
    for delimiter in delimiters:
        # Nor between punctuation and a word.
        start = "" if lead or before == " " or inner[0].isalnum() else _INVISIBLE
        end = "" if trail or after == " " or inner[-1].isalnum() else _INVISIBLE
        inner = f"{delimiter}{start}{inner}{end}{delimiter}"
    return lead + inner + trail


def _unstyled(run: Run, mentions: bool) -> str:
    if run.person:
        return _mention(run.person)
    is_code = Style.CODE in run.styles
    if run.url == run.text and not is_code and _AUTOLINK.fullmatch(run.text):
        return f"<{run.url}>"
    text = _code(run.text) if is_code else _escaped(run.text, mentions and not run.url)
    if not run.url:
        return text
    target = quote(run.url, safe="%/:?#@!$&'*+,;=[]", errors="replace")
    target = _ENTITY.sub(r"\\&", target)
    return f"[{text}]({target})"


def _code(text: str) -> str:
    fence = _backticks_around(text, at_least=1)
    is_trimmed = text.strip(" ") and text[0] == text[-1] == " "
    pad = " " if is_trimmed or "`" in (text[0], text[-1]) else ""
    return f"{fence}{pad}{_without_tags(text)}{pad}{fence}"


def _backticks_around(code: str, *, at_least: int) -> str:
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", code))])


def _escaped(text: str, mentions: bool) -> str:
    pieces = _MENTION.split(text) if mentions else [text]
    return "".join(
        _mention(piece) if index % 2 else _SPECIAL.sub(r"\\\g<0>", _without_tags(piece))
        for index, piece in enumerate(pieces)
    )


def _mention(user: str) -> str:
    return f'<chat-user data-user="{user}">'


def _without_tags(text: str) -> str:
    """Google does not say that an escape or code keeps a mention from notifying."""
    return _CHAT_TAG.sub(f"<{_INVISIBLE}", text)
