"""Asking an account's owner to make way for a host that serves."""

import math

import anyio

from .._model.log import log
from .._store import accounts, signals
from .._store.accounts import AccountRecord
from .._store.signals import Signal, Topic
from .._store.store import Store
from .._store.work import Transaction

_SECONDS_TO_ANSWER = 3


class HandoverRequest:
    """For a store that does not move accounts by itself."""

    def __init__(self, account: str, store: Store) -> None:
        self._account = account
        self._store = store
        self._asked_at = -math.inf
        self._last_said = ""

    async def press(self) -> None:
        """Ask, and ask again while the owner only sends. A live owner reads each request."""
        if anyio.current_time() - self._asked_at < _SECONDS_TO_ANSWER:
            return
        is_first, self._asked_at = self._asked_at == -math.inf, anyio.current_time()
        owner, is_unread = await self._store.read(self._look)
        who = f"process {owner.owner_pid} on {owner.owner_host}"
        if is_unread and not is_first:
            self._say(f"is owned by {who}, which does not respond; stop it or let it run")
        elif is_first or not owner.owner_serves:
            await self._store.write(
                lambda tx: signals.leave(tx, [Signal(self._account, Topic.HANDOVER)])
            )
        else:
            self._say(f"is served by {who}; this host helps with its turns, and is next to own it")

    def _look(self, tx: Transaction) -> tuple[AccountRecord, bool]:
        return accounts.get(tx, self._account), signals.is_unread(tx, self._account, Topic.HANDOVER)

    def _say(self, news: str) -> None:
        if news != self._last_said:
            self._last_said = news
            log.warning("Account %s %s.", self._account, news)
