"""An event's content as words and an attachment. A server checks little, so none is trusted."""

import re
from typing import TypeVar

from msglife_core.sdk import Json, Media, MediaKind, words

from . import ids, markup
from .contents import MSGTYPES, VOICE

T = TypeVar("T")

SEALED = "dev.msglife.sealed"
"""In a decrypted event's `file`: its key and hash, as they are stored."""

_UNSTABLE_POLL = "org.matrix.msc3381.poll.start"
LIVE_LOCATION = "org.matrix.msc3672.beacon_info"
TYPES = (
    "m.room.message",
    "m.sticker",
    "m.poll.start",
    _UNSTABLE_POLL,
    LIVE_LOCATION,
    "m.call.invite",
)
"""The types of event that are something said to a room."""

_KINDS = {msgtype: kind for kind, msgtype in MSGTYPES.items() if kind is not MediaKind.VOICE}
# Older clients put the message that is answered above the answer.
_QUOTED_ORIGINAL = re.compile(r"> (?:\* )?<@[^\n]*\n(?:>[^\n]*\n)*\n?")
_GEO_URI = re.compile(r"geo:(-?\d{1,3}(?:\.\d+)?),(-?\d{1,3}(?:\.\d+)?)")


def get(content: Json, key: str, expected: type[T]) -> T:
    """The value if it has that type, and else the type's empty one."""
    return value if isinstance(value := content.get(key), expected) else expected()


def text_of(type: str, content: Json, *, is_reply: bool) -> str:
    """Nothing for what a client says by itself, or for a deleted message."""
    body = get(content, "body", str)
    if is_reply and (original := _QUOTED_ORIGINAL.match(body)):
        body = body[original.end() :]
    if not content:
        return ""
    if type == "m.room.message":
        return _message(content, body)
    if type == "m.sticker":
        return words.sticker(body)
    if type in ("m.poll.start", _UNSTABLE_POLL):
        return _poll(get(content, "m.poll", dict) or get(content, _UNSTABLE_POLL, dict))
    if type == LIVE_LOCATION and content.get("live"):
        return words.unsupported("live location")
    return ""


def media_of(type: str, content: Json) -> Media | None:
    kind = MediaKind.PHOTO if type == "m.sticker" else _KINDS.get(get(content, "msgtype", str))
    file = get(content, "file", dict)
    sealed = get(file, SEALED, str)
    uri = ids.CONTENT_URI.fullmatch(get(file if sealed else content, "url", str))
    if not kind or not uri:
        return None
    info = get(content, "info", dict)
    size = get(info, "size", int)
    return Media(
        ref=[*uri.groups(), sealed] if sealed else list(uri.groups()),
        name=get(content, "filename", str) or get(content, "body", str),
        kind=MediaKind.VOICE if kind is MediaKind.AUDIO and VOICE in content else kind,
        media_type=get(info, "mimetype", str) or "application/octet-stream",
        size=size if size > 0 else None,
        id=uri[0],
    )


def _message(content: Json, body: str) -> str:
    msgtype, text = get(content, "msgtype", str), _with_markup(body, content)
    if msgtype in _KINDS:
        # A body that differs from the file's name is its caption.
        caption = text if get(content, "filename", str) not in ("", body) else ""
        is_readable = media_of("m.room.message", content)
        return caption if is_readable else words.join(caption, words.unsupported("attachment"))
    if msgtype == "m.emote":
        return words.note("Emote", text)
    if msgtype == "m.location":
        return _location(content, body)
    if msgtype == "m.key.verification.request":
        return ""
    return text


def _with_markup(body: str, content: Json) -> str:
    formatted = get(content, "formatted_body", str)
    return markup.completed(body, formatted) if formatted else body


def _location(content: Json, body: str) -> str:
    if not (place := _GEO_URI.match(get(content, "geo_uri", str))):
        return words.note("Location", body)
    name = get(get(content, "org.matrix.msc3488.location", dict), "description", str)
    # Element's body only repeats the URI.
    return words.location(
        float(place[1]), float(place[2]), name or ("" if "geo:" in body else body)
    )


def _poll(poll: Json) -> str:
    options = map(_extensible_text, get(poll, "answers", list))
    return words.poll(_extensible_text(poll.get("question")), filter(None, options))


def _extensible_text(block: Json) -> str:
    match block:
        case (
            {"m.text": [{"body": str(text)}, *_] | str(text)}
            | {"org.matrix.msc1767.text": str(text)}
            | {"body": str(text)}
        ):
            return text
    return ""
