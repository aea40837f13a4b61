"""The last hour, for charts."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated

from fastapi import Query
from pydantic import Field

from msglife_core import operations

from ..problems import Refusal
from ..routing import OPERATORS, TheOperator, router_for
from .accounts import Accounts
from .given import Given
from .shown import Shown

router = router_for(OPERATORS, "monitoring")

# Seconds after which an owner that gives no sign of life is reported as frozen.
_PATIENCE = 3


class Minute(Shown):
    """The messages that settled in one minute, and how long messages waited."""

    start: datetime
    sent: int
    undelivered: int
    """Failed or held."""
    queue_age: float
    """The longest wait in seconds, of those that settled then, or were due then and still are."""
    is_estimate: bool
    """There were too many to count, so a sample was."""


class TurnTimes(Shown):
    """Seconds from an event's arrival to its turn's end, with any reruns and waits for people."""

    count: int
    median: float
    p95: float
    longest: float


class Activity(Accounts):
    """Every account as it is now, and the last hour of those that were asked for."""

    minutes: list[Minute]
    """Oldest first. The last of them is not over."""
    turn_times: dict[str, TurnTimes]
    """For each account on which a turn has ended."""


class AccountFilter(Given):
    """One account, or else all together."""

    account: str | None = Field(None, min_length=1, max_length=600)


@router.get("/v1/activity")
async def get_activity(
    filter: Annotated[AccountFilter, Query()], operator: TheOperator
) -> Activity:
    """Throughput, queue age and turn times, of one account or of all together."""
    account, every = filter.account, await operator.metrics(patience=_PATIENCE)
    accounts = [each for each in every if account in (None, each.status.name)]
    if account and not accounts:
        raise Refusal(422, f"No account is named {account!r}.", "account")
    oldest = max((each.status.oldest_wait or 0 for each in accounts), default=0)
    rows = list(zip(*(each.minutes for each in accounts), strict=True))
    # In an outage nothing settles, and only the message that still waits shows the queue's age.
    minutes = [_together(row, oldest - 60 * ago) for ago, row in enumerate(reversed(rows))]
    times = {each.status.name: each.turn_times for each in accounts if each.turn_times}
    return Activity.model_validate(
        {"accounts": [each.status for each in every], "minutes": minutes[::-1], "turn_times": times}
    )


def _together(minutes: Sequence[operations.Minute], still_waiting: float) -> Minute:
    return Minute(
        start=minutes[0].start,
        sent=sum(minute.sent for minute in minutes),
        undelivered=sum(minute.undelivered for minute in minutes),
        queue_age=max(still_waiting, *(minute.longest_wait or 0 for minute in minutes)),
        is_estimate=any(minute.is_estimate for minute in minutes),
    )
