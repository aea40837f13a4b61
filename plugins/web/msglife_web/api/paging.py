"""Lists, a page at a time, by a cursor that new rows do not shift."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

from pydantic import Field

from .. import limits
from ..problems import blaming
from .given import Given
from .shown import Shown

T = TypeVar("T")


class Paging(Given):
    """Which page of a list is wanted."""

    limit: int = Field(50, ge=1, le=limits.LARGEST_PAGE)
    cursor: str | None = Field(None, min_length=1, max_length=700)
    """As an earlier page gave it."""


class Page(Shown, Generic[T]):
    """Part of a list."""

    items: list[T]
    next: str | None
    """The cursor of the next page. Only null means the end: a slow search gives a short page."""


@contextmanager
def searching(place: str) -> Iterator[None]:
    """Name the cursor, or this field for an account or an address, if core refuses a search."""
    with blaming("cursor", ValueError), blaming(place):
        yield
