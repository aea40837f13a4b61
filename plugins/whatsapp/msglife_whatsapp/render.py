"""A part as the body of a request, and what WhatsApp is sure to refuse of one."""

from collections.abc import Mapping

from msglife_core.sdk import Call, InvalidMessage, Json, Part

from . import buttons, media
from .settings import Settings

LONGEST_TEXT = 4096
LONGEST_CAPTION = 1024
"""Also of the text above buttons."""

_OURS = ("to", "recipient", "recipient_type", "biz_opaque_callback_data", "status")


def message(call: Call, media_id: str | None, settings: Settings) -> dict[str, Json]:
    """All of the request but for its recipient and its marker."""
    part = call.part
    body: dict[str, Json] = {"context": {"message_id": part.reply_to}} if part.reply_to else {}
    if "type" not in part.native:
        kind, content = _content(call, media_id, settings)
        body |= {"type": kind, kind: content}
    return _merged(body, part.native)


def validate(part: Part) -> None:
    if taken := [name for name in _OURS if name in part.native]:
        raise InvalidMessage(f"On WhatsApp, native options cannot set `{taken[0]}`.")
    has_content = bool(part.text or part.files or part.buttons)
    if has_content and "type" in part.native:
        raise InvalidMessage(
            "On WhatsApp, a template, or any native options with a `type`, is a whole message. "
            "Send text, attachments and buttons in another."
        )
    if not has_content and "type" not in part.native:
        raise InvalidMessage("On WhatsApp, native options with no text or file need a `type`.")
    for file in part.files:
        media.validate(file)
    if part.buttons:
        buttons.validate(part)


def _content(call: Call, media_id: str | None, settings: Settings) -> tuple[str, dict[str, Json]]:
    part, text = call.part, call.body
    if not (part.files or part.buttons):
        return "text", {"body": text, "preview_url": settings.unfurl}
    header = {}
    if media_id:
        [file] = part.files
        kind, content = media.carrier(file, media_id, has_text=bool(text or part.buttons))
        if not part.buttons:
            return kind, content | ({"caption": text} if text else {})
        # Buttons must stand under some words.
        header, text = {"header": {"type": kind, kind: content}}, text or file.name
    action = buttons.interactive(part, settings.list_label)
    return "interactive", {**action, **header, "body": {"text": text}}


def _merged(ours: Mapping[str, Json], theirs: Mapping[str, Json]) -> dict[str, Json]:
    merged = dict(ours)
    for name, value in theirs.items():
        are_objects = isinstance(value, dict) and isinstance(ours.get(name), dict)
        merged[name] = _merged(ours[name], value) if are_objects else value
    return merged
