"""A part as the arguments of a Web API call, and the parts that Slack is sure to refuse."""

import re

from msglife_core.sdk import Button, Call, InvalidMessage, Json, Operation, Part

from . import reactions

_TIMESTAMP = re.compile(r"[0-9]+\.[0-9]{6}")
_RESERVED = frozenset({"token", "channel", "channel_id", "ts", "thread_ts", "metadata", "files"})
# Slack shows these in place of blocks, or refuses them beside blocks.
_RIVALS_OF_BLOCKS = frozenset({"markdown_text", "initial_comment"})
_MOST_BLOCKS = 50
_MOST_BUTTONS_IN_ROW = 25
_BUTTON_LIMITS = {"label": 75, "value": 2000, "url": 3000}

LINK_ACTION = "msglife_link"
"""Starts the `action_id` of a button that only opens a URL."""


def content(call: Call) -> dict[str, Json]:
    """What posts and edits share. Native blocks go between the text and the buttons."""
    part = call.part
    rows = (_actions(number, row) for number, row in enumerate(part.buttons))
    blocks = [*call.body.blocks, *part.native.get("blocks", ()), *rows]
    # An edit defaults to `parse=client`, which may take a bare @name for a mention.
    return {"text": call.body.text, "parse": "none", **part.native, "blocks": blocks}


def _actions(row_number: int, row: tuple[Button, ...]) -> Json:
    buttons = [_button(f"{row_number}_{number}", button) for number, button in enumerate(row)]
    return {"type": "actions", "elements": buttons}


def _button(position: str, button: Button) -> Json:
    shown = {"type": "button", "text": {"type": "plain_text", "text": button.label, "emoji": False}}
    if button.url:
        return shown | {"action_id": f"{LINK_ACTION}_{position}", "url": button.url}
    return shown | {"action_id": f"msglife_{position}", "value": button.value}


def validate(part: Part) -> None:
    for name, ts in (("thread", part.thread), ("message id", part.target)):
        if ts is not None and not _TIMESTAMP.fullmatch(ts):
            raise InvalidMessage(f'A Slack {name} looks like "1712345678.000100", not {ts!r}.')
    if part.operation is Operation.REACT:
        reactions.name_of(part.emoji or "")
    if empty := [file.name for file in part.files if not file.size]:
        raise InvalidMessage(f"Slack takes no empty file, and {empty[0]} is one.")
    if part.native or part.buttons:
        _validate_layout(part)


def _validate_layout(part: Part) -> None:
    if taken := sorted(part.native.keys() & (_RESERVED | _RIVALS_OF_BLOCKS)):
        raise InvalidMessage(f"Native options cannot set {', '.join(taken)}.")
    blocks = part.native.get("blocks", [])
    if not isinstance(blocks, list):
        raise InvalidMessage("The native option `blocks` must be a list.")
    if bool(part.text) + len(blocks) + len(part.buttons) > _MOST_BLOCKS:
        raise InvalidMessage(
            f"A Slack message holds {_MOST_BLOCKS} blocks; the text and each row of buttons is one."
        )
    for row in part.buttons:
        if len(row) > _MOST_BUTTONS_IN_ROW:
            raise InvalidMessage(f"A row holds at most {_MOST_BUTTONS_IN_ROW} buttons on Slack.")
        for button in row:
            for name, limit in _BUTTON_LIMITS.items():
                if len(getattr(button, name) or "") > limit:
                    raise InvalidMessage(f"A button's {name} holds {limit} characters on Slack.")
