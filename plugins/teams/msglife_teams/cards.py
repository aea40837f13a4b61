"""The elements of an Adaptive Card, for a message with buttons.

Teams posts text and a card as two messages and names neither, so the text goes in the card.
It goes as `TextRun`s, which unlike a `TextBlock` are not read as Markdown.
"""

import re
from collections.abc import Iterator

from msglife_core.sdk import Button, Json, Part, RichText, Style
from msglife_core.sdk.text import Run, runs, with_links

from .markup import MENTION, can_link, keep_spaces, mention

CONTENT_TYPE = "application/vnd.microsoft.card.adaptive"
VALUE_KEY = "msglife"
"""Holds a button's value in the data that a click brings back."""
PRIVATE_KEY = "msglife_private"
"""Is in that data if only one person sees the button."""

_BUTTONS_IN_A_ROW = 6
_LOOKS: dict[Style, dict[str, Json]] = {
    Style.BOLD: {"weight": "Bolder"},
    Style.HEADING: {"weight": "Bolder"},
    Style.ITALIC: {"italic": True},
    Style.STRIKE: {"strikethrough": True},
    Style.CODE: {"fontType": "Monospace"},
    Style.CODE_BLOCK: {"fontType": "Monospace"},
    Style.QUOTE: {"isSubtle": True},
}
_NO_MENTIONS = {Style.CODE, Style.CODE_BLOCK, Style.LINK}
# A card would show `{{DATE(…)}}` as a date, and take `<at>` for a mention, within one run.
_WITHIN_MARKUP = re.compile(r"(?<=\{)(?=\{)|(?<=<)(?=/?at\b)", re.IGNORECASE)


def empty() -> dict[str, Json]:
    return {"type": "AdaptiveCard", "version": "1.5", "msteams": {"width": "Full"}}


def text_blocks(text: RichText, mentions: list[Json], *, any_typed: bool) -> list[Json]:
    """A block for each line of the text.

    Each mention's entity is added to `mentions`. With `any_typed`, so is that of each `MENTION`
    that was typed into the text.
    """
    lines: list[list[Json]] = [[]] if text else []
    for run in runs(with_links(text), can_link=can_link):
        for number, piece in enumerate(run.text.split("\n")):
            if number:
                lines.append([])
            is_mid_line = lines[-1] and piece.startswith(" ")
            kept = " " + keep_spaces(piece[1:]) if is_mid_line else keep_spaces(piece)
            lines[-1] += _inlines(kept, run, mentions, any_typed)
    blank = [{"type": "TextRun", "text": "\N{NO-BREAK SPACE}"}]
    return [{"type": "RichTextBlock", "spacing": "None", "inlines": i or blank} for i in lines]


def action_sets(part: Part) -> list[Json]:
    rows = [[_action(button, bool(part.only_for)) for button in row] for row in part.buttons]
    return [
        {"type": "ActionSet", "actions": row[at : at + _BUTTONS_IN_A_ROW]}
        for row in rows
        for at in range(0, len(row), _BUTTONS_IN_A_ROW)
    ]


def _inlines(text: str, run: Run, mentions: list[Json], any_typed: bool) -> Iterator[Json]:
    look = {"type": "TextRun"} | {k: v for s in run.styles for k, v in _LOOKS.get(s, {}).items()}
    if run.url:
        look |= {"color": "Accent", "selectAction": {"type": "Action.OpenUrl", "url": run.url}}

    def literal(words: str) -> Iterator[Json]:
        return (look | {"text": piece} for piece in _WITHIN_MARKUP.split(words) if piece)

    if run.person:
        mentions.append(mention(run.person, text.removeprefix("@")))
        yield look | {"text": mentions[-1]["text"]}
        return
    position = 0
    if any_typed and _NO_MENTIONS.isdisjoint(run.styles):
        for found in MENTION.finditer(text):
            mentions.append(mention(*found.groups()))
            yield from literal(text[position : found.start()])
            yield look | {"text": mentions[-1]["text"]}
            position = found.end()
    yield from literal(text[position:])


def _action(button: Button, is_private: bool) -> Json:
    if button.url:
        return {"type": "Action.OpenUrl", "title": button.label, "url": button.url}
    data = {VALUE_KEY: button.value, **({PRIVATE_KEY: True} if is_private else {})}
    return {"type": "Action.Submit", "title": button.label, "data": data}
