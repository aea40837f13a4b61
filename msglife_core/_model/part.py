"""One platform call: what is stored of it, what a channel is given, and what it answers."""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, TypeAlias

from attrs import Factory, define, field, frozen
from attrs.converters import optional
from attrs.validators import instance_of

from .failure import Failure
from .jsontype import Json
from .message import Button, MediaKind, Poll
from .richtext import RichText, Style
from .storable import check_json

DUPLICATE_MARK = "(may be a duplicate)"
"""What ends a copy that could not be avoided."""
FAILURE_NOTICE = "msglife.failure"
"""The origin tag of the notice that a person gets when their turn is given up."""


class Operation(StrEnum):
    """What a platform call does."""

    SEND = "send"
    EDIT = "edit"
    DELETE = "delete"
    REACT = "react"
    TYPING = "typing"
    DRAFT = "draft"


@frozen
class File:
    """An attachment in the store's keeping. Read it with `Context.read`.

    On a channel that takes media by link, one given as a URL has only `url`, and no size.
    """

    name: str
    kind: MediaKind
    media_type: str
    size: int = 0
    """In bytes."""
    blob: str | None = None
    """Its name in the store."""
    url: str | None = None
    upload_id: str | None = None
    """From `Sent.upload_ids`, if a broadcast has sent this file before. Send it by this id."""


@frozen
class Part:
    """What one platform call carries. It holds text, files with a caption, or a poll."""

    serial: int = 0
    """Unique within the intent. A fallback part gets a new one."""
    operation: Operation = Operation.SEND
    text: RichText = RichText()
    """Before `encode`. `Call.body` is what to send."""
    files: tuple[File, ...] = ()
    poll: Poll | None = None
    buttons: tuple[tuple[Button, ...], ...] = ()
    """On an edit, these replace the message's buttons: none removes them."""
    reply_to: str | None = None
    """The id of the message that it answers."""
    quote: str | None = None
    """The passage of that message to quote."""
    thread: str | None = None
    silent: bool = False
    """Notify nobody."""
    mentions: bool = False
    """Mentions in the text may notify people."""
    native: Mapping[str, Json] = Factory(dict)
    """Options to pass to the platform untouched."""
    target: str | None = None
    """The message to edit, delete or react to."""
    emoji: str | None = None
    route: Json = field(default=None, repr=False)
    """`Event.route` of the event that this answers."""
    only_for: str | None = None
    """The id of the one person who may see it. If that cannot be done, the call must fail."""
    callback: str | None = None
    """Names the `Event.callback` that alone may carry this part."""
    origin: str | None = None
    """A tag to carry in native metadata, and to give back as `Event.origin`."""
    is_fallback: bool = False
    """It stands in for a part that the platform refused."""
    is_copy: bool = False
    """It may be a duplicate. Core has put the mark in the text that a channel is given."""

    @property
    def mentioned(self) -> list[str]:
        """The ids of the people that it notifies by name, from its `MENTION` spans."""
        spans = self.text.spans
        return list(dict.fromkeys(span.value for span in spans if span.style is Style.MENTION))


@frozen
class Prepared:
    """What `prepare` answers. It is stored before the attempt."""

    data: Json = field(default=None, validator=lambda _, __, data: check_json(data))
    """Anything else that each attempt must repeat, such as a signed event."""
    nonce: str | None = field(default=None, converter=optional(str))
    """What an event will carry for `Context.confirm` to name this part."""
    repeat_safe_for: float = field(default=0, validator=instance_of(int | float))
    """Seconds during which repeating the call cannot post twice. May be `math.inf`."""


@define
class Call:
    """One attempt at one part."""

    id: str
    """Opaque, unique to the part, stable across attempts and restarts. At most 25 characters."""
    conversation: str
    """As `resolve_address` gave it."""
    part: Part
    body: Any
    """`part.text` as `encode` gave it."""
    prepared: Prepared = Prepared()
    """What `prepare` answered."""
    attempt: int = 1
    """Counts from 1."""
    first_attempt_at: float = 0
    """By our clock, when the earliest attempt that may have posted began, or else this one."""
    maybe_posted: bool = False
    """An earlier attempt may have posted."""
    last_failure: Failure | None = None
    """How the attempt before this one ended."""
    is_preview: bool = False
    """It shows a draft, which a later call will replace."""


@frozen
class Draft:
    """An unfinished answer, for a platform that can show one without a message."""

    id: int
    """Above 0, and the same for each update of one answer, across restarts too."""
    conversation: str
    part: Part
    """All the text so far, or its end if that does not fit one message, and its thread."""
    body: Any = None
    """`part.text` as `encode` gave it."""
    can_stop: bool = False
    """A turn is writing it, which a `stop` event would interrupt."""


def _ids(ids: str | int | list[str] | tuple[str, ...]) -> tuple[str, ...]:
    given = ids if isinstance(ids, list | tuple) else (ids,)
    return tuple([str(id) for id in given if id not in (None, "")])


@frozen
class Sent:
    """The message is really there. Takes its id, or one id for each message of an album."""

    ids: tuple[str, ...] = field(converter=_ids)
    thread: str | None = field(default=None, converter=optional(str))
    """The thread that it landed in, if that is not the part's."""
    by_content: bool = False
    """From reconciling: it was recognised by its content, not by a nonce or a tag."""
    upload_ids: tuple[str, ...] = field(default=(), converter=_ids)
    """For each of the part's files, an id by which the platform can send it to other chats."""


@frozen
class NotSent:
    """Proof that the message is absent."""

    detail: str = "the platform does not have it"


@frozen
class Unresolved:
    """It cannot be told yet whether the message is there."""

    detail: str = "the platform cannot say"


Verdict: TypeAlias = Sent | NotSent | Unresolved
"""What `reconcile_unknown_send` answers."""
