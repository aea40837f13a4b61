"""Buttons on a terminal: a numbered list, of which a typed number clicks one."""

from collections.abc import MutableMapping
from typing import Any

from attrs import evolve

from .._inbound.answers import ANSWER_PREFIX
from ..sdk import Button, Event, EventKind, Part


def numbered(part: Part) -> str:
    labels = (f"{b.label}: {b.url}" if b.url else b.label for b in _buttons_of(part))
    return "\n".join(f"{number}. {label}" for number, label in enumerate(labels, 1))


def is_question(part: Part) -> bool:
    return any(button.value.startswith(ANSWER_PREFIX) for button in _buttons_of(part))


class Clickable:
    """The last buttons in the bot's latest answer. After a later answer, a number is just that."""

    def __init__(self, state: MutableMapping[str, Any]) -> None:
        self._state = state

    def note_shown(self, message_id: str, part: Part) -> None:
        shown = self._state.get("buttons")
        # A question takes a typed number by itself, and knows when that means something else.
        if part.buttons and not is_question(part):
            values = {str(n): b.value for n, b in enumerate(_buttons_of(part), 1) if not b.url}
            self._state["buttons"] = {
                "message": message_id,
                "thread": part.thread,
                "values": values,
            }
        elif shown and (part.buttons or "is_past" in shown or shown["message"] == message_id):
            del self._state["buttons"]

    def as_meant(self, typed: Event) -> Event:
        """A click, if the line is a button's number."""
        if not (shown := self._state.get("buttons")):
            return typed
        self._state["buttons"] = {**shown, "is_past": True}
        value = shown["values"].get(typed.text.strip())
        if value is None:
            return typed
        return evolve(
            typed,
            kind=EventKind.CLICK,
            text=value,
            message_id=shown["message"],
            thread=shown["thread"],
        )


def _buttons_of(part: Part) -> list[Button]:
    return [button for row in part.buttons for button in row]
