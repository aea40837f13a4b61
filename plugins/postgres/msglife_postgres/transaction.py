"""A transaction on one of our own connections, as the shared queries see it."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import TypeVar

from msglife_core.sdk import StoreError
from msglife_core.sdk.store import Row, Work

from .connection import Connection
from .dialect import Disconnected, Statement, translate
from .pipeline import Answer

T = TypeVar("T")

# Each may hold megabytes, as when a store is moved.
_MOST_DEFERRED = 12
_GIVES_NO_ROWS = re.compile(r"\s*(INSERT|UPDATE|DELETE)\b(?!.*\bRETURNING\b)", re.DOTALL)


class PipelinedTransaction:
    """A statement whose answer nobody needs goes with the next, and so may fail at the next.

    Args:
        opening: The statements that begin it. They go with the first of the others.
        on_begun: Is given the rows of the last of them, and may raise `StoreError`.
    """

    def __init__(
        self,
        connection: Connection,
        opening: Sequence[Statement],
        on_begun: Callable[[list[Row]], None] = lambda rows: None,
    ) -> None:
        self.failure: StoreError | None = None
        """The error that has ended the transaction, even if the work caught it."""
        self._connection = connection
        self._opening = opening
        self._on_begun = on_begun
        self._deferred: list[Statement] = []
        self._is_announced = False

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        statement = translate(sql, parameters)
        if self._may_defer(sql):
            self._deferred.append(statement)
            return []
        return self._ask(statement).rows

    def change(self, sql: str, parameters: Sequence[object] = ()) -> int:
        return self._ask(translate(sql, parameters)).changed

    def insert(self, sql: str, parameters: Sequence[object] = ()) -> Sequence[int]:
        return sorted(id for (id,) in self.execute(f"{sql} RETURNING id", parameters))

    def announce(self) -> None:
        self._is_announced = True

    def commit(self, channel: str) -> None:
        # COMMIT never shares a round trip with BEGIN, or a connection that died while idle would
        # leave the commit in doubt.
        if self._opening:
            self._send()
        # Transactions that notify take turns to commit, which is worth waiting for.
        notify = ("SET LOCAL lock_timeout = 0", f"NOTIFY {channel}") if self._is_announced else ()
        if self.failure:
            raise self.failure
        try:
            self._send(*map(Statement, (*notify, "COMMIT")))
        except Disconnected as error:
            error.maybe_stored = True
            raise

    def _may_defer(self, sql: str) -> bool:
        return len(self._deferred) < _MOST_DEFERRED and _gives_no_rows(sql)

    def _ask(self, statement: Statement) -> Answer:
        return self._send(statement)[-1]

    def _send(self, *statements: Statement) -> list[Answer]:
        if self.failure:
            raise self.failure
        opening, deferred, self._opening, self._deferred = self._opening, self._deferred, (), []
        try:
            answers = self._connection.run([*opening, *deferred, *statements])
            if opening:
                self._on_begun(answers[len(opening) - 1].rows)
        except StoreError as error:
            self.failure = error
            raise
        return answers


class StepwiseTransaction(PipelinedTransaction):
    """Each statement fails when it is given, and alone, so that a failure has a known owner."""

    def _may_defer(self, sql: str) -> bool:
        return False

    def _ask(self, statement: Statement) -> Answer:
        if self._opening or self.failure:
            self._send(Statement("SAVEPOINT step"))
        try:
            return self._send(statement, Statement("RELEASE step"), Statement("SAVEPOINT step"))[0]
        except Disconnected:
            raise
        except StoreError:
            self.failure = None
            self._send(Statement("ROLLBACK TO step"))
            raise


def read(connection: Connection, work: Work[T]) -> T:
    # The connection may have been dead since long before.
    if connection.is_connected:
        with suppress(Disconnected):
            return _read_once(connection, work)
    return _read_once(connection, work)


def _read_once(connection: Connection, work: Work[T]) -> T:
    begin = Statement("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
    try:
        return work(PipelinedTransaction(connection, [begin]))
    finally:
        connection.end_transaction("COMMIT")


@lru_cache(maxsize=1024)
def _gives_no_rows(sql: str) -> bool:
    return bool(_GIVES_NO_ROWS.match(sql))
