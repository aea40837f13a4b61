"""Looking through inbound events, and running again those that got no answer."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import Depends, Query
from pydantic import AliasPath, BeforeValidator, Field

from msglife_core import DropReason, operations

from ..problems import NOT_APPLICABLE, blaming, described, looking_up
from ..routing import OPERATORS, TheOperator, router_for
from .given import Filter, Given, Id, Place, one_of
from .paging import Page, Paging, searching
from .shown import Excerpt, Shown, Tally

router = router_for(OPERATORS, "inbox")

_UNKNOWN = described({404: "The store has no such event."})
_REFUSED = _UNKNOWN | NOT_APPLICABLE
_Status = Literal["pending", "running", "done", "dropped", "dead"]
_Reason = Annotated[
    DropReason | Literal["dismissed"], one_of(f"{', '.join(DropReason)} or dismissed")
]
_FileNames = Annotated[list[str], BeforeValidator(lambda media: [file.name for file in media])]


class Sender(Shown):
    """Who an event is from."""

    id: str
    name: str
    is_bot: bool


class EventSummary(Shown):
    """An inbound event and what became of it, as a list shows it."""

    id: int
    address: str
    kind: str = Field(validation_alias=AliasPath("event", "kind"))
    sender: Sender = Field(validation_alias=AliasPath("event", "sender"))
    text: Excerpt = Field(validation_alias=AliasPath("event", "text"))
    files: _FileNames = Field(validation_alias=AliasPath("event", "media"))
    thread: str | None = Field(validation_alias=AliasPath("event", "thread"))
    status: _Status
    outcome: operations.Outcome
    reason: Excerpt | None
    """Why it was dropped, how its handler last failed, or why its reply has not arrived."""
    turn: int | None
    runs: int
    reply: int | None
    """The id of its turn's final message, or else of the last that the turn sent."""
    has_step_in_doubt: bool
    """It is a dead letter with a step that may have taken effect, which `repeat_steps` reruns."""
    received_at: datetime
    finished_at: datetime | None


class Event(EventSummary):
    """An inbound event, with all its text."""

    text: str = Field(validation_alias=AliasPath("event", "text"))
    quoted: str = Field(validation_alias=AliasPath("event", "quoted"))
    reason: str | None


class DeadLetters(Filter):
    """Which dead letters are meant."""

    source: Place | None = None


class EventsToRetry(DeadLetters):
    """Dead letters, or with a `reason`, the events that were dropped for it."""

    reason: _Reason | None = None


class EventSearch(EventsToRetry, Paging):
    """A page of events."""

    status: _Status | None = None
    outcome: operations.Outcome | None = None


class Retry(Given):
    """How to run a turn again."""

    repeat_steps: bool = Field(False, strict=True)
    """Its steps in doubt took no effect, so they may run again."""


async def _stored(id: Id, operator: TheOperator) -> operations.StoredEvent:
    with looking_up("id"):
        return await operator.inbox.show(id)


_Stored = Annotated[operations.StoredEvent, Depends(_stored)]


@router.get("/v1/events")
async def list_events(
    search: Annotated[EventSearch, Query()], operator: TheOperator
) -> Page[EventSummary]:
    """Newest first. Without a `status`, `outcome` or `reason`, those that have no answer."""
    with searching("source"):
        page = await operator.inbox.page(**dict(search))
    return Page[EventSummary].model_validate(page)


@router.get("/v1/events/{id}", responses=_UNKNOWN)
async def get_event(stored: _Stored) -> Event:
    """One event, and what became of it."""
    return Event.model_validate(stored)


@router.post("/v1/events/{id}/retry", responses=_REFUSED)
async def retry_event(stored: _Stored, operator: TheOperator, how: Retry | None = None) -> Event:
    """Run a dead letter again, or let a dropped event through to the handler."""
    return Event.model_validate(await operator.inbox.retry(stored.id, **dict(how or {})))


@router.post("/v1/events/{id}/dismiss", responses=_REFUSED)
async def dismiss_event(stored: _Stored, operator: TheOperator) -> Event:
    """Leave a dead letter unanswered."""
    return Event.model_validate(await operator.inbox.dismiss(stored.id))


@router.post("/v1/inbox/retry")
async def retry_events(filter: EventsToRetry, operator: TheOperator) -> Tally:
    """Retry the dead letters that match, or with a `reason`, the dropped events."""
    with blaming("source"):
        return Tally.of(await operator.inbox.retry_all(**dict(filter)))


@router.post("/v1/inbox/dismiss")
async def dismiss_events(filter: DeadLetters, operator: TheOperator) -> Tally:
    """Dismiss the dead letters that match."""
    with blaming("source"):
        return Tally.of(await operator.inbox.dismiss_all(**dict(filter)))
