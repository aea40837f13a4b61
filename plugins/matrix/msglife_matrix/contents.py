"""The content of the events that the channel sends, and what a server would refuse of it."""

import json

from msglife_core.sdk import Call, InvalidMessage, Json, MediaKind, Operation, Part

from . import ids
from .render import to_content

ENCRYPTED = "m.room.encrypted"
TRANSACTION = "dev.msglife.transaction"
"""Names the part. The server's own `transaction_id` is shown only to the sending device."""
ORIGIN = "dev.msglife.origin"
VOICE = "org.matrix.msc3245.voice"
# An empty list under this key asks clients to fetch no preview of a link (MSC4095).
_LINK_PREVIEWS = "com.beeper.linkpreviews"
MSGTYPES = {
    MediaKind.FILE: "m.file",
    MediaKind.PHOTO: "m.image",
    MediaKind.VIDEO: "m.video",
    MediaKind.AUDIO: "m.audio",
    MediaKind.VOICE: "m.audio",
}

# An event may have 65,536 bytes, and encryption, which any room may turn on, adds a third. The
# rest is for what the server adds, relations and tags, a file's description, and the stand-in
# text of an edit.
MAX_TEXT_BYTES = 41_000
_MAX_BYTES_WITH_NATIVE = 58_000
_STAND_IN_LENGTH = 400
_LONGEST_REACTION = 500
_LARGEST_INTEGER = 2**53 - 1
_NOT_CARRIED_OVER = (
    "body",
    "format",
    "formatted_body",
    "m.mentions",
    "m.relates_to",
    _LINK_PREVIEWS,
)


def fits(text: Json) -> bool:
    # An edit lists its mentions twice.
    mentions = text["m.mentions"]
    return _size(text) + (_size(mentions) if mentions else 0) <= MAX_TEXT_BYTES


def validate(part: Part) -> None:
    for name, id in (
        ("reply_to", part.reply_to),
        ("thread", part.thread),
        ("message", part.target),
    ):
        if id is not None and not ids.is_event(id):
            raise InvalidMessage(
                f"The {name} id {id!r} is not a Matrix event's, which starts with $."
            )
    if part.operation is Operation.REACT and len(part.emoji or "") > _LONGEST_REACTION:
        raise InvalidMessage(f"A Matrix reaction has at most {_LONGEST_REACTION} characters.")
    if part.native:
        _check_numbers(dict(part.native))
        if not (part.text or part.files or isinstance(part.native.get("body"), str)):
            raise InvalidMessage(
                "A Matrix message needs text, or a `body` among its native options."
            )
        if _size({**to_content(part.text, part.mentions), **part.native}) > _MAX_BYTES_WITH_NATIVE:
            raise InvalidMessage(
                f"The text and native options exceed Matrix's {_MAX_BYTES_WITH_NATIVE:,} bytes."
            )


def message(call: Call, upload: Json = None, *, unfurl: bool = False) -> Json:
    """`upload` says where the part's file is: under `url`, or encrypted under `file`."""
    part = call.part
    content = {"msgtype": "m.notice" if part.silent else "m.text", **call.body, **_previews(unfurl)}
    if upload:
        (file,) = part.files
        content |= {
            "msgtype": MSGTYPES[file.kind],
            # A body that differs from the file's name is its caption.
            "body": content["body"] or file.name,
            "filename": file.name,
            **upload,
            "info": {"mimetype": file.media_type, "size": file.size},
        }
        if file.kind is MediaKind.VOICE:
            content[VOICE] = {}
    if part.thread:
        content["m.relates_to"] = {
            "rel_type": "m.thread",
            "event_id": part.thread,
            "is_falling_back": part.reply_to is None,
            "m.in_reply_to": {"event_id": part.reply_to or part.thread},
        }
    elif part.reply_to:
        content["m.relates_to"] = {"m.in_reply_to": {"event_id": part.reply_to}}
    if part.origin:
        content[ORIGIN] = part.origin
    return {**content, **part.native, TRANSACTION: call.id}


def replacement(call: Call, original: Json, *, unfurl: bool = False) -> Json:
    """An edit replaces the whole content, so whatever is not text is carried over."""
    kept = {k: v for k, v in original.items() if k not in _NOT_CARRIED_OVER}
    new = {**kept, **call.body, **_previews(unfurl), **call.part.native}
    # Only clients that know no edits show this. In full, it would halve the room for text.
    stand_in = call.body["body"]
    if len(stand_in) > _STAND_IN_LENGTH:
        stand_in = f"{stand_in[:_STAND_IN_LENGTH]}…"
    return {
        "msgtype": "m.notice" if original.get("msgtype") == "m.notice" else "m.text",
        "body": f"* {stand_in}",
        **_previews(unfurl),
        "m.mentions": _newly(call.body["m.mentions"], original.get("m.mentions") or {}),
        "m.new_content": new,
        "m.relates_to": {"rel_type": "m.replace", "event_id": call.part.target},
        TRANSACTION: call.id,
    }


def reaction(part: Part) -> Json:
    return {
        "m.relates_to": {"rel_type": "m.annotation", "event_id": part.target, "key": part.emoji}
    }


def in_the_clear(content: Json) -> Json:
    """What goes beside the ciphertext.

    Servers need the relation. The tag is the transaction id, which the bot's server has anyway,
    and lets a send be found again without its key.
    """
    return {key: content[key] for key in ("m.relates_to", TRANSACTION) if key in content}


def _previews(unfurl: bool) -> Json:
    return {} if unfurl else {_LINK_PREVIEWS: []}


def _newly(mentioned: Json, before: Json) -> Json:
    """Those whom the original did not notify."""
    fresh = {
        "room": mentioned.get("room") and not before.get("room"),
        "user_ids": [
            u for u in mentioned.get("user_ids", ()) if u not in before.get("user_ids", ())
        ],
    }
    return {key: value for key, value in fresh.items() if value}


def _size(content: Json) -> int:
    """As the server counts: compact JSON, in UTF-8."""
    compact = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
    return len(compact.encode(errors="surrogatepass"))


def _check_numbers(value: Json) -> None:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            _check_numbers(item)
    elif isinstance(value, float) or (isinstance(value, int) and abs(value) > _LARGEST_INTEGER):
        raise InvalidMessage(
            f"Matrix takes only whole numbers below 2**53, so write {value!r} as a string."
        )
