"""Checking the filters that an operator gives, and narrowing a search by age."""

import math
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import TypeAlias, TypedDict, TypeVar

from .._plugins.settings import did_you_mean
from .._runtime.clock import Clock
from .._store.search import Search

T = TypeVar("T")
Time: TypeAlias = datetime | timedelta | float
"""A moment, with a time zone, or how long ago: a `timedelta` or seconds."""
_LARGEST_ID = 2**63 - 1


class Ages(TypedDict, total=False):
    """The filters by time."""

    older_than: Time | None
    newer_than: Time | None


def choice(options: Mapping[str, T], given: str, what: str) -> T:
    if given not in options:
        raise ValueError(f"{given!r} is not {what}{did_you_mean(given, options)}")
    return options[given]


def is_id(number: int) -> bool:
    return 0 < number <= _LARGEST_ID


def check_names(given: Iterable[str], known: frozenset[str], what: str) -> None:
    for name in given:
        if name not in known:
            raise TypeError(f"{name!r} is not a filter of {what}.")


def as_timestamp(time: Time | None, clock: Clock) -> float | None:
    if isinstance(time, datetime):
        if not time.tzinfo:
            raise ValueError("A time must be a datetime with a time zone.")
        return time.timestamp()
    seconds = time.total_seconds() if isinstance(time, timedelta) else time
    if seconds is not None and math.isnan(seconds):
        raise ValueError("An age must be a number of seconds.")
    return None if seconds is None else clock.now() - seconds


def of_age(rows: Search, column: str, ages: Ages, clock: Clock) -> Search:
    rows = rows.where(f"{column} <= ?", as_timestamp(ages.get("older_than"), clock))
    return rows.where(f"{column} > ?", as_timestamp(ages.get("newer_than"), clock))
