"""Buttons as one of WhatsApp's three interactive forms: reply buttons, a list, or a link."""

from collections.abc import Sequence

from msglife_core.sdk import Button, InvalidMessage, Json, Part, utf16_length

LONGEST_LABEL = 20
_MOST_BUTTONS = 3
_LONGEST_VALUE = 256
_MOST_ROWS = 10
_LONGEST_ROW_LABEL = 24
_LONGEST_ROW_VALUE = 200


def interactive(part: Part, list_label: str) -> dict[str, Json]:
    """The `type` and the `action` of an interactive message."""
    buttons = _flat(part)
    if url := buttons[0].url:
        parameters = {"display_text": buttons[0].label, "url": url}
        return {"type": "cta_url", "action": {"name": "cta_url", "parameters": parameters}}
    choices = [{"id": button.value, "title": button.label} for button in buttons]
    if _needs_list(buttons):
        return {"type": "list", "action": {"button": list_label, "sections": [{"rows": choices}]}}
    replies = [{"type": "reply", "reply": choice} for choice in choices]
    return {"type": "button", "action": {"buttons": replies}}


def validate(part: Part) -> None:
    buttons = _flat(part)
    if any(button.url for button in buttons):
        return _validate_link(buttons)
    if len(buttons) > _MOST_ROWS:
        raise InvalidMessage(f"WhatsApp shows at most {_MOST_ROWS} choices, not {len(buttons)}.")
    is_list = _needs_list(buttons)
    if is_list and part.files:
        raise InvalidMessage(
            f"Under an attachment, WhatsApp shows at most {_MOST_BUTTONS} buttons, with different "
            f"labels of up to {LONGEST_LABEL} characters. Send the attachment by itself."
        )
    if len({button.value for button in buttons}) < len(buttons):
        raise InvalidMessage("On WhatsApp, each button of a message needs a value of its own.")
    for button in buttons:
        _require_within(button, "label", _LONGEST_ROW_LABEL)
        _require_within(button, "value", _LONGEST_ROW_VALUE if is_list else _LONGEST_VALUE)
    return None


def _flat(part: Part) -> list[Button]:
    """WhatsApp has no rows."""
    return [button for row in part.buttons for button in row]


def _needs_list(buttons: Sequence[Button]) -> bool:
    labels = {button.label for button in buttons}
    is_long = any(utf16_length(label) > LONGEST_LABEL for label in labels)
    return is_long or not len(labels) == len(buttons) <= _MOST_BUTTONS


def _validate_link(buttons: Sequence[Button]) -> None:
    link, *others = buttons
    if others:
        raise InvalidMessage(
            "On WhatsApp, a button with a URL must be its message's only one. "
            "Put the link in the text, or send it in a message of its own."
        )
    if not (link.url or "").startswith(("http://", "https://")):
        raise InvalidMessage(f"The URL of {link.label!r} must be http or https.")
    _require_within(link, "label", LONGEST_LABEL)


def _require_within(button: Button, field: str, limit: int) -> None:
    if utf16_length(getattr(button, field)) > limit:
        raise InvalidMessage(
            f"The {field} of the button {button.label[:40]!r} is over WhatsApp's limit of "
            f"{limit} characters."
        )
