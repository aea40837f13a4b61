"""A part as LINE's message objects, and what LINE is sure to refuse of one."""

from collections.abc import Sequence
from itertools import islice
from urllib.parse import quote

from msglife_core.sdk import Button, Call, File, InvalidMessage, Json, MediaKind, Part, utf16_length

# A request holds five messages, and one is kept for the text.
MAX_FILES = 4
MAX_FILE_BYTES = 200_000_000

_MAX_PHOTO_BYTES = 10_000_000
_MAX_PREVIEW_BYTES = 1_000_000
_MAX_URL = 2000
_MAX_BUTTON_URL = 1000
_MAX_BUTTONS = 13
_MAX_LABEL = 20
_MAX_VALUE = 300
_BUTTON_SCHEMES = ("http://", "https://", "line://", "tel:")
_AUDIO_TYPES = ("audio/mpeg", "audio/mp4", "audio/x-m4a")
_MEDIA_TYPES = {
    MediaKind.PHOTO: ("image/jpeg", "image/png"),
    MediaKind.VIDEO: ("video/mp4",),
    MediaKind.AUDIO: _AUDIO_TYPES,
    MediaKind.VOICE: _AUDIO_TYPES,
}
_UNKNOWN_TYPE = "application/octet-stream"


def messages(call: Call, links: Sequence[str], quote_token: str | None) -> list[Json]:
    """The text, each file, and a native message. The same arguments give the same list."""
    part = call.part
    objects: list[Json] = []
    if call.body["text"]:
        objects.append(dict(call.body))
        if quote_token:
            objects[0]["quoteToken"] = quote_token
    objects += map(_media, part.files, map(_encoded, links))
    if "type" in part.native:
        objects.append({})
    if part.buttons:
        items = [{"type": "action", "action": _action(button)} for button in _buttons(part)]
        objects[-1]["quickReply"] = {"items": items}
    objects[-1].update(part.native)
    return objects


def validate(part: Part) -> None:
    if not (part.text or part.files or "type" in part.native):
        raise InvalidMessage("On LINE, native options with no text or file need a `type`.")
    options = {} if "type" in part.native else part.native
    for file in part.files:
        _validate_format(file)
        _validate_extras(
            file, has_preview="previewImageUrl" in options, timed="duration" in options
        )
    buttons = _buttons(part)
    if len(buttons) > _MAX_BUTTONS:
        raise InvalidMessage(f"LINE shows at most {_MAX_BUTTONS} buttons, not {len(buttons)}.")
    for button in buttons:
        _validate_button(button)


def _media(file: File, link: str) -> Json:
    if file.kind is MediaKind.PHOTO:
        return {"type": "image", "originalContentUrl": link, "previewImageUrl": link}
    return {
        "type": "video" if file.kind is MediaKind.VIDEO else "audio",
        "originalContentUrl": link,
    }


def _buttons(part: Part) -> list[Button]:
    """Quick replies stand in one row, which scrolls."""
    return [button for row in part.buttons for button in row]


def _action(button: Button) -> Json:
    label = button.label
    if button.url:
        return {"type": "uri", "label": label, "uri": _encoded(button.url)}
    return {"type": "postback", "label": label, "data": button.value, "displayText": label}


def _encoded(url: str) -> str:
    """LINE wants a URL percent-encoded. One that is already stays as it is."""
    return quote(url, safe="%:/?#[]@!$&'()*+,;=", errors="replace")


def _validate_format(file: File) -> None:
    accepted = _MEDIA_TYPES.get(file.kind)
    if not accepted or file.media_type not in (*accepted, _UNKNOWN_TYPE):
        raise InvalidMessage(
            f"A LINE bot can send only JPEG, PNG, MP4, MP3 and M4A, and {file.name} is "
            f"{file.media_type}. If its name hides what it is, give the attachment a `kind`."
        )
    if file.url and not (file.url.startswith("https://") and len(_encoded(file.url)) <= _MAX_URL):
        raise InvalidMessage(
            f"LINE fetches {file.name} only from an https:// URL of up to {_MAX_URL:,} characters."
        )


def _validate_extras(file: File, *, has_preview: bool, timed: bool) -> None:
    """LINE accepts a message without fetching its files, so nothing else would report these."""
    preview = 'native={"previewImageUrl": URL}, as the last attachment of its message'
    match file.kind:
        case MediaKind.PHOTO if file.size > _MAX_PHOTO_BYTES:
            raise InvalidMessage(f"{file.name} is over LINE's limit of 10 MB for a photo.")
        case MediaKind.PHOTO if file.size > _MAX_PREVIEW_BYTES and not has_preview:
            raise InvalidMessage(
                f"{file.name} is over 1 MB, too large to be its own preview on LINE. "
                f"Shrink it, or send it with {preview}."
            )
        case MediaKind.VIDEO if not has_preview:
            raise InvalidMessage(f"LINE needs a preview of {file.name}. Send it with {preview}.")
        case MediaKind.AUDIO | MediaKind.VOICE if not timed:
            raise InvalidMessage(
                f"LINE needs the length of {file.name}. Send it with "
                'native={"duration": MILLISECONDS}, as the last attachment of its message.'
            )


def _validate_button(button: Button) -> None:
    if _is_too_long_a_label(button.label):
        raise InvalidMessage(
            f"The label {button.label!r} is over LINE's limit of {_MAX_LABEL} characters."
        )
    if button.url and not button.url.startswith(_BUTTON_SCHEMES):
        raise InvalidMessage(f"The URL of {button.label!r} must be http, https, line or tel.")
    if button.url and len(_encoded(button.url)) > _MAX_BUTTON_URL:
        raise InvalidMessage(
            f"The URL of {button.label!r} is over LINE's limit of {_MAX_BUTTON_URL:,} characters."
        )
    if not button.url and utf16_length(button.value) > _MAX_VALUE:
        raise InvalidMessage(
            f"The value of {button.label!r} is over LINE's limit of {_MAX_VALUE} characters."
        )


def _is_too_long_a_label(label: str) -> bool:
    """LINE counts a label in graphemes, of which Thai has far fewer than code points."""
    if len(label) <= _MAX_LABEL:
        return False
    from wcwidth import iter_graphemes  # It is slow to import.

    return any(islice(iter_graphemes(label), _MAX_LABEL, None))
