"""A part as the JSON that creates or edits a message, and what Discord would refuse in one."""

import re
from collections.abc import Sequence
from urllib.parse import quote

from msglife_core.sdk import Button, Call, File, InvalidMessage, Json, Part, Poll, RichText

from .ids import is_snowflake
from .render import to_markdown
from .settings import Settings

MAX_CONTENT = 2000
EPHEMERAL, SUPPRESS_NOTIFICATIONS = 1 << 6, 1 << 12

_MAX_FILES = 10
# Of the 25 MiB that a request may have, this leaves room for the form and its JSON.
_MAX_ALBUM_BYTES = 25 * 1024 * 1024 - 256 * 1024
_MAX_ROWS = _ROW_LENGTH = 5
_LONGEST_TOAST = 500
_SUPPRESS_EMBEDS, _COMPONENTS_V2 = 1 << 2, 1 << 15
_ACTION_ROW, _BUTTON = 1, 2
_SECONDARY, _LINK = 2, 5
_CUSTOM_EMOJI = re.compile(r"(?:<a?:)?(\w+:[0-9]+)>?")


def new_message(call: Call, settings: Settings) -> dict[str, Json]:
    part = call.part
    payload: dict[str, Json] = {
        "allowed_mentions": _allowed_mentions(part),
        "nonce": call.prepared.nonce,
        "enforce_nonce": True,
    }
    if len(call.body) > MAX_CONTENT:
        # It was split while `unfurl` was on, with no room for the brackets around its URLs.
        payload["content"] = to_markdown(part.text, part.mentions, unfurl=True)
    elif call.body:
        payload["content"] = call.body
    if part.reply_to and not part.only_for:
        # An answer is still wanted when its question has been deleted.
        payload["message_reference"] = {"message_id": part.reply_to, "fail_if_not_exists": False}
    if part.files:
        payload["attachments"] = [
            {"id": str(index), "filename": file.name} for index, file in enumerate(part.files)
        ]
    if part.poll:
        payload["poll"] = _poll(part.poll, settings.poll_hours)
    payload.update(part.native)
    if part.buttons:
        payload["components"] = _components(part)
    if part.silent:
        payload["flags"] = (payload.get("flags") or 0) | SUPPRESS_NOTIFICATIONS
    # Besides the brackets around URLs, and lasting through edits. It would hide our embeds too.
    if payload.get("content") and not (settings.unfurl or payload.get("embeds")):
        payload["flags"] = (payload.get("flags") or 0) | _SUPPRESS_EMBEDS
    return payload


def edited_message(call: Call) -> dict[str, Json]:
    payload: dict[str, Json] = {
        "content": call.body or None,
        # An edit does not inherit this from the message.
        "allowed_mentions": _allowed_mentions(call.part),
    }
    if call.part.native.get("embeds"):
        # The message may have been posted with its embeds suppressed.
        payload["flags"] = 0
    if (call.part.native.get("flags") or 0) & _COMPONENTS_V2:
        # Discord refuses the change unless these are cleared, and `content` is null.
        payload |= {"embeds": [], "sticker_ids": []}
    return {
        **payload,
        **call.part.native,
        "components": _components(call.part),
    }


def toast(text: str) -> dict[str, Json]:
    """It is cut short enough to fit however much of it needs escaping."""
    text = f"{text[: _LONGEST_TOAST - 1]}…" if len(text) > _LONGEST_TOAST else text
    content = to_markdown(RichText(text), mentions=False)
    return {"content": content, "allowed_mentions": {"parse": []}, "flags": _SUPPRESS_EMBEDS}


def emoji_segment(emoji: str) -> str:
    """An emoji as a URL spells it."""
    if custom := _CUSTOM_EMOJI.fullmatch(emoji):
        return quote(custom[1], safe="")
    if emoji.isascii():
        raise InvalidMessage(f"Discord reacts with an emoji itself or name:id, not {emoji!r}.")
    return quote(emoji, safe="")


def fits_album(files: Sequence[File]) -> bool:
    return len(files) <= _MAX_FILES and sum(file.size for file in files) <= _MAX_ALBUM_BYTES


def validate(part: Part) -> None:
    ids = {"The message id": part.target, "reply_to": part.reply_to, "thread": part.thread}
    for name, value in ids.items():
        if value is not None and not is_snowflake(value):
            raise InvalidMessage(f"{name} must be a Discord id, which is a number, not {value!r}.")
    if part.emoji is not None:
        emoji_segment(part.emoji)
    if part.poll:
        _validate_poll(part.poll)
    if part.buttons:
        _validate_buttons(part.buttons)
    if "nonce" in part.native or "enforce_nonce" in part.native:
        raise InvalidMessage("native cannot set the nonce, which is what prevents duplicates.")
    if not isinstance(part.native.get("flags") or 0, int):
        raise InvalidMessage("native flags must be a number.")
    if not isinstance(part.native.get("components") or [], list | tuple):
        raise InvalidMessage("native components must be a list.")


def _allowed_mentions(part: Part) -> Json:
    if part.mentions:
        return {"parse": ["users", "roles", "everyone"], "replied_user": True}
    return {"parse": [], "users": part.mentioned} if part.mentioned else {"parse": []}


def _poll(poll: Poll, hours: int) -> Json:
    return {
        "question": {"text": poll.question},
        "answers": [{"poll_media": {"text": option}} for option in poll.options],
        "duration": hours,
        "allow_multiselect": poll.multiple,
    }


def _components(part: Part) -> list[Json]:
    rows = [
        {"type": _ACTION_ROW, "components": [_button(button) for button in row]}
        for row in _wrapped(part.buttons)
    ]
    return [*rows, *(part.native.get("components") or ())]


def _wrapped(rows: Sequence[Sequence[Button]]) -> list[Sequence[Button]]:
    return [row[at : at + _ROW_LENGTH] for row in rows for at in range(0, len(row), _ROW_LENGTH)]


def _button(button: Button) -> Json:
    if button.url:
        return {"type": _BUTTON, "style": _LINK, "label": button.label, "url": button.url}
    return {"type": _BUTTON, "style": _SECONDARY, "label": button.label, "custom_id": button.value}


def _validate_poll(poll: Poll) -> None:
    _validate_length("A poll's question", poll.question, 300)
    if not 1 <= len(poll.options) <= 10:
        raise InvalidMessage(f"A poll takes 1 to 10 options on Discord, not {len(poll.options)}.")
    for option in poll.options:
        _validate_length("A poll's option", option, 55)


def _validate_buttons(rows: Sequence[Sequence[Button]]) -> None:
    if len(_wrapped(rows)) > _MAX_ROWS:
        raise InvalidMessage(f"Discord shows at most {_MAX_ROWS} rows of {_ROW_LENGTH} buttons.")
    values = set()
    for button in (button for row in rows for button in row):
        _validate_length("A button's label", button.label, 80)
        if button.url:
            _validate_length("A button's URL", button.url, 512)
            continue
        _validate_length("A button's value", button.value, 100)
        if button.value in values:
            raise InvalidMessage(f"Discord refuses two buttons with the value {button.value!r}.")
        values.add(button.value)


def _validate_length(what: str, text: str, limit: int) -> None:
    if not 1 <= len(text) <= limit:
        raise InvalidMessage(f"{what} takes 1 to {limit} characters on Discord, not {len(text)}.")
