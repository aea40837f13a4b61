"""The little that the queries ask of a database: transactions, ownership and wake-ups."""

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from enum import IntEnum
from typing import Any, Protocol, TypeVar

from .._model.errors import StoreError
from .commits import Commit

T = TypeVar("T")
Row = tuple[Any, ...]


class Transaction(Protocol):
    """Each transaction is a new object."""

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        """Run one statement, whose placeholders are `?`, and return its rows."""

    def announce(self) -> None:
        """Have `on_change` called in every process, this one too, once this commits."""


Work = Callable[[Transaction], T]
"""It runs in another thread, and again if a neighbour in its batch fails: it only queries."""


class LeaseLost(StoreError):
    """Another process owns the account now, so the write was refused."""


class Blocked(StoreError):
    """A statement met another transaction's lock. Unless `Work` catches this, it is run again."""


class Interest(IntEnum):
    """An account belongs with one of the hosts that want it most."""

    NONE = 0
    PASSING = 1
    """Only while a send waits."""
    DELIVERING = 2
    SERVING = 3


class Lease(Protocol):
    """The ownership of one account."""

    @property
    def predecessor_may_live(self) -> bool:
        """The last owner is not known to have exited, and could still make a call it began."""

    def is_valid(self) -> bool:
        """Whether a platform call may begin now. Asked just before each one."""

    async def recalled(self) -> None:
        """Return once the lease is lost, or the account should move to another host."""

    async def lost(self) -> None:
        """Return once it is known that every further write would fail with `LeaseLost`."""

    async def release(self, *, calls_ended: bool) -> None:
        """Give the account up. It never raises."""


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

    def running(self, on_change: Callable[[], None]) -> AbstractAsyncContextManager[object]:
        """Connect and `migrate`. `on_change` may be called needlessly, but never be missed."""

    def write(self, work: Work[T], lease: Lease | None = None) -> Commit[T]:
        """Queue `work` now. Writes commit durably, in the order of these calls.

        With a `lease` that is no longer the account's, it fails with `LeaseLost`.
        """

    async def read(self, work: Work[T]) -> T:
        """Run `work` on a snapshot, without waiting for writers."""

    async def write_within(self, connection: object, work: Work[T]) -> T:
        """Run `work` in the transaction that is open on the caller's own connection."""

    def continue_serial(self, tx: Transaction, table: str, last: int) -> None:
        """Have an empty table's ids go on from `last`, for a store that is moved here."""

    def declare(self, account: str, interest: Interest, on_offer: Callable[[], None]) -> None:
        """Say how much this host wants the account. `on_offer` says when to `claim` again."""

    async def claim(self, account: str) -> Lease | None:
        """Take the account if it is free. It may be asked several times a second.

        A store that assigns accounts may refuse a free one that is another host's share.
        """

    async def is_owned(self, account: str) -> bool:
        """Whether any process holds the account."""
