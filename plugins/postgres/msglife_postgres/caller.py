"""Writing inside the transaction that is open on the application's own connection."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import anyio
import psycopg
from attrs import frozen
from psycopg.rows import tuple_row

from msglife_core.sdk import StoreError
from msglife_core.sdk.store import Row, Work

from .dialect import explain, numbered, qualified, storable
from .tables import WHICH_DATABASE, Tables

T = TypeVar("T")

Statement = tuple[str, list[object]]


class _Unanswered(BaseException):
    def __init__(self, statement: Statement) -> None:
        self.statement = statement


@frozen
class _Replay:
    """Gives `Work` the answers so far, and stops it at the first statement that has none.

    So plain functions can query an async connection, with no thread to outlive a cancellation.
    """

    tables: Tables
    answers: Iterator[list[Row]]

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        if (rows := next(self.answers, None)) is None:
            raise _Unanswered((qualified(numbered(sql), self.tables.schema), storable(parameters)))
        return rows

    def announce(self) -> None:
        self.execute(f"SELECT pg_notify('{self.tables.channel}', '')")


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
        answers: list[list[Row]] = []
        async with psycopg.AsyncRawCursor(connection, row_factory=tuple_row) as cursor:
            # This also begins the caller's transaction if that is due, so that the block below
            # is a savepoint in it, and commits only on a connection in autocommit.
            await cursor.execute(WHICH_DATABASE, prepare=False)
            self._check_database(await cursor.fetchone())
            async with connection.transaction():
                while True:
                    try:
                        return work(_Replay(self.tables, iter(answers)))
                    except _Unanswered as asked:
                        statement = asked.statement
                    await cursor.execute(*statement, prepare=False)
                    answers.append(await cursor.fetchall() if cursor.description else [])

    def _write_sync(self, connection: psycopg.Connection[Any], work: Work[T]) -> T:
        answers: list[list[Row]] = []
        with psycopg.RawCursor(connection, row_factory=tuple_row) as cursor:
            self._check_database(cursor.execute(WHICH_DATABASE, prepare=False).fetchone())
            with connection.transaction():
                while True:
                    try:
                        return work(_Replay(self.tables, iter(answers)))
                    except _Unanswered as asked:
                        statement = asked.statement
                    cursor.execute(*statement, prepare=False)
                    answers.append(cursor.fetchall() if cursor.description else [])

    async def _write_in_thread(self, connection: psycopg.Connection[Any], work: Work[T]) -> T:
        turn = threading.Lock()

        def write() -> T:
            if not turn.acquire(blocking=False):
                raise StoreError("The write was cancelled before it began.")
            try:
                return self._write_sync(connection, work)
            finally:
                turn.release()

        # Its own limiter: callers who wait for a key must not keep its holder from a thread.
        try:
            return await anyio.to_thread.run_sync(
                write, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(1)
            )
        except anyio.get_cancelled_exc_class():
            # The thread must end first. If the caller rolled back meanwhile, the rest of the
            # write would land outside the transaction.
            with anyio.CancelScope(shield=True):
                while not turn.acquire(blocking=False):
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
