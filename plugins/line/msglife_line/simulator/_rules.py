"""The limits that LINE puts on a request's messages, each as the error that it reports."""

import re
from collections.abc import Iterator

from wcwidth import iter_graphemes

from msglife_core.sdk import Json, utf16_length

LOOPBACK = "http://127.0.0.1:"
"""Stands in for HTTPS, so that a test needs no certificate. Nothing else is ever fetched."""

_ENCODED_URL = re.compile("[!-~]+")
_BRACES = re.compile(r"\{\{|\}\}|\{(\w{1,20})\}|[{}]", re.ASCII)
_REQUIRED = {
    "text": ("text",),
    "textV2": ("text",),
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


def mentioned(message: Json) -> list[str]:
    return [each["mentionee"]["userId"] for each in message.get("substitution", {}).values()]


def shown_text(message: Json) -> str:
    """A mention shows as its person's id. Raises `KeyError` for a brace that stands for nothing."""

    def resolve(found: re.Match[str]) -> str:
        if found[0] in ("{{", "}}"):
            return found[0][0]
        return f"@{message['substitution'][found[1]]['mentionee']['userId']}"

    text: str = message.get("text") or message.get("altText", "")
    return _BRACES.sub(resolve, text) if message["type"] == "textV2" else text


def _check(message: Json) -> Iterator[tuple[str, str]]:
    if message.get("type") not in _REQUIRED:
        yield "type", f"Must be one of the following values: {list(_REQUIRED)}"
        return
    for name in _REQUIRED[message["type"]]:
        if message.get(name) in (None, ""):
            yield name, "May not be empty"
        elif name.endswith("Url") and not _is_https(message[name]):
            yield name, "Must be a valid HTTPS URL"
    if utf16_length(message.get("text", "")) > 5000:
        yield "text", "Length must be between 0 and 5000"
    if len(mentioned(message)) > 20:
        yield "substitution", "The number of mentions must be 20 or less"
    try:
        shown_text(message)
    except KeyError:
        yield "text", "A placeholder has no substitution"
    if "quoteToken" in message and message["type"] not in ("text", "textV2", "sticker"):
        yield "quoteToken", "Not supported for this type of message"

    items = message.get("quickReply", {}).get("items", ())
    if len(items) > 13:
        yield "quickReply.items", "Size must be between 1 and 13"
    for index, item in enumerate(items):
        for name, complaint in _check_action(item["action"]):
            yield f"quickReply.items[{index}].action.{name}", complaint


def _check_action(action: Json) -> Iterator[tuple[str, str]]:
    if len(list(iter_graphemes(action.get("label", "")))) > 20:
        yield "label", "Length must be between 0 and 20"
    for name, longest in (("data", 300), ("uri", 1000)):
        if utf16_length(action.get(name, "")) > longest:
            yield name, f"Length must be between 0 and {longest}"
    if "uri" in action and not _ENCODED_URL.fullmatch(action["uri"]):
        yield "uri", "Invalid action URI"


def _is_https(url: str) -> bool:
    return url.startswith(("https://", LOOPBACK)) and bool(_ENCODED_URL.fullmatch(url))
