"""How a question's buttons are labelled, and which event answers it."""

import hashlib
from collections.abc import Sequence

from .._model.event import Event, EventKind
from .._model.message import Button

_ANSWER_PREFIX = "msglife-ask:"


def is_answer_value(value: str) -> bool:
    return value.startswith(_ANSWER_PREFIX)


def buttons_for(question_key: str, choices: Sequence[Button]) -> list[Button]:
    """Their values name the question, so that a click on an old one answers nothing."""
    question = hashlib.sha256(question_key.encode()).hexdigest()[:16]
    return [Button(c.label, f"{_ANSWER_PREFIX}{question}:{n}") for n, c in enumerate(choices)]


def choice_made(event: Event, buttons: Sequence[Button]) -> int | None:
    """The index of the button that was clicked, or whose label or number was typed."""
    if event.kind is EventKind.CLICK:
        spellings = [[button.value for button in buttons]]
    elif event.kind is EventKind.MESSAGE:
        labels = [button.label.strip().casefold() for button in buttons]
        spellings = [labels, [str(number) for number in range(1, len(buttons) + 1)]]
    else:
        return None
    said = event.text.strip().casefold()
    return next((options.index(said) for options in spellings if said in options), None)
