"""What a channel receives."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from enum import StrEnum

from attrs import field, frozen
from attrs.validators import instance_of

from .jsontype import Json
from .message import MediaKind
from .part import Call, Sent
from .sender import Sender as Sender


class EventKind(StrEnum):
    """What the person did."""

    MESSAGE = "message"
    EDIT = "edit"
    """With no text, quoted words or media, it takes the message out of `Turn.history`."""
    CLICK = "click"
    """`Event.text` is the button's value."""
    REACTION = "reaction"
    """`Event.text` is the emoji, or the `:name:` of a custom one, and `message_id` its message."""
    DELETED = "deleted"
    """`Event.message_id` was deleted. The sender is its author, with an empty id if unknown."""
    MEMBERSHIP = "membership"
    """`Event.member` joined the conversation, or left it. The sender is who brought that about."""
    OTHER = "other"
    """It has no neutral form. `Event.text` is the platform's name for it, and the rest is `raw`."""
    STOP = "stop"
    """A preview's stop button. It interrupts the thread's turn, and reaches no handler.

    If the platform says which preview it was, `Event.text` is that `Draft.id`.
    """


ON_REQUEST = frozenset(
    {EventKind.REACTION, EventKind.DELETED, EventKind.MEMBERSHIP, EventKind.OTHER}
)
"""The kinds in which nobody speaks to the bot. A handler gets only those that it asks for."""
_WORDS = (EventKind.MESSAGE, EventKind.EDIT)


class DropReason(StrEnum):
    """Why an event reached no handler."""

    ECHO = "echo"
    """It is one of the bot's own messages."""
    FAILURE_NOTICE = "failure_notice"
    """It is an msglife bot's apology for a failed turn."""
    BOT = "bot"
    """A bot sent it, and `allow_bots` is off."""
    NOT_ALLOWED = "not_allowed"
    """`allow_from` does not list the sender."""
    UNVERIFIED = "unverified"
    """`allow_from` lists the sender, but the platform does not vouch that it is them."""
    UNREADABLE = "unreadable"
    """The channel could not read it. `Event.unreadable` says why."""
    NO_CONTENT = "no_content"
    """It has no text, quoted words or attachment, or `serve` did not ask for its kind."""
    UNCHANGED = "unchanged"
    """An edit that leaves the text and the attachments as they were."""
    NOT_ADDRESSED = "not_addressed"
    """It was said in a group, and not to the bot."""
    LOOP_BUDGET = "loop_budget"
    """Bots have had too many turns in a row in this conversation."""
    STALE_ANSWER = "stale_answer"
    """A click on a question that is closed, or was put to someone else."""
    BEFORE_RESTORE = "before_restore"
    """It was written before a backup was restored, and may have been answered then."""
    STOP_BUTTON = "stop_button"
    """It has interrupted the thread's turn, if one was running."""


@frozen
class Media:
    """An inbound attachment, not yet fetched."""

    ref: Json
    """Whatever `fetch_media` needs. It is stored, so it must hold no credential."""
    name: str = ""
    kind: MediaKind = field(default=MediaKind.FILE, converter=MediaKind)
    media_type: str = "application/octet-stream"
    size: int | None = field(default=None, validator=instance_of(int | None))
    id: str | None = None
    """The same whenever this file comes, and no other's. Without it, every edit is a change."""


# Without slots, a frozen class with this many fields is made in a third of the time.
@frozen(kw_only=True, slots=False)
class Event:
    """One thing that a person did. A value that the journal could not store is a `TypeError`."""

    id: str = field(validator=instance_of(str))
    """Unique within the account, and the same on every redelivery."""
    conversation: str = field(validator=instance_of(str))
    """Canonical, as `resolve_address` gives it."""
    sender: Sender
    text: str = field(default="", validator=instance_of(str))
    """All that the person wrote, without a leading mention of the bot."""
    kind: EventKind = field(default=EventKind.MESSAGE, converter=EventKind)
    message_id: str | None = None
    """The message that a reply answers: the new one, the edited one or the clicked one."""
    reply_to: str | None = None
    """The id of the message that this one answers."""
    quoted: str = field(default="", validator=instance_of(str))
    """The words that this answers: the quoted passage, or else the text of `reply_to`."""
    thread: str | None = None
    """As `Part.thread` takes it. A reply goes there."""
    is_group: bool = False
    """Others are there too, so `is_addressed` is asked."""
    is_own: bool = False
    """The platform says that this account sent it."""
    is_command: bool = False
    """It is a slash command that is no message in the chat. `text` is `/name arguments`."""
    is_private: bool = False
    """In a group, only the sender saw it. Each part of a reply then has `Part.only_for`."""
    is_removal: bool = False
    """The reaction was taken back, or the member left."""
    member: Sender | None = None
    """Who joined or left. None if it is the bot itself."""
    media: tuple[Media, ...] = ()
    album: str | None = None
    """Shared by events that form one turn."""
    album_position: int | None = field(default=None, validator=instance_of(int | None))
    """Orders the album, on a platform that delivers its events in any order."""
    album_size: int | None = field(default=None, validator=instance_of(int | None))
    """How many events the album has, if the platform says."""
    continues: bool = False
    """The sender's app may have cut a long text here. Their next message is joined on directly."""
    unreadable: str | None = None
    """Why the channel could not read the payload. Core records the event as dropped."""
    origin: str | None = None
    """The origin tag, read from native metadata."""
    sent_at: float | None = field(default=None, validator=instance_of(int | float | None))
    """By the platform's clock, in seconds since the epoch."""
    route: Json = field(default=None, repr=False)
    """Opaque to core, and given back as `Part.route` on every part of a reply.

    It is stored and never shown, so it is the place for an interaction's token, encrypted.
    """
    callback: Callable[[Call], Awaitable[Sent]] | None = field(default=None, eq=False)
    """Called instead of `send` for replies. If a restart loses it, they fail and are reported."""
    has_callback: bool = False
    """Set by core, since the callback itself is not stored."""
    raw: Json = None
    """The platform's payload, for the handler. It is stored, so it must hold no credential."""


def is_said_in_chat(event: Event) -> bool:
    """Whether it is a message, or an edit of one, that stands in the chat for all to see."""
    return event.kind in _WORDS and not (event.is_command or event.is_private)
