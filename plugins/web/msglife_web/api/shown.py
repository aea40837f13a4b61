"""What a client is shown of core's records. Only the fields named here leave the process."""

from itertools import islice
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from msglife_core import FailureKind, Posted, Status, operations

from .. import limits

_MOST_REFUSALS = 100


def _cut(text: str) -> str:
    return text if len(text) <= limits.EXCERPT else f"{text[: limits.EXCERPT - 1]}…"


Excerpt = Annotated[
    str, AfterValidator(_cut), Field(description=f"Cut to {limits.EXCERPT:,} characters.")
]


class Shown(BaseModel):
    """An answer's body, read from the attributes of one of core's records."""

    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True)


class Failure(Shown):
    """Why a message is not sent, or not yet."""

    kind: FailureKind
    posted: Posted
    detail: str
    retry_after: float | None
    recipient_gone: bool
    """They have blocked the bot, or no longer exist. Stop writing to them."""


class PartReceipt(Shown):
    """What the platform confirmed of one call."""

    kind: str
    index: int
    platform_message_ids: list[str]
    sent_at: float
    """Seconds since the epoch."""
    thread_id: str | None
    reply_to_id: str | None
    marked: bool
    """It went out marked as a possible duplicate."""


class Receipt(Shown):
    """The parts that are known to have arrived."""

    primary_id: str | None
    """The platform's id to reply to."""
    platform_message_ids: list[str]
    parts: list[PartReceipt]


class Outcome(Shown):
    """How far a message has come."""

    status: Status
    to: str
    key: str | None
    receipt: Receipt
    failure: Failure | None


class Result(Outcome):
    """What is known of a send."""

    id: int | None
    """For `GET /v1/messages/ID`. Null if nothing was stored, as in a dry run."""
    accepted_at: float | None
    """Seconds since the epoch."""
    duplicate: bool
    """The key was used before, so nothing new was sent and this is the first result."""
    fallback: "Result | None"
    """What came of the next address, if the request waited for that too."""


class Tally(Shown):
    """What came of an action on many."""

    changed: int
    refused: int
    refusals: dict[int, str]
    """By id, why each was left as it is. The first 100 only."""

    @classmethod
    def of(cls, tally: operations.Tally) -> Self:
        first = dict(islice(tally.refusals.items(), _MOST_REFUSALS))
        return cls(changed=tally.changed, refused=len(tally.refusals), refusals=first)


class Count(Shown):
    """How many were affected."""

    count: int


class Finding(Shown):
    """Something that is so, and what to do about it."""

    subject: str
    text: str
    remedy: str
    is_fault: bool
