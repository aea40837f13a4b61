"""The operator's facade."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

import anyio

from .._model.clock import Clock
from .._model.profile import AccountState
from .._store import accounts, signals
from .._store.accounts import PausedBy
from .._store.database import Database, Transaction
from .._store.signals import Signal
from . import backups, doctor, plugins
from .desk import Desk, OnProgress
from .inbox import InboxOperator
from .outbox import OutboxOperator
from .records import AccountStatus, Finding, PluginInfo, Restored
from .status import survey

_SECONDS_BETWEEN_LOOKS = 0.02


class Operator:
    """`host.operator`: what the command line does, from Python.

    It works through the store, so it takes no account from a running bot. Use it on the bot's own
    host, or on another with `worker=False`.
    """

    def __init__(self, database: Database, clock: Clock, desk: Callable[[], Desk]) -> None:
        self._database = database
        self._clock = clock
        self._desk = desk

    @property
    def store(self) -> str:
        """The store's path, or its URL without a password."""
        return self._database.name

    @property
    def outbox(self) -> OutboxOperator:
        return OutboxOperator(self._desk())

    @property
    def inbox(self) -> InboxOperator:
        return InboxOperator(self._desk())

    async def status(
        self, account: str | None = None, *, patience: float = 3
    ) -> list[AccountStatus]:
        """Of each account that is configured or has work in the store, or of the one named.

        An owner that gives no sign of life within `patience` seconds is reported as frozen.
        """
        desk = self._desk()
        if account is not None:
            await desk.require_account(account)
        return await survey(desk, account, patience)

    async def pause(self, account: str, *, wait: float = 10) -> AccountStatus:
        """Stop sending and receiving, also across restarts. Messages are still accepted.

        It waits up to `wait` seconds for the owner's calls in flight to finish.
        """
        return await self._set_pause(account, PausedBy.OPERATOR.value, wait)

    async def resume(self, account: str, *, wait: float = 10) -> AccountStatus:
        """Lift a pause, whoever caused it, and wait up to `wait` seconds for the owner to act."""
        return await self._set_pause(account, None, wait)

    async def doctor(self, *, timeout: float = 20) -> list[Finding]:
        """Check the store, the plugins, and each account's credentials with its platform."""
        return await doctor.examine(self._desk(), timeout)

    @staticmethod
    def plugins() -> list[PluginInfo]:
        """All that is installed. This imports every channel."""
        return list(plugins.installed_plugins())

    async def backup(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write a snapshot of a SQLite store, attachments included, while bots go on running."""
        await backups.back_up(self._desk().database, Path(path), overwrite=overwrite)

    async def restore(
        self, path: str | os.PathLike[str] | None, *, on_progress: OnProgress | None = None
    ) -> Restored:
        """Replace the store with a backup, holding its unfinished sends and turns.

        Call it outside `async with`, while nothing uses the store. With None for `path`, do only
        the holding, in a store that other tools have restored.
        """
        if path is None:
            return await backups.hold_unfinished(self._database, self._clock, on_progress)
        return await backups.restore(self._database, Path(path), self._clock, on_progress)

    async def _set_pause(self, account: str, paused_by: str | None, wait: float) -> AccountStatus:
        def write(tx: Transaction) -> None:
            accounts.update(tx, account, paused_by=paused_by)
            signals.leave(tx, account, Signal.ACCOUNT)

        database = self._database
        await self._desk().require_account(account)
        await database.write(write)
        with anyio.move_on_after(wait):
            while await database.is_owned(account):
                record = await database.read(partial(accounts.get, name=account))
                has_acted = (record.state == AccountState.PAUSED) == bool(paused_by)
                if has_acted or record.paused_by != paused_by:
                    break
                await anyio.sleep(_SECONDS_BETWEEN_LOOKS)
        [status] = await self.status(account)
        return status
