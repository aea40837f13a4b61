"""A part as Chat's `Message` resource: its text, a card for its files, and its buttons."""

import json

from msglife_core.sdk import Button, File, InvalidMessage, Json, MediaKind, Operation, Part

from . import names, render

MOST_FILES = 10
VALUE_PARAMETER = "msglife_value"
PRIVATE_PARAMETER = "msglife_private"

# Of Chat's 32,000 bytes, this leaves some for the thread's name and a duplicate's mark.
_MESSAGE_BYTES = 31_700
# The text alone gets less, to leave room for buttons and files.
_TEXT_BYTES = 24_000
_LISTS = ("cardsV2", "accessoryWidgets")
_CARD_MASKS = {"cardsV2": "cards_v2", "cards": "cards"}


def fits(markdown: str) -> bool:
    return len(markdown) <= _TEXT_BYTES and _size(markdown) <= _TEXT_BYTES


def message(part: Part, markdown: str, function: str) -> dict[str, Json]:
    """`function` is what a click on a button is to call."""
    body: dict[str, Json] = {"text": markdown, "markupSyntax": render.SYNTAX}
    if part.files:
        card = {"sections": [{"widgets": [_file(file) for file in part.files]}]}
        body["cardsV2"] = [{"cardId": "msglife-files", "card": card}]
    # Not in a card, so that an edit can replace the buttons and leave the cards.
    if part.buttons:
        body["accessoryWidgets"] = [
            {"buttonList": {"buttons": [_button(button, part, function) for button in row]}}
            for row in part.buttons
        ]
    for name, value in part.native.items():
        body[name] = [*body.get(name, ()), *value] if name in _LISTS else value
    if part.only_for:
        body["privateMessageViewer"] = {"name": part.only_for}
    return body


def update_mask(body: dict[str, Json]) -> str:
    cards = (mask for name, mask in _CARD_MASKS.items() if name in body)
    return ",".join(["text", "accessory_widgets", *cards])


def validate(part: Part, conversation: str, function: str) -> None:
    if part.target is not None:
        names.message(part.target, conversation)
    if part.operation is Operation.DELETE:
        return
    if part.thread:
        names.thread(part.thread, conversation)
    for name in _LISTS:
        if not isinstance(part.native.get(name, []), list | tuple):
            raise InvalidMessage(f"In native, {name} must be a list.")
    if not (part.buttons or part.files or part.native):
        return
    body = message(part, render.to_markdown(part.text, part.mentions), function)
    has_content = body["text"] or body.keys() & _CARD_MASKS or part.operation is Operation.EDIT
    if part.buttons and not has_content:
        raise InvalidMessage("Google Chat shows buttons only under text or a card.")
    if (size := _size(body)) > _MESSAGE_BYTES:
        raise InvalidMessage(
            f"With its buttons and cards the message has {size:,} bytes, and Google Chat has "
            f"room for {_MESSAGE_BYTES:,}."
        )


def _file(file: File) -> Json:
    url = file.url or ""
    opens = {"onClick": {"openLink": {"url": url}}}
    if file.kind is MediaKind.PHOTO and url.lower().startswith("https://"):
        return {"image": {"imageUrl": url, "altText": file.name, **opens}}
    icon = {"materialIcon": {"name": "attach_file"}}
    return {"decoratedText": {"text": render.card_text(file.name), "startIcon": icon, **opens}}


def _button(button: Button, part: Part, function: str) -> Json:
    parameters = {
        VALUE_PARAMETER: button.value,
        **({PRIVATE_PARAMETER: "1"} if part.only_for else {}),
    }
    listed = [{"key": key, "value": value} for key, value in parameters.items()]
    action = {"function": function, "parameters": listed}
    on_click = {"openLink": {"url": button.url}} if button.url else {"action": action}
    return {"text": render.card_text(button.label), "onClick": on_click}


def _size(value: Json) -> int:
    spelt = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return len(spelt.encode(errors="replace"))
