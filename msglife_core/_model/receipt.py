"""What came of a send."""

from __future__ import annotations

from enum import StrEnum

from attrs import frozen

from .errors import MsglifeError
from .failure import Failure


class Status(StrEnum):
    """How far a send has come."""

    SENT = "sent"
    SUPPRESSED = "suppressed"
    """An observer or an operator cancelled it, or it was a dry run."""
    PARTIAL_FAILED = "partial_failed"
    """Something is visible, and then a later part or a side effect failed."""
    FAILED = "failed"
    UNKNOWN_AFTER_SEND = "unknown_after_send"
    """It may have arrived, and nothing can tell."""
    QUEUED = "queued"
    """Stored, and not yet settled."""


@frozen
class PartReceipt:
    """What the platform confirmed of one call."""

    kind: str
    """`text`, `media`, `poll`, `edit`, `delete` or `react`."""
    index: int
    """Its place among the message's parts, from 0."""
    platform_message_ids: tuple[str, ...]
    sent_at: float
    thread_id: str | None = None
    reply_to_id: str | None = None
    marked: bool = False
    """It went out marked as a possible duplicate."""


@frozen
class Receipt:
    """The parts that are known to have arrived."""

    parts: tuple[PartReceipt, ...] = ()

    @property
    def platform_message_ids(self) -> tuple[str, ...]:
        """The ids of all the parts, in order."""
        return tuple([id for part in self.parts for id in part.platform_message_ids])

    @property
    def primary_id(self) -> str | None:
        """The id to reply to or edit: the first."""
        return next(iter(self.platform_message_ids), None)


@frozen
class Result:
    """What is known of a send."""

    status: Status
    to: str
    """The address, in its canonical form."""
    id: int | None = None
    """The message's number in the store, as `msglife outbox` shows it. None if not stored."""
    key: str | None = None
    receipt: Receipt = Receipt()
    failure: Failure | None = None
    """Why it is not sent, or not yet."""
    accepted_at: float | None = None
    """When it was given to msglife, in seconds since the epoch."""
    duplicate: bool = False
    """The key was used before, so nothing new was sent and this is the first result."""
    fallback: Result | None = None
    """What has come of the next address in `fallback`, once the message has gone on to it."""
    broadcast: str | None = None
    """The key of the broadcast that it is part of."""

    @property
    def durable(self) -> bool:
        """Whether the message is in the store."""
        return self.id is not None

    def raise_for_status(self) -> Result:
        """Raise `Undelivered` unless this is sent, or suppressed by an observer or a dry run."""
        if self.status is Status.SENT or (self.status is Status.SUPPRESSED and not self.durable):
            return self
        raise Undelivered(self)

    def __str__(self) -> str:
        name = "The message" if self.id is None else f"Message {self.id}"
        why = f": {self.failure}" if self.failure else ""
        return f"{name} to {self.to} is {self.status}{why}"


class Undelivered(MsglifeError):
    """From `Result.raise_for_status`. If `result.status` is `queued`, it may still arrive."""

    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self.result = result
