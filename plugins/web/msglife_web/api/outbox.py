"""Looking through outbound messages, and deciding what becomes of them."""

from contextlib import suppress
from datetime import datetime
from typing import Annotated, Literal, Self

from fastapi import Depends, Query, Request
from pydantic import Field, model_validator

from msglife_core import AddressError, ConfigError, operations

from ..problems import NOT_APPLICABLE, blaming, described, looking_up
from ..routing import OPERATORS, TheOperator, router_for
from .given import Filter, Given, Id, Key, Place, PlatformId, Wait
from .paging import Page, Paging, searching
from .shown import Count, Excerpt, Outcome, Shown, Tally

router = router_for(OPERATORS, "outbox")

_UNKNOWN = described({404: "The store has no such message."})
_REFUSED = _UNKNOWN | NOT_APPLICABLE


class MessageSummary(Outcome):
    """An outbound message, as a list shows it."""

    id: int
    state: str
    """Finer than `status`: it tells `held` from `abandoned`, and `scheduled` from `pending`."""
    text: Excerpt
    files: list[str]
    parts: int
    created_at: datetime
    expires_at: datetime
    due_at: datetime | None
    """When it will next be tried, if it waits for a time."""
    turn: int | None
    """The turn that sent it."""


class StoryLine(Shown):
    """Something that happened to a part of a message, and how many times in a row."""

    at: datetime
    text: str
    part: int
    times: int


class Message(MessageSummary):
    """An outbound message, with all that happened to it."""

    text: str
    """Empty once retention or a purge has removed it."""
    story: list[StoryLine]


class MessageFilter(Filter):
    """Which messages are meant."""

    status: (
        Literal[
            "queued",
            "scheduled",
            "sent",
            "held",
            "failed",
            "partial_failed",
            "unknown_after_send",
            "suppressed",
        ]
        | None
    ) = None
    to: Place | None = None
    key: Key | None = None
    in_broadcast: bool | None = None
    """Only the messages to broadcasts' recipients, or only the others."""


class MessageSearch(MessageFilter, Paging):
    """A page of the messages that are meant."""


class Purge(MessageFilter):
    """Which finished messages to remove."""

    forget_keys: bool = Field(False, strict=True)
    """Otherwise a key goes on stopping a repeat for its 30 days."""


class Resolution(Given):
    """What a person found in the chat."""

    sent: bool = Field(strict=True)
    """Whether it is there. If it is not, it goes out again, unmarked."""
    message_ids: list[PlatformId] = Field(default_factory=list, max_length=100)
    """What the platform calls it, if it is there."""

    @model_validator(mode="after")
    def _only_what_was_sent_has_ids(self) -> Self:
        if self.message_ids and not self.sent:
            raise ValueError("message_ids must be empty unless sent is true")
        return self


class WaitingTime(Given):
    """How long a reader will wait."""

    wait: Wait = 0


class Flush(Given):
    """Whose queue to hurry."""

    to: Place | None = None
    wait: Wait = Field(30, strict=True)


class Flushed(Shown):
    """What came of a flush."""

    settled: int
    undelivered: int
    """How many of those failed or are held."""
    remaining: int


async def _stored(id: Id, operator: TheOperator) -> operations.StoredMessage:
    with looking_up("id"):
        return await operator.outbox.show(id)


_Stored = Annotated[operations.StoredMessage, Depends(_stored)]


@router.get("/v1/messages")
async def list_messages(
    search: Annotated[MessageSearch, Query()], operator: TheOperator
) -> Page[MessageSummary]:
    """Newest first."""
    with searching("to"):
        page = await operator.outbox.page(**dict(search))
    return Page[MessageSummary].model_validate(page)


@router.get("/v1/messages/{id}", responses=_UNKNOWN)
async def get_message(
    stored: _Stored, operator: TheOperator, request: Request, given: Annotated[WaitingTime, Query()]
) -> Message:
    """Where it stands now, or once it settles within `wait` seconds."""
    # This host cannot wait for an account that it does not know.
    with suppress(AddressError, ConfigError):
        if await request.app.state.waiting.settled(stored.id, given.wait):
            stored = await operator.outbox.show(stored.id)
    return Message.model_validate(stored)


@router.post("/v1/messages/{id}/retry", responses=_REFUSED)
async def retry_message(stored: _Stored, operator: TheOperator) -> Message:
    """Queue a failed or held message again. A held one is marked as a possible duplicate."""
    return Message.model_validate(await operator.outbox.retry(stored.id))


@router.post("/v1/messages/{id}/resolve", responses=_REFUSED)
async def resolve_message(stored: _Stored, found: Resolution, operator: TheOperator) -> Message:
    """Say whether a held message is in the chat."""
    return Message.model_validate(await operator.outbox.resolve(stored.id, **dict(found)))


@router.post("/v1/messages/{id}/cancel", responses=_REFUSED)
async def cancel_message(stored: _Stored, operator: TheOperator) -> Message:
    """Stop pursuing a queued, held or failed message. A call in flight cannot be recalled."""
    return Message.model_validate(await operator.outbox.cancel(stored.id))


@router.post("/v1/outbox/retry")
async def retry_messages(filter: MessageFilter, operator: TheOperator) -> Tally:
    """Retry those that match. Without a `status`, the failed ones."""
    with blaming("to"):
        return Tally.of(await operator.outbox.retry_all(**dict(filter)))


@router.post("/v1/outbox/cancel")
async def cancel_messages(filter: MessageFilter, operator: TheOperator) -> Tally:
    """Cancel those that match. Without a `status`, the queued ones."""
    with blaming("to"):
        return Tally.of(await operator.outbox.cancel_all(**dict(filter)))


@router.post("/v1/outbox/flush")
async def flush_messages(flush: Flush, operator: TheOperator) -> Flushed:
    """End the backoff of what is queued now, and wait for it to settle."""
    with blaming("to"):
        return Flushed.model_validate(await operator.outbox.flush(flush.to, wait=flush.wait))


@router.post("/v1/outbox/purge")
async def purge_messages(purge: Purge, operator: TheOperator) -> Count:
    """Remove finished messages ahead of retention, and never a queued or held one."""
    with blaming("to"):
        return Count(count=await operator.outbox.purge(**dict(purge)))
