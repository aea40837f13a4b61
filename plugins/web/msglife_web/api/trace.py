"""One timeline of what happened in a chat."""

from datetime import datetime
from typing import Annotated

from fastapi import Query

from msglife_core.operations import Refused

from ..problems import blaming, described
from ..routing import OPERATORS, TheOperator, router_for
from .given import Key, Moment, Place
from .paging import Paging, searching
from .shown import Excerpt, Shown

router = router_for(OPERATORS, "trace")


class TraceSearch(Paging):
    """Which stretch of history is wanted."""

    address: Place | None = None
    key: Key | None = None
    """Finds the chat and the time of the message that was sent with it."""
    around: Moment | None = None


class TraceEntry(Shown):
    """One thing that happened. `summary`, `text` and `files` may hold a stranger's words."""

    id: str
    """The same in every trace that has this entry."""
    at: datetime
    kind: str
    """event, drop, answer, run, step, question, turn, reply, message, attempt or receipt."""
    address: str
    summary: Excerpt
    text: Excerpt
    files: list[str]
    state: str
    is_trouble: bool
    turn: int | None
    event: int | None
    message: int | None


class Trace(Shown):
    """A stretch of history, oldest first. Turns are whole, so one may be in two stretches."""

    entries: list[TraceEntry]
    older: str | None
    """The cursor of the stretch before, if there is one."""
    newer: str | None


@router.get("/v1/trace", responses=described({404: "No message has that key."}))
async def get_trace(search: Annotated[TraceSearch, Query()], operator: TheOperator) -> Trace:
    """Events, drops, runs, steps, questions, replies, attempts and receipts.

    `limit` counts events and messages, and each brings the rest of its turn.
    """
    with blaming("key", Refused, status=404), searching("address"):
        trace = await operator.trace(**dict(search))
    return Trace.model_validate(trace)
