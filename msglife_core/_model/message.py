"""What a caller asks to have sent."""

from __future__ import annotations

import os
from collections.abc import AsyncIterable, Iterable, Mapping, Sequence
from enum import StrEnum
from typing import TypeAlias

from attrs import field, frozen

from .errors import InvalidMessage
from .jsontype import Json

MAX_TEXT_LENGTH = 1024 * 1024
"""The most characters that one message may hold."""


@frozen
class Markdown:
    """Text to format: CommonMark with tables and strikethrough, whole or as a stream of deltas."""

    source: str | AsyncIterable[str]


class MediaKind(StrEnum):
    FILE = "file"
    PHOTO = "photo"
    VIDEO = "video"
    AUDIO = "audio"
    VOICE = "voice"


def _media_kind(kind: str | None) -> MediaKind | None:
    return None if kind is None else MediaKind(kind)


@frozen(kw_only=True)
class Attachment:
    """A file to send, from a path, bytes or an `http(s)` URL.

    The name defaults to the source's, and the media type and kind follow from the name.
    """

    source: str | os.PathLike[str] | bytes = field(kw_only=False, repr=lambda s: repr(s)[:80])
    name: str | None = None
    kind: MediaKind | None = field(default=None, converter=_media_kind)
    media_type: str | None = None


def _options(options: Iterable[str]) -> tuple[str, ...]:
    if isinstance(options, str):
        raise InvalidMessage("A poll's options are a list of strings, not one string.")
    return tuple(options)


@frozen
class Poll:
    question: str
    options: tuple[str, ...] = field(converter=_options)
    multiple: bool = False


@frozen
class Button:
    """A button that opens `url`, or else sends back `value`, which defaults to the label."""

    label: str
    value: str = ""
    url: str | None = None

    def __attrs_post_init__(self) -> None:
        if not self.value:
            object.__setattr__(self, "value", self.label)


Text: TypeAlias = str | Markdown | AsyncIterable[str]
_AttachmentLike: TypeAlias = Attachment | str | os.PathLike[str] | bytes
_ButtonLike: TypeAlias = Button | str


def _attachments(given: _AttachmentLike | Iterable[_AttachmentLike]) -> tuple[Attachment, ...]:
    items = [given] if isinstance(given, Attachment | str | os.PathLike | bytes) else given
    return tuple(item if isinstance(item, Attachment) else Attachment(item) for item in items)


def _button_rows(
    given: Sequence[_ButtonLike | Sequence[_ButtonLike]],
) -> tuple[tuple[Button, ...], ...]:
    if isinstance(given, str):
        raise InvalidMessage("Buttons are a list, not one string.")
    rows = [[item] if isinstance(item, Button | str) else item for item in given]
    if rows and all(isinstance(item, Button | str) for item in given):
        rows = [[button for row in rows for button in row]]
    return tuple(tuple(Button(b) if isinstance(b, str) else b for b in row) for row in rows)


def _optional_id(value: str | int | None) -> str | None:
    return None if value is None else str(value)


@frozen(kw_only=True)
class Message:
    """Text with everything that can go with it.

    Attributes:
        text: A `str` arrives as typed. With attachments it is their caption, where it fits.
        buttons: One row, or a list of rows.
        reply_to: The id of the message that this one answers.
        quote: The passage of that message to quote.
        mentions: Let mentions in the text notify people. Off, `@everyone` pings nobody.
        metadata: For observers and the channel, such as a model's name. It is not sent.
        native: Options passed to the platform untouched, on the last part.
    """

    text: Text = field(default="", kw_only=False)
    attachments: tuple[Attachment, ...] = field(default=(), converter=_attachments)
    poll: Poll | None = None
    buttons: tuple[tuple[Button, ...], ...] = field(default=(), converter=_button_rows)
    reply_to: str | None = field(default=None, converter=_optional_id)
    quote: str | None = None
    thread: str | None = field(default=None, converter=_optional_id)
    silent: bool = False
    mentions: bool = False
    metadata: Mapping[str, Json] = field(factory=dict)
    native: Mapping[str, Json] = field(factory=dict)


Content: TypeAlias = Text | Message | Sequence[str | Markdown | Message]
"""What `send` takes and a handler returns. A list goes out as one intent."""
