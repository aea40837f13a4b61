"""A transaction on one of our own connections, as the shared queries see it."""

from collections.abc import Sequence
from typing import TypeVar

from msglife_core.sdk import StoreError
from msglife_core.sdk.store import Row, Work

from .dialect import Disconnected
from .link import Link

T = TypeVar("T")


class OwnTransaction:
    def __init__(self, link: Link) -> None:
        self.is_announced = False
        self._link = link
        self._failure: StoreError | None = None

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        if self._failure:
            raise self._failure
        try:
            return self._link.execute(sql, parameters)
        except StoreError as error:
            self._failure = error
            raise

    def announce(self) -> None:
        self.is_announced = True

    def run(self, work: Work[T]) -> T:
        """A failed statement ends the transaction, even if `work` makes light of it."""
        value = work(self)
        if self._failure:
            raise self._failure
        return value


def read(link: Link, work: Work[T]) -> T:
    try:
        return _read_once(link, work)
    except Disconnected:
        # The connection may have been dead since long before.
        return _read_once(link, work)


def _read_once(link: Link, work: Work[T]) -> T:
    try:
        link.script("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        value = OwnTransaction(link).run(work)
        link.script("COMMIT")
    except Exception:
        link.roll_back()
        raise
    return value
