"""A ship's JSON parsers, which crash on a missing key or a wrong type."""

import json
import re
from collections.abc import Collection, Iterable
from datetime import datetime

from attrs import Factory, define

from msglife_core.sdk import Json, parse_json

from ..ids import to_da
from ..ships import SHIP

_MOST_BYTES = 256_000
_UD = re.compile(r"0|[1-9]\d{0,2}(\.\d{3})*")
_TERM = re.compile(r"[a-z][a-z0-9-]*")


class Crash(Exception):
    """The agent crashed: a poke gets `err`, and a scry 500."""


def negotiate(peers: Iterable[str], mismatched: Collection[str], agent: str) -> None:
    """An agent crashes on a poke that it would pass to a ship of another protocol version."""
    for peer in peers:
        if peer in mismatched:
            frames = "/lib/negotiate/hoon:<[302 11].[302 13]>\n" * 10
            raise Crash(f"[%negotiate %poke-to-mismatching-gill p={peer} q=%{agent}]\n{frames}")


def ud(value: Json) -> int:
    if not isinstance(value, str) or not _UD.fullmatch(value):
        raise Crash(f"bad @ud {value!r}")
    return int(value.replace(".", ""))


def da(value: str) -> int:
    try:
        at = datetime.strptime(f"{value} +0000", "~%Y.%m.%d..%H.%M.%S %z")
    except ValueError:
        raise Crash(f"bad @da {value!r}") from None
    return to_da(int(at.timestamp()) * 1000)


def ship(value: Json) -> str:
    if not isinstance(value, str) or not SHIP.fullmatch(value):
        raise Crash(f"bad @p {value!r}")
    return value


def writ_id(value: Json) -> str:
    author, _, time = str(value).partition("/")
    ship(author)
    ud(time)
    return str(value)


def author_of(essay: Json) -> str:
    match essay["author"]:
        case str(name) | {"ship": name, "nickname": _, "avatar": _}:
            return ship(name)
    raise Crash("bad author")


@define
class Shown:
    """A story as a reader sees it."""

    text: str = ""
    files: list[tuple[str, str]] = Factory(list)
    """Each one's name and URL: the blob's, and then the story's images."""
    mentioned: set[str] = Factory(set)


def essay(value: Json, *, is_reply: bool) -> Shown:
    match value:
        case {"content": list(story), "author": _, "sent": int(), "blob": None | str()}:
            author_of(value)
        case _:
            raise Crash("bad essay")
    if not is_reply and not (isinstance(value.get("kind"), str) and "meta" in value):
        raise Crash("bad essay")
    # A stand-in for the size of the jammed noun.
    if len(json.dumps(value, ensure_ascii=False).encode(errors="replace")) > _MOST_BYTES:
        raise Crash("essay too large")
    shown = Shown(files=_files(value["blob"]))
    shown.text = "\n\n".join(text for verse in story if (text := _verse(verse, shown)))
    if re.search("[\0\ud800-\udfff]", shown.text):
        raise Crash("bad cord")
    return shown


def _files(blob: str | None) -> list[tuple[str, str]]:
    """No ship reads a blob. The app shows the entries that it finds well formed."""
    entries, files = parse_json(blob or ""), []
    for entry in entries if isinstance(entries, list) else ():
        match entry:
            case {"type": "file" | "video" | "voicememo", "version": 1, "size": int()}:
                files.append((entry.get("name", ""), entry["fileUri"]))
    return files


def _verse(verse: Json, shown: Shown) -> str:
    match verse:
        case {"inline": list(inlines)}:
            return _inlines(inlines, shown)
        case {"block": {"image": {"src": str(), "height": int(), "width": int(), "alt": str()}}}:
            image = verse["block"]["image"]
            shown.files.append((image["alt"], image["src"]))
            return ""
        case {"block": {"code": {"code": str(code), "lang": str(lang)}}} if _TERM.fullmatch(lang):
            return code
        case {"block": {"header": {"tag": str(tag), "content": list(inlines)}}}:
            if re.fullmatch("h[1-6]", tag):
                return _inlines(inlines, shown)
        case {"block": {"listing": listing}}:
            return _listing(listing, shown)
        case {"block": {"link": {"url": str(url), "meta": dict()}}}:
            return url
        case {"block": {"rule": None} | {"cite": dict()}}:
            return ""
    raise Crash(f"bad verse {verse!r}")


def _listing(listing: Json, shown: Shown) -> str:
    match listing:
        case {"item": list(inlines)}:
            return _inlines(inlines, shown)
        case {"list": {"type": kind, "items": list(items), "contents": list(inlines)}}:
            if kind in ("ordered", "unordered", "tasklist"):
                lines = [_inlines(inlines, shown), *(_listing(item, shown) for item in items)]
                return "\n".join(filter(None, lines))
    raise Crash("bad listing")


def _inlines(inlines: list[Json], shown: Shown) -> str:
    return "".join(_inline(inline, shown) for inline in inlines)


def _inline(inline: Json, shown: Shown) -> str:
    if isinstance(inline, str):
        return inline
    match list(inline.items()) if isinstance(inline, dict) else None:
        case [("bold" | "italics" | "strike" | "blockquote", list(inner))]:
            return _inlines(inner, shown)
        case [("task", {"checked": bool(), "content": list(inner)})]:
            return _inlines(inner, shown)
        case [("inline-code" | "code" | "tag", str(text))]:
            return text
        case [("link", {"href": str(), "content": str(text)})]:
            return text
        case [("block", {"index": int(), "text": str(text)})]:
            return text
        case [("break", None)]:
            return "\n"
        case [("ship", name)]:
            shown.mentioned.add(ship(name))
            return ship(name)
        case [("sect", None | str() as role)]:
            shown.mentioned.add(name := f"@{role or 'all'}")
            return name
    raise Crash(f"bad inline {inline!r}")
