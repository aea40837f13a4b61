"""The limits that LINE puts on a request's messages, each as the error that it reports."""

from collections.abc import Iterator

from msglife_core.sdk import Json, utf16_length

LOOPBACK = "http://127.0.0.1:"
"""Stands in for HTTPS, so that a test needs no certificate. Nothing else is ever fetched."""

_REQUIRED = {
    "text": ("text",),
    "image": ("originalContentUrl", "previewImageUrl"),
    "video": ("originalContentUrl", "previewImageUrl"),
    "audio": ("originalContentUrl", "duration"),
    "sticker": ("packageId", "stickerId"),
    "location": ("title", "address", "latitude", "longitude"),
    "template": ("altText", "template"),
    "flex": ("altText", "contents"),
}


def violations(messages: Json) -> list[Json]:
    if not isinstance(messages, list) or not 1 <= len(messages) <= 5:
        return [{"property": "messages", "message": "Size must be between 1 and 5"}]
    return [
        {"property": f"messages[{index}].{name}", "message": complaint}
        for index, message in enumerate(messages)
        for name, complaint in _check(message)
    ]


def _check(message: Json) -> Iterator[tuple[str, str]]:
    if message.get("type") not in _REQUIRED:
        yield "type", f"Must be one of the following values: {list(_REQUIRED)}"
        return
    for name in _REQUIRED[message["type"]]:
        if message.get(name) in (None, ""):
            yield name, "May not be empty"
        elif name.endswith("Url") and not message[name].startswith(("https://", LOOPBACK)):
            yield name, "Must be a valid HTTPS URL"
    if utf16_length(message.get("text", "")) > 5000:
        yield "text", "Length must be between 0 and 5000"
    if "quoteToken" in message and message["type"] not in ("text", "sticker"):
        yield "quoteToken", "Not supported for this type of message"

    items = message.get("quickReply", {}).get("items", ())
    if len(items) > 13:
        yield "quickReply.items", "Size must be between 1 and 13"
    for index, item in enumerate(items):
        for name, longest in (("label", 20), ("data", 300)):
            if len(item["action"].get(name, "")) > longest:
                where = f"quickReply.items[{index}].action.{name}"
                yield where, f"Length must be between 0 and {longest}"
