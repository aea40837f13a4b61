"""The little that the queries ask of a database: transactions, ownership and wake-ups."""

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Protocol, TypeVar

from .._model.errors import StoreError
from .commits import Commit
from .lease import Interest, Lease
from .work import Transaction, Work

T = TypeVar("T")


class Blocked(StoreError):
    """A statement met another transaction's lock. Unless `Work` catches this, it is run again."""


class InUse(StoreError):
    """A caller's own open transaction holds the row. Wait for it outside the shared writer."""


class Database(Protocol):
    """An entry point in `msglife.stores`, named for a URL scheme, builds one from the URL.

    Every failure of the database itself is raised as `StoreError`.
    """

    @property
    def name(self) -> str:
        """For messages. It holds no password."""

    @property
    def assigns_accounts(self) -> bool:
        """It moves accounts by `Interest`, and calls `on_offer`. Otherwise hosts must ask."""

    async def exists(self) -> bool:
        """Whether `running` would find a store, of any format, rather than make one."""

    def running(self, on_change: Callable[[], None]) -> AbstractAsyncContextManager[object]:
        """Connect and `migrate`. `on_change` may be called needlessly, but never be missed."""

    def write(self, work: Work[T], lease: Lease | None = None) -> Commit[T]:
        """Queue `work` now, for `GroupCommit`. Writes commit durably, in the order of these calls.

        With a `lease` that has been lost, it fails with `LeaseLost`.
        """

    async def read(self, work: Work[T]) -> T:
        """Run `work` on a snapshot, without waiting for writers."""

    async def write_within(self, connection: object, work: Work[T]) -> T:
        """Run `work` in the transaction that is open on the caller's own connection."""

    def continue_serial(self, tx: Transaction, table: str, last: int) -> None:
        """Have a table's ids go on from `last`, for a store that is moved here or upgraded."""

    def declare(self, account: str, interest: Interest, on_offer: Callable[[], None]) -> None:
        """Say how much this host wants the account. `on_offer` says when to `claim` again."""

    async def claim(self, account: str) -> Lease | None:
        """Take the account if it is free. It may be asked several times a second.

        A store that assigns accounts may refuse a free one that is another host's share.
        """

    async def is_owned(self, account: str) -> bool:
        """Whether any process holds the account."""

    async def attend(self, name: str) -> Lease:
        """Take a lease on this process's presence, under a name that is never used again."""

    async def departed(self, names: Sequence[str]) -> list[str]:
        """Those whose presence has ended, so that no write under its lease can commit any more."""
