"""A story as Markdown-like text. What is not understood is left out, never an error."""

import re
from collections.abc import Iterator

from msglife_core.sdk import Json

from .ships import SHIP

_MARKS = {"bold": "**", "italics": "*", "strike": "~~"}
_NOT_SPOKEN = {"blockquote", "cite", "code", "image", "inline-code", "link"}
# Far beyond what a person writes, and short of Python's recursion limit.
_DEEPEST = 50


def to_text(story: Json) -> str:
    verses = (_verse(verse).strip("\n") for verse in _items(story))
    return "\n".join(verse for verse in verses if verse)


def images(story: Json) -> Iterator[tuple[str, Json]]:
    """Each image's URL and its verse."""
    for verse in _items(story):
        match verse:
            case {"block": {"image": {"src": str(url)}}}:
                yield url, verse


def mentions(story: Json, ship: str) -> bool:
    """Whether it names the ship, by the mention picker or typed out, outside code and quotes."""
    unread = [story]
    while unread:
        match unread.pop():
            case str(text) if ship in SHIP.findall(text):
                return True
            case list(items):
                unread += items
            case dict(node):
                unread += (value for key, value in node.items() if key not in _NOT_SPOKEN)
    return False


def _items(value: Json) -> list[Json]:
    return value if isinstance(value, list) else []


def _verse(verse: Json) -> str:
    match verse:
        case {"inline": inlines}:
            return _inlines(inlines, 0)
        case {"block": {"code": {"code": str(code), "lang": str(language)}}}:
            return f"```{language}\n{code}\n```"
        case {"block": {"header": {"tag": str(tag), "content": content}}}:
            level = int(tag[1]) if re.fullmatch("h[1-6]", tag) else 1
            return f"{'#' * level} {_inlines(content, 0)}"
        case {"block": {"listing": listing}}:
            return "\n".join(_listing(listing, "- ", 0))
        case {"block": {"link": {"url": str(url)}}}:
            return url
        case {"block": {"rule": _}}:
            return "---"
    return ""


def _listing(listing: Json, marker: str, depth: int) -> Iterator[str]:
    match listing:
        case {"item": inlines}:
            yield marker + _inlines(inlines, depth).rstrip("\n")
        case {"list": {"type": kind, "items": items, "contents": lead}} if depth < _DEEPEST:
            if text := _inlines(lead, depth).rstrip("\n"):
                yield marker + text if depth else text
            for position, item in enumerate(_items(items), 1):
                bullet = f"{position}. " if kind == "ordered" else "- "
                yield from _listing(item, "  " * depth + bullet, depth + 1)


def _inlines(inlines: Json, depth: int) -> str:
    if depth > _DEEPEST:
        return ""
    return "".join(_inline(inline, depth + 1) for inline in _items(inlines))


def _inline(inline: Json, depth: int) -> str:
    match inline:
        case str(text) | {"ship": str(text)} | {"tag": str(text)} | {"block": {"text": str(text)}}:
            return text
        case {"break": _}:
            return "\n"
        case {"sect": role}:
            return f"@{role or 'all'}"
        case {"inline-code": str(code)}:
            return f"`{code}`"
        case {"code": str(code)}:
            return f"\n```\n{code}\n```\n"
        case {"link": {"href": str(url), "content": str(label)}}:
            return url if label in ("", url) else f"[{label}]({url})"
        case {"blockquote": inner}:
            lines = _inlines(inner, depth).strip("\n").split("\n")
            return "".join(f"> {line}\n" for line in lines)
        case {"task": {"checked": checked, "content": inner}}:
            return f"[{'x' if checked else ' '}] {_inlines(inner, depth)}"
        case dict():
            for style, mark in _MARKS.items():
                if style in inline:
                    return mark + _inlines(inline[style], depth) + mark
    return ""
