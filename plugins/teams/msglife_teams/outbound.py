"""A part as an activity, and what Teams would refuse."""

import base64
import json

from msglife_core.sdk import (
    Call,
    Context,
    File,
    InvalidMessage,
    Json,
    Operation,
    Part,
    RichText,
    before_posting,
    utf16_length,
)

from . import cards, reactions
from .markup import Markup

MAX_PICTURE_BYTES = 1_000_000

# Teams takes about 100 KB of UTF-16, not counting pictures, and advises staying under 80 KB.
_MAX_UNITS = 40_000
_MAX_TEXT_UNITS = 30_000
_SURELY_FITS = 100
_LONGEST_SUMMARY = 100
_PICTURES = ("image/png", "image/jpeg", "image/gif")


def fits(body: Markup, text: RichText) -> bool:
    """The text must also fit as a card, since any part may turn out to carry the buttons."""
    if len(body.html) <= _SURELY_FITS:
        return True
    if _size([body.html, body.mentions]) > _MAX_TEXT_UNITS:
        return False
    blocks = cards.text_blocks(text, [], any_typed=bool(body.mentions))
    return _size([blocks, body.mentions]) <= _MAX_TEXT_UNITS


def validate(part: Part) -> None:
    if part.thread and not (part.thread.isascii() and part.thread.isdigit()):
        raise InvalidMessage("A Teams thread is the id of its first message, which is a number.")
    if part.target is not None and not part.target.strip("."):
        raise InvalidMessage("That is not the id of a Teams message.")
    if part.operation is Operation.REACT:
        reactions.name_of(part.emoji or "")
    for file in part.files:
        if file.media_type not in _PICTURES:
            raise InvalidMessage(
                f"A Teams bot can attach only PNG, JPEG and GIF pictures. Link to {file.name}."
            )
    if not isinstance(part.native.get("entities", []), list):
        raise InvalidMessage("The native `entities` must be a list.")
    if "attachments" in part.native and _native_card(part) is None:
        raise InvalidMessage(
            "The native `attachments` must be one Adaptive Card, since Teams gives no id to "
            "what it posts as several messages."
        )
    if part.buttons or part.native:
        extras = [cards.action_sets(part), dict(part.native)]
        if _size([cards.text_blocks(part.text, [], any_typed=False), extras]) > _MAX_UNITS:
            raise InvalidMessage("With its buttons and native options, it is over Teams' 80 KB.")


async def activity_for(call: Call, context: Context) -> dict[str, Json]:
    part = call.part
    pictures = [(file, await _data_url(file, context)) for file in part.files]
    activity: dict[str, Json] = {"type": "message"}
    native = {name: value for name, value in part.native.items() if name != "attachments"}
    if part.buttons or "attachments" in part.native or (pictures and part.text):
        card = _card(part, pictures)
        activity["attachments"] = [{"contentType": cards.CONTENT_TYPE, "content": card}]
        if part.text:
            # Without one, the notification says only that a card was sent.
            activity["summary"] = " ".join(part.text.text[:_LONGEST_SUMMARY].split())
    elif pictures:
        activity["attachments"] = [
            {"contentType": file.media_type, "contentUrl": url, "name": file.name}
            for file, url in pictures
        ]
    else:
        activity |= {"text": call.body.html, "textFormat": "xml"}
        if call.body.mentions:
            native["entities"] = [*call.body.mentions, *native.get("entities", ())]
    return activity | native


def _card(part: Part, pictures: list[tuple[File, str]]) -> Json:
    """The native card, if there is one, with the part's content around its body."""
    card = _native_card(part) or cards.empty()
    mentions: list[Json] = []
    body = [
        *cards.text_blocks(part.text, mentions, any_typed=part.mentions),
        *({"type": "Image", "url": url, "altText": file.name} for file, url in pictures),
        *card.get("body", ()),
        *cards.action_sets(part),
    ]
    if mentions:
        options = card.get("msteams", {})
        card = card | {"msteams": options | {"entities": [*mentions, *options.get("entities", ())]}}
    return card | {"body": body}


def _native_card(part: Part) -> dict[str, Json] | None:
    match part.native.get("attachments"):
        case [{"contentType": cards.CONTENT_TYPE, "content": dict(card)}]:
            is_sound = isinstance(card.get("body", []), list)
            return card if is_sound and isinstance(card.get("msteams", {}), dict) else None
    return None


async def _data_url(file: File, context: Context) -> str:
    with before_posting():
        content = b"".join([chunk async for chunk in context.read(file)])
    return f"data:{file.media_type};base64,{base64.b64encode(content).decode()}"


def _size(value: Json) -> int:
    return utf16_length(json.dumps(value, ensure_ascii=False, separators=(",", ":")))
