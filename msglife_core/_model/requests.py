"""What only an account's owner can do, and is too fleeting to be stored as an intent."""

from typing import TypeAlias

from attrs import frozen

from .event import Event, Media
from .part import Draft


@frozen
class ShowTyping:
    """Once, for the few seconds that the platform shows it."""

    conversation: str
    thread: str | None


@frozen
class SetStatus:
    """Mark the event's thread as being worked on, or not. False if it is worth trying again."""

    event: Event
    is_working: bool


@frozen
class ShowToast:
    """Answer a click. With no text, only if it has had no answer. True if the text was shown."""

    click: Event
    text: str = ""


@frozen
class ShowDraft:
    """One of the platform's own drafts. The response is a `Showing`."""

    draft: Draft


@frozen
class FetchMedia:
    """Copy an attachment into the store. The response has its `file`, or else the `failure`."""

    media: Media


@frozen
class Ack:
    """Tell the platform that these events were received."""

    identities: tuple[str, ...]


@frozen
class Nack:
    """Refuse their delivery. True if any was still to be acknowledged."""

    identities: tuple[str, ...]
    why: str


@frozen
class LeaveAck:
    """Leave their acknowledgement to the adapter."""

    identities: tuple[str, ...]


Request: TypeAlias = (
    ShowTyping | SetStatus | ShowToast | ShowDraft | FetchMedia | Ack | Nack | LeaveAck
)
