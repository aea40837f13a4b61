"""A store that many machines share."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import TypeVar

import anyio

from msglife_core.sdk import StoreError
from msglife_core.sdk.store import Commit, Interest, Lease, Transaction, Work

from . import migration, tables, transaction
from .caller import CallersTransaction
from .connection import Connection
from .lease import PostgresLease
from .location import parse
from .roster import Roster, departed, is_owned
from .session import Session
from .writer import Writer

T = TypeVar("T")


class PostgresDatabase:
    """It keeps up to three connections: one each to write, to read, and to listen."""

    assigns_accounts = True

    def __init__(self, url: str) -> None:
        self._location = parse(url)
        self.name = self._location.name

    def __repr__(self) -> str:
        return f"PostgresDatabase({self.name!r})"

    async def exists(self) -> bool:
        async with _closing(Connection(self._location)) as connection:
            return await connection.call(tables.has_table, "msglife_schema")

    @asynccontextmanager
    async def running(self, on_change: Callable[[], None]) -> AsyncIterator[None]:
        location, roster = self._location, Roster()
        async with _closing(Connection(location)) as self._reader:
            # A role that may not create tables can use a store that is up to date.
            if not await self._reader.call(tables.are_up_to_date):
                async with _closing(Connection(location, is_patient=True)) as connection:
                    await connection.call(migration.bring_up_to_date)
            found = await self._reader.call(tables.find)
            self._callers = CallersTransaction(found, self.name)
            self._writer = Writer(location, roster, found.channel)
            session = Session(
                location,
                roster,
                found.channel,
                on_change=on_change,
                until_written=self._until_written,
            )
            self._membership = session.membership
            async with (
                _closing(session.connection),
                _closing(self._writer.connection),
                session.running(),
                self._writer.running(),
            ):
                yield

    def write(self, work: Work[T], lease: Lease | None = None) -> Commit[T]:
        assert lease is None or isinstance(lease, PostgresLease)
        return self._writer.write(work, lease)

    async def read(self, work: Work[T]) -> T:
        return await self._reader.call(transaction.read, work)

    async def write_within(self, connection: object, work: Work[T]) -> T:
        return await self._callers.write(connection, work)

    def continue_serial(self, tx: Transaction, table: str, last: int) -> None:
        migration.continue_serial(tx, table, last)

    def declare(self, account: str, interest: Interest, on_offer: Callable[[], None]) -> None:
        self._membership.declare(account, interest, on_offer)

    async def claim(self, account: str) -> Lease | None:
        return await self._membership.claim(account)

    async def is_owned(self, account: str) -> bool:
        return await self.read(partial(is_owned, account))

    async def attend(self, name: str) -> Lease:
        return await self._membership.attend(name)

    async def departed(self, names: Sequence[str]) -> list[str]:
        return await self.read(partial(departed, names))

    async def _until_written(self) -> None:
        if self._writer.is_busy:
            with suppress(StoreError):
                await self._writer.write(lambda tx: None)


@asynccontextmanager
async def _closing(connection: Connection) -> AsyncIterator[Connection]:
    try:
        yield connection
    finally:
        with anyio.CancelScope(shield=True):
            await connection.call(Connection.close)
