"""What Telegram does to a text and its entities."""

import re

from msglife_core.sdk import Json

from ._wire import Refused

_MAX_RAW_BYTES = 32768
_MAX_ENTITIES = 100
_CLEANING = {**dict.fromkeys({*range(32)} - {10}, " "), 13: ""}
_URL = re.compile(r"https?://[^\s/?#]+\.[^\s/?#]+\S*|tg://\S+", re.IGNORECASE)
_DETECTED = re.compile(
    r"(?P<url>https?://[^\s/?#]+\.[^\s<>\"]+)"
    r"|(?P<mention>(?<!\w)@[A-Za-z0-9_]{2,32}(?!\w))"
    r"|(?P<bot_command>(?<![\w/])/[A-Za-z0-9_]{1,64}(@\w+)?(?![\w/]))"
)
_OPAQUE = {"code", "pre", "text_link", "text_mention"}


def is_url(url: str) -> bool:
    return _URL.fullmatch(url) is not None


def formatted(text: str, entities: list[Json]) -> tuple[str, list[Json]]:
    """Check, clean and trim a text, move its entities along, and add those that are detected."""
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise Refused("strings must be encoded in UTF-8") from None
    if size > _MAX_RAW_BYTES:
        raise Refused("text is too long")
    units = text.encode("utf-16-le")
    spans = [(_checked(e), *_cleaned_range(units, e)) for e in entities[:_MAX_ENTITIES]]
    cleaned = text.translate(_CLEANING).rstrip(" \n")
    # Leading space survives only inside an entity.
    indent = min([len(cleaned) - len(cleaned.lstrip(" \n")), *(start for _, start, _ in spans)])
    cleaned = cleaned[indent:]
    spans = [(entity, start - indent, end - indent) for entity, start, end in spans]

    opaque = [(start, end) for entity, start, end in spans if entity["type"] in _OPAQUE]
    for match in _DETECTED.finditer(cleaned):
        if not any(start < match.end() and match.start() < end for start, end in opaque):
            spans.append(({"type": match.lastgroup}, *match.span()))
    return cleaned, [
        entity | {"offset": _length(cleaned[:start]), "length": _length(cleaned[start:end])}
        for entity, start, end in spans
        if cleaned[start:end]
    ]


def mentioned_in(content: Json) -> set[str]:
    """Whom a message's text or caption notifies."""
    units = content.get("text", content.get("caption", "")).encode("utf-16-le", "surrogatepass")
    found = set()
    for entity in content.get("entities") or content.get("caption_entities") or []:
        if entity["type"] == "text_mention":
            found.add(str(entity["user"]["id"]))
        elif entity["type"] == "mention" or entity.get("url", "").lower().startswith("tg://user"):
            shown = units[2 * entity["offset"] :][: 2 * entity["length"]]
            found.add(shown.decode("utf-16-le", "replace"))
    return found


def first_link(text: str, entities: list[Json]) -> str | None:
    units = text.encode("utf-16-le")
    for entity in sorted(entities, key=lambda entity: entity["offset"]):
        if entity["type"] in ("url", "text_link"):
            shown = units[2 * entity["offset"] :][: 2 * entity["length"]].decode("utf-16-le")
            return str(entity.get("url", shown))
    return None


def _checked(entity: Json) -> Json:
    if entity["type"] == "text_link" and not is_url(entity["url"]):
        raise Refused(f"entity URL '{entity['url']}' is invalid: wrong HTTP URL")
    return entity


def _cleaned_range(units: bytes, entity: Json) -> tuple[int, int]:
    """An entity's range of UTF-16 units, as code points of the cleaned text."""
    start, end = entity["offset"], entity["offset"] + entity["length"]
    if not 0 <= start <= end <= len(units) // 2:
        raise Refused(f"entity beginning at UTF-16 offset {start} ends after the end of the text")
    try:
        before, through = (units[: 2 * edge].decode("utf-16-le") for edge in (start, end))
    except UnicodeDecodeError:
        raise Refused("entity begins or ends in a middle of a UTF-16 symbol") from None
    return len(before.translate(_CLEANING)), len(through.translate(_CLEANING))


def _length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2
