"""What a caller asks to have sent."""

from __future__ import annotations

import io
import os
from collections.abc import AsyncIterable, Iterable, Mapping, Sequence
from enum import StrEnum
from typing import Any, TypeAlias, cast

from attrs import field, frozen
from attrs.converters import optional

from .errors import InvalidMessage
from .jsontype import Json
from .sender import Sender

MAX_TEXT_LENGTH = 1024 * 1024
"""The most characters that a message can hold."""
_MOST_MENTIONS = 100

Deltas: TypeAlias = AsyncIterable[str | None]
"""Pieces of a text, as a model writes it. None adds nothing."""


@frozen
class Markdown:
    """Text to format: CommonMark with tables and strikethrough, whole or as a stream of deltas."""

    source: str | Deltas


class MediaKind(StrEnum):
    """How a chat shows an attachment."""

    FILE = "file"
    PHOTO = "photo"
    VIDEO = "video"
    AUDIO = "audio"
    VOICE = "voice"

    @classmethod
    def of(cls, media_type: str) -> MediaKind:
        """The kind of a received file, by its media type."""
        kinds = {"image": cls.PHOTO, "video": cls.VIDEO, "audio": cls.AUDIO}
        return kinds.get(media_type.partition("/")[0], cls.FILE)


def _media_kind(kind: str | None) -> MediaKind | None:
    if kind is not None and kind not in list(MediaKind):
        raise InvalidMessage(f"An attachment's kind is one of {', '.join(MediaKind)}.")
    return None if kind is None else MediaKind(kind)


_Source: TypeAlias = str | os.PathLike[str] | bytes
_SourceLike: TypeAlias = _Source | bytearray | memoryview | io.BytesIO


def _source(given: _SourceLike) -> _Source:
    if isinstance(given, io.BytesIO):
        return given.getvalue()
    if isinstance(given, bytearray | memoryview):
        return bytes(given)
    if not isinstance(given, str | os.PathLike | bytes):
        raise InvalidMessage(f"{type(given).__name__} cannot be attached; give a path or bytes.")
    return given


def _optional_text(value: str | int | None) -> str | None:
    return None if value is None else str(value)


def _text(value: str | int) -> str:
    if not isinstance(value, str | int):
        raise InvalidMessage(f"Buttons and polls take str, not {type(value).__name__}.")
    # `str` would spell out the name of an enum's member.
    return value if isinstance(value, str) else str(value)


@frozen(kw_only=True)
class Attachment:
    """A file to send, from a path, bytes or an `http(s)` URL.

    The name defaults to the source's, and the media type and kind follow from the name.
    """

    source: _Source = field(kw_only=False, converter=_source, repr=lambda s: repr(s)[:80])
    name: str | None = field(default=None, converter=_optional_text)
    kind: MediaKind | None = field(default=None, converter=_media_kind)
    media_type: str | None = None


def _options(options: Iterable[str]) -> tuple[str, ...]:
    if isinstance(options, str):
        raise InvalidMessage("A poll's options are a list of strings, not one string.")
    return tuple(map(_text, options))


@frozen
class Poll:
    """A question with options to vote on."""

    question: str
    options: tuple[str, ...] = field(converter=_options)
    multiple: bool = False


@frozen
class Button:
    """A button that opens `url`, or else sends back `value`, which defaults to the label."""

    label: str = field(converter=_text)
    value: str = field(default="", converter=_text)
    url: str | None = field(default=None, converter=optional(str))

    def __attrs_post_init__(self) -> None:
        if not self.value:
            object.__setattr__(self, "value", self.label)


Text: TypeAlias = str | Markdown | Deltas
_AttachmentLike: TypeAlias = Attachment | _SourceLike
_ButtonLike: TypeAlias = Button | str


def _attachments(given: _AttachmentLike | Iterable[_AttachmentLike]) -> tuple[Attachment, ...]:
    if given == ():
        return ()
    # Each of these is iterable too: an open file would otherwise go as one attachment a line.
    if isinstance(given, str | bytes | bytearray | memoryview) or hasattr(given, "read"):
        return (Attachment(cast(_SourceLike, given)),)
    items = given if isinstance(given, Iterable) else [given]
    return tuple(item if isinstance(item, Attachment) else Attachment(item) for item in items)


def _button_rows(
    given: Sequence[_ButtonLike | Sequence[_ButtonLike]],
) -> tuple[tuple[Button, ...], ...]:
    if not given:
        return ()
    if isinstance(given, str | Button | Mapping):
        raise InvalidMessage("Buttons are a list, of labels or of Button(label, value).")
    items = list(given)
    rows: list[Any] = [item if isinstance(item, list | tuple) else [item] for item in items]
    if items and not any(isinstance(item, list | tuple) for item in items):
        rows = [items]
    return tuple(tuple(b if isinstance(b, Button) else Button(b) for b in row) for row in rows)


def _mentions(
    given: bool | str | int | Sender | Iterable[str | int | Sender] | None,
) -> bool | tuple[Sender, ...]:
    if given is False or given is True or given is None:
        return bool(given)
    is_one = isinstance(given, str | bytes) or not isinstance(given, Iterable)
    people: list[Any] = [given] if is_one else list(cast(Iterable[Any], given))
    if len(people) > _MOST_MENTIONS:
        raise InvalidMessage(f"A message mentions {_MOST_MENTIONS} people at most.")
    if not all(isinstance(p, str | int | Sender) and p != "" for p in people):
        raise InvalidMessage("mentions is True, or a list of ids or of senders.")
    return tuple(p if isinstance(p, Sender) else Sender(p) for p in people) or False


@frozen(kw_only=True)
class Message:
    """Text with everything that can go with it.

    Attributes:
        text: A `str` arrives as typed. With attachments it is their caption, where it fits.
        buttons: One row, or a list of rows.
        reply_to: The id of the message that this one answers.
        quote: The passage of that message to quote.
        mentions: The people to notify, by id or as `Sender`s, and nobody else. Those that the
            text does not name are put before it. True lets every mention in the text notify,
            even `@everyone`.
        metadata: For observers and the channel, such as a model's name. It is not sent.
        native: Options passed to the platform untouched, on the last part.
    """

    text: Text = field(default="", kw_only=False)
    attachments: tuple[Attachment, ...] = field(default=(), converter=_attachments)
    poll: Poll | None = None
    buttons: tuple[tuple[Button, ...], ...] = field(default=(), converter=_button_rows)
    reply_to: str | None = field(default=None, converter=_optional_text)
    quote: str | None = None
    thread: str | None = field(default=None, converter=_optional_text)
    silent: bool = False
    mentions: bool | tuple[Sender, ...] = field(default=False, converter=_mentions)
    metadata: Mapping[str, Json] = field(factory=dict)
    native: Mapping[str, Json] = field(factory=dict)


Content: TypeAlias = Text | Message | Sequence[str | Markdown | Message]
"""What `send` takes and a handler returns. A list goes out as one message in several parts."""
