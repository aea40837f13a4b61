"""A store that many machines share."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import TypeVar

import anyio

from msglife_core.sdk import StoreError
from msglife_core.sdk.store import Commit, Interest, Lease, Transaction, Work

from . import tables, transaction
from .caller import CallersTransaction
from .lease import PostgresLease
from .link import Link
from .location import parse
from .roster import Roster, is_owned
from .session import Session
from .writer import Fenced, Writer

T = TypeVar("T")

_SECONDS_BETWEEN_CHECKS = 0.1


class PostgresDatabase:
    """It keeps up to three connections: one each to write, to read, and to listen."""

    assigns_accounts = True

    def __init__(self, url: str) -> None:
        self._location = parse(url)
        self.name = self._location.name

    def __repr__(self) -> str:
        return f"PostgresDatabase({self.name!r})"

    @asynccontextmanager
    async def running(self, on_change: Callable[[], None]) -> AsyncIterator[None]:
        location, roster = self._location, Roster()
        self._reader = Link(location)
        links = [self._reader]
        try:
            found = await self._reader.call(tables.set_up)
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
            links += [self._writer.link, session.link]
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._keep_watch, links)
                async with session.running(), self._writer.running():
                    yield
                tasks.cancel_scope.cancel()
        finally:
            with anyio.CancelScope(shield=True):
                for link in links:
                    await link.call(Link.close)

    def write(self, work: Work[T], lease: Lease | None = None) -> Commit[T]:
        assert lease is None or isinstance(lease, PostgresLease)
        return self._writer.write(Fenced(work, lease) if lease else work)

    async def read(self, work: Work[T]) -> T:
        return await self._reader.call(transaction.read, work)

    async def write_within(self, connection: object, work: Work[T]) -> T:
        return await self._callers.write(connection, work)

    def continue_serial(self, tx: Transaction, table: str, last: int) -> None:
        tx.execute("SELECT setval(pg_get_serial_sequence(?, 'id'), ?)", (table, last))

    def declare(self, account: str, interest: Interest, on_offer: Callable[[], None]) -> None:
        self._membership.declare(account, interest, on_offer)

    async def claim(self, account: str) -> Lease | None:
        return await self._membership.claim(account)

    async def is_owned(self, account: str) -> bool:
        return await self.read(partial(is_owned, account))

    async def _until_written(self) -> None:
        if self._writer.is_busy:
            with suppress(StoreError):
                await self._writer.write(lambda tx: None)

    async def _keep_watch(self, links: list[Link]) -> None:
        """This never waits for the database, so it acts on time when the database does not."""
        while True:
            await anyio.sleep(_SECONDS_BETWEEN_CHECKS)
            self._membership.recall_if_lapsed()
            for link in links:
                link.cut_if_hanging()
