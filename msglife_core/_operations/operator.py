"""The operator's facade."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

import anyio

from .._model.errors import AddressError, ConfigError, StoreError
from .._model.profile import AccountState
from .._runtime.clock import Clock
from .._runtime.wakeup import poll_until
from .._store import accounts, signals, threads
from .._store.accounts import PausedBy
from .._store.database import Database
from .._store.opening import database_for
from .._store.signals import Signal, Topic
from .._store.sqlite import moving
from .._store.sqlite.database import SqliteDatabase
from .._store.work import Transaction
from . import backups, doctor, plugins, trace
from .context import AdminContext
from .filters import Time
from .inbox import InboxOperator
from .metrics import measure
from .outbox import OutboxOperator
from .paging import OnProgress
from .records import (
    AccountInfo,
    AccountMetrics,
    AccountStatus,
    Finding,
    Moved,
    PluginInfo,
    Refused,
    Restored,
    Trace,
)
from .status import survey


class Operator:
    """`host.operator`: what the command line does, from Python.

    It works through the store, so it takes no account from a running bot. Use it on the bot's own
    host, or on another with `worker=False`.
    """

    def __init__(
        self, database: Database, clock: Clock, context: Callable[[], AdminContext]
    ) -> None:
        self._database = database
        self._clock = clock
        self._context = context

    @property
    def store(self) -> str:
        """The store's path, or its URL without a password."""
        return self._database.name

    async def store_exists(self) -> bool:
        """Ask outside `async with`, since entering a host makes its store."""
        return await self._database.exists()

    def accounts(self) -> list[AccountInfo]:
        """Those that this host was given, as it loaded them."""
        context = self._context()
        loaded = (managed.account for managed in context.accounts.values())
        return [
            *(AccountInfo(a.name, a.options.allow_from, a.missing_secret) for a in loaded),
            *(AccountInfo(name, None, str(error)) for name, error in context.broken.items()),
        ]

    @property
    def outbox(self) -> OutboxOperator:
        """The stored messages."""
        return OutboxOperator(self._context())

    @property
    def inbox(self) -> InboxOperator:
        """The journalled events."""
        return InboxOperator(self._context())

    async def status(
        self, account: str | None = None, *, patience: float = 3
    ) -> list[AccountStatus]:
        """Of each account that is configured, is a tenant or has work, or of the one named.

        An owner that gives no sign of life within `patience` seconds is reported as frozen.
        """
        return await survey(self._context(), account, patience)

    async def metrics(
        self, account: str | None = None, *, patience: float | None = None
    ) -> list[AccountMetrics]:
        """The same accounts, with their last hour. Without a `patience`, it asks no owner."""
        context = self._context()
        return await measure(context, await survey(context, account, patience))

    async def trace(
        self,
        address: str | None = None,
        *,
        key: str | None = None,
        around: Time | None = None,
        cursor: str | None = None,
        limit: int = 50,
    ) -> Trace:
        """What happened in a chat, an account or everywhere: lately, or `around` a time.

        A `key` finds the chat and the time of the message that was sent with it. `limit` counts
        events and messages, and each brings the rest of its turn. With a `cursor` from an earlier
        trace, give the same `address` and `key` again.
        """
        return await trace.trace(self._context(), address, key, around, cursor, limit)

    async def pause(self, account: str, *, wait: float = 10) -> AccountStatus:
        """Stop sending and receiving, also across restarts. Messages are still accepted.

        It waits up to `wait` seconds for the owner's calls in flight to finish.
        """
        return await self._set_pause(account, PausedBy.OPERATOR.value, wait)

    async def resume(self, account: str, *, wait: float = 10) -> AccountStatus:
        """Lift a pause, whoever caused it, and wait up to `wait` seconds for the owner to act."""
        return await self._set_pause(account, None, wait)

    async def erase_state(self, address: str, *, thread: str | None = None) -> int:
        """Erase `turn.state` in a chat, or in one of its threads. Return how many had any."""
        context = self._context()
        if not address.partition(":")[2].strip():
            raise AddressError(f"{address!r} names no conversation; write account:conversation.")
        account, conversation = await context.resolve(address)
        assert conversation
        return await context.store.write(
            lambda tx: threads.erase(tx, account, conversation, thread)
        )

    async def check_store(self, *, timeout: float = 3) -> None:
        """Raise `StoreError` unless the store takes a write in time. It leaves nothing behind."""

        def write(tx: Transaction) -> None:
            signals.leave(tx, [Signal("", Topic.PING)])
            signals.clear(tx, "")

        with anyio.move_on_after(timeout):
            return await self._context().store.write(write)
        raise StoreError(f"The store {self.store} took no write within {timeout:g} seconds.")

    async def doctor(self, *, timeout: float = 20) -> list[Finding]:
        """Check the store, the plugins, and each account's credentials with its platform."""
        return await doctor.examine(self._context(), timeout)

    @staticmethod
    def plugins() -> list[PluginInfo]:
        """All that is installed. This imports every channel."""
        return list(plugins.installed_plugins())

    async def backup(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write a snapshot of a SQLite store, attachments included, while bots go on running."""
        await backups.back_up(self._context().store.database, Path(path), overwrite=overwrite)

    async def restore(
        self, path: str | os.PathLike[str] | None, *, on_progress: OnProgress | None = None
    ) -> Restored:
        """Replace the store with a backup, holding its unfinished sends and turns.

        Call it outside `async with`, while nothing uses the store. With None for `path`, do only
        the holding, in a store that other tools have restored.
        """
        if path is None:
            if not await self._database.exists():
                raise Refused(f"There is no store at {self._database.name}, so none was restored.")
            return await backups.hold_unfinished(self._database, self._clock, on_progress)
        return await backups.restore(self._database, Path(path), self._clock, on_progress)

    async def move(self, url: str) -> Moved:
        """Move a SQLite store, whole, into an empty one on a server. The file is then retired.

        Call it outside `async with`, while nothing uses the store. If it is cut short, repeat it.
        """
        if not isinstance(self._database, SqliteDatabase):
            raise ConfigError(
                f"The store is {self.store}, and only a SQLite file can be moved; change `store` "
                "after the move."
            )
        target = database_for(url)
        if "://" not in url:
            raise ConfigError("Give the new store as a URL, such as postgresql://HOST/DATABASE.")
        rows = await moving.move(self._database, target)
        return Moved(target.name, rows["msglife_intents"], rows["msglife_inbox"], rows)

    async def _set_pause(self, account: str, paused_by: str | None, wait: float) -> AccountStatus:
        def write(tx: Transaction) -> None:
            accounts.update(tx, account, paused_by=paused_by)
            signals.leave(tx, [Signal(account, Topic.ACCOUNT)])

        async def has_taken_effect() -> bool:
            record = await context.store.read(partial(accounts.get, name=account))
            has_acted = (record.state == AccountState.PAUSED) == bool(paused_by)
            is_overruled = record.paused_by != paused_by
            return has_acted or is_overruled or not await self._database.is_owned(account)

        context = self._context()
        await context.require_account(account)
        await context.store.write_for_owner(write)
        await poll_until(has_taken_effect, wait)
        [status] = await self.status(account)
        return status
