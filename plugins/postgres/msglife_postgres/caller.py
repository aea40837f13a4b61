"""Writing inside the transaction that is open on the application's own connection."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

import anyio
import psycopg
from attrs import frozen
from psycopg.rows import tuple_row

from msglife_core.sdk import StoreError
from msglife_core.sdk.store import Row, Work

from .dialect import Statement, explain, translate
from .pipeline import Answer
from .tables import WHICH_DATABASE, Tables

T = TypeVar("T")


@frozen
class _Borrowed:
    """The caller's transaction, as the shared queries see it."""

    tables: Tables
    run: Callable[[Statement], Answer]

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        return self.run(translate(sql, parameters, self.tables.schema)).rows

    def change(self, sql: str, parameters: Sequence[object] = ()) -> int:
        return self.run(translate(sql, parameters, self.tables.schema)).changed

    def insert(self, sql: str, parameters: Sequence[object] = ()) -> Sequence[int]:
        return sorted(id for (id,) in self.execute(f"{sql} RETURNING id", parameters))

    def announce(self) -> None:
        self.execute("SELECT pg_notify(?, '')", (self.tables.channel,))


class _Unanswered(BaseException):
    """Stops `Work` at a statement that has yet to be run."""

    def __init__(self, statement: Statement) -> None:
        self.statement = statement


def _replay(answers: Iterator[Answer], statement: Statement) -> Answer:
    """Lets a plain function query an async connection with no thread to outlive a cancellation."""
    if (answer := next(answers, None)) is None:
        raise _Unanswered(statement)
    return answer


@frozen
class CallersTransaction:
    """All or nothing, under a savepoint. Nothing is prepared, so a pooler may be in between."""

    tables: Tables
    store_name: str

    async def write(self, given: object, work: Work[T]) -> T:
        # Django's wrapper has the driver's connection here, and psycopg's has itself.
        connection = getattr(given, "connection", given)
        if isinstance(connection, psycopg.BaseConnection) and _is_pipelined(connection):
            raise StoreError("`connection=` is in pipeline mode; enqueue outside that block.")
        if isinstance(connection, psycopg.AsyncConnection):
            with self._explaining(connection):
                return await self._write_async(connection, work)
        if isinstance(connection, psycopg.Connection):
            with self._explaining(connection):
                return await self._write_in_thread(connection, work)
        if connection is None:
            raise StoreError(
                "`connection=` is a Django connection that is not open in this thread; use "
                "`Outbox.enqueue` in the thread that runs `transaction.atomic()`."
            )
        kind = f"{type(connection).__module__}.{type(connection).__qualname__}"
        raise StoreError(f"`connection=` takes a psycopg 3 connection or Django's, not {kind}.")

    async def _write_async(self, connection: psycopg.AsyncConnection[Any], work: Work[T]) -> T:
        answers: list[Answer] = []
        async with psycopg.AsyncRawCursor(connection, row_factory=tuple_row) as cursor:
            # This also begins the caller's transaction if that is due, so that the block below
            # is a savepoint in it, and commits only on a connection in autocommit.
            await cursor.execute(WHICH_DATABASE, prepare=False)
            self._check_database(await cursor.fetchone())
            async with connection.transaction():
                while True:
                    try:
                        return work(_Borrowed(self.tables, partial(_replay, iter(answers))))
                    except _Unanswered as asked:
                        statement = asked.statement
                    await cursor.execute(*statement, prepare=False)
                    rows = await cursor.fetchall() if cursor.description else []
                    answers.append(Answer(rows, cursor.rowcount))

    def _write_sync(self, connection: psycopg.Connection[Any], work: Work[T]) -> T:
        def run(statement: Statement) -> Answer:
            cursor.execute(*statement, prepare=False)
            return Answer(cursor.fetchall() if cursor.description else [], cursor.rowcount)

        with psycopg.RawCursor(connection, row_factory=tuple_row) as cursor:
            self._check_database(cursor.execute(WHICH_DATABASE, prepare=False).fetchone())
            with connection.transaction():
                return work(_Borrowed(self.tables, run))

    async def _write_in_thread(self, connection: psycopg.Connection[Any], work: Work[T]) -> T:
        writing = threading.Lock()

        def write() -> T:
            if not writing.acquire(blocking=False):
                raise StoreError("The write was cancelled before it began.")
            try:
                return self._write_sync(connection, work)
            finally:
                writing.release()

        # Its own limiter: callers who wait for a key must not keep its holder from a thread.
        try:
            return await anyio.to_thread.run_sync(
                write, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(1)
            )
        except anyio.get_cancelled_exc_class():
            # The thread must end first. If the caller rolled back meanwhile, the rest of the
            # write would land outside the transaction.
            with anyio.CancelScope(shield=True):
                while not writing.acquire(blocking=False):
                    with suppress(psycopg.Error):
                        await anyio.to_thread.run_sync(connection.cancel_safe)
                    await anyio.sleep(0.05)
            raise

    def _check_database(self, found: Row | None) -> None:
        if found != self.tables.database:
            raise StoreError(
                f"`connection=` leads to another database than the store {self.store_name}, "
                "where no host would find the message."
            )

    @contextmanager
    def _explaining(self, connection: psycopg.BaseConnection[Any]) -> Iterator[None]:
        try:
            yield
        except (psycopg.errors.SerializationFailure, psycopg.errors.DeadlockDetected):
            # These concern the caller's whole transaction, whose retry loop expects them as is.
            raise
        except psycopg.Error as error:
            explained = explain(error, self.store_name, is_connected=not connection.closed)
            explained.maybe_stored = connection.broken and connection.autocommit
            raise explained from None


def _is_pipelined(connection: psycopg.BaseConnection[Any]) -> bool:
    return not connection.closed and bool(connection.pgconn.pipeline_status)
