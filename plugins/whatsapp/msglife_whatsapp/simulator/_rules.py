"""What WhatsApp takes as a message, and how its apps show one."""

import re
from collections.abc import Iterator, Mapping

from msglife_core.sdk import Button, Json, utf16_length

from ._people import StoredFile

UPLOAD_LIMITS = {
    **dict.fromkeys(("image/jpeg", "image/png"), 5 * 2**20),
    **dict.fromkeys(("video/mp4", "video/3gpp"), 16 * 2**20),
    **{f"audio/{name}": 16 * 2**20 for name in ("aac", "amr", "mpeg", "mp4", "ogg")},
    **dict.fromkeys(("text/plain", "application/pdf", "application/msword"), 100 * 2**20),
    "image/webp": 500 * 2**10,
}
_TYPED_KINDS = ("image", "video", "audio")
_FILE_KINDS = (*_TYPED_KINDS, "document", "sticker")

_OPENS = "(?<![^\\W_])(?<!\N{WORD JOINER})"
_STYLED = re.compile(
    "(?<!\N{WORD JOINER})```(?P<block>(?s:.+?))```"
    rf"|{_OPENS}`(?P<code>[^`\n]+)`"
    r"|(?P<url>https?://\S+)"
    rf"|{_OPENS}(?P<marker>[*_~])(?P<inner>\S(?:.*?\S)??)(?P=marker)(?![^\W_])"
)
_QUOTE = re.compile("^> ", re.MULTILINE)


def as_shown(text: str) -> str:
    """Without the markers that a reader's app turns into styles, or what it shows as nothing."""
    return _unstyled(_QUOTE.sub("", text)).replace("\N{WORD JOINER}", "")


def _unstyled(text: str) -> str:
    def content(found: re.Match[str]) -> str:
        return found["block"] or found["code"] or found["url"] or _unstyled(found["inner"])

    return _STYLED.sub(content, text)


def text_in(body: Json) -> str:
    content = body[body["type"]]
    if body["type"] == "interactive":
        return str(content["body"]["text"])
    return (
        str(content.get("body") or content.get("caption", "")) if isinstance(content, dict) else ""
    )


def file_in(body: Json) -> tuple[str, Json] | None:
    """The kind of file that it carries, and the object that names it."""
    holder = body["interactive"].get("header", {}) if body["type"] == "interactive" else body
    return (kind, holder[kind]) if (kind := holder.get("type")) in _FILE_KINDS else None


def buttons_in(body: Json) -> list[Button]:
    action = body["interactive"]["action"] if body["type"] == "interactive" else {}
    if action.get("name") == "cta_url":
        return [Button(action["parameters"]["display_text"], url=action["parameters"]["url"])]
    choices = [button["reply"] for button in action.get("buttons", ())]
    choices += [row for section in action.get("sections", ()) for row in section["rows"]]
    return [Button(choice["title"], choice["id"]) for choice in choices]


def violations(body: Json, files: Mapping[str, StoredFile]) -> Iterator[str]:
    """It raises `LookupError` or `TypeError` for a body that lacks a field."""
    kind, text = body["type"], text_in(body)
    if body["messaging_product"] != "whatsapp":
        yield "messaging_product must be whatsapp"
    if len(body.get("biz_opaque_callback_data", "")) > 512:
        yield "biz_opaque_callback_data is too long"
    if kind in ("text", "interactive") and not text.strip():
        yield "The body is required"
    if utf16_length(text) > (4096 if kind == "text" else 1024):
        yield "The text is too long"
    if file := file_in(body):
        yield from _file_violations(*file, files, is_header=kind == "interactive")
    if kind == "interactive":
        yield from _button_violations(body["interactive"], buttons_in(body))


def _file_violations(
    kind: str, file: Json, files: Mapping[str, StoredFile], *, is_header: bool
) -> Iterator[str]:
    if "link" not in file and file["id"] not in files:
        yield f"Param {kind}['id'] is not a valid whatsapp business account media attachment ID"
    elif (
        "id" in file and kind in _TYPED_KINDS and not files[file["id"]].media_type.startswith(kind)
    ):
        yield f"The media is no {kind}"
    if "caption" in file and (is_header or kind in ("audio", "sticker")):
        yield "Unexpected key caption"
    if is_header and kind in ("audio", "sticker"):
        yield f"A header cannot be {kind}"


def _button_violations(interactive: Json, buttons: list[Button]) -> Iterator[str]:
    form = interactive["type"]
    most, label, value = (10, 24, 200) if form == "list" else (3, 20, 256)
    if form in ("list", "button") and not 0 < len(buttons) <= most:
        yield "Invalid buttons count"
    if any(utf16_length(b.label) > label or utf16_length(b.value) > value for b in buttons):
        yield "A title or an id is too long"
    if len({button.value for button in buttons}) < len(buttons):
        yield "Duplicate id"
    if form == "button" and len({button.label for button in buttons}) < len(buttons):
        yield "Duplicate button title"
    if form == "list" and interactive.get("header", {}).get("type", "text") != "text":
        yield "A list's header must be text"
