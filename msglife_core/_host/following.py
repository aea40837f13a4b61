"""Acting on what other processes write to the store."""

import asyncio
from collections.abc import Callable, Mapping
from functools import partial

from .._model.errors import StoreError
from .._model.log import log
from .._outbound.waiters import Waiters
from .._runtime.clock import Clock
from .._store import schema, signals
from .._store.lease import LeaseLost
from .._store.schema import WrongFormat
from .._store.store import Store
from .._store.work import Transaction
from .ownership import Ownership


class Follower:
    """Has owners read their signals, and tells callers of intents that others have settled.

    Args:
        on_wrong_format: Called if a newer release has upgraded the store.
    """

    def __init__(
        self,
        ownerships: Mapping[str, Ownership],
        store: Store,
        waiters: Waiters,
        clock: Clock,
        on_wrong_format: Callable[[Exception], None],
    ) -> None:
        self._ownerships = ownerships
        self._store = store
        self._waiters = waiters
        self._clock = clock
        self._on_wrong_format = on_wrong_format
        self._is_reading = False
        self._just_taken: set[str] = set()

    def note_takeover(self, account: str) -> None:
        """Look again at the account's awaited intents, which its last owner may have settled."""
        self._just_taken.add(account)
        self._store.changed.notify()

    async def is_idle(self) -> bool:
        owned = [name for name, ownership in self._ownerships.items() if ownership.owned.value]
        is_signalled = owned and await self._store.read(
            partial(signals.accounts_signalled, among=owned)
        )
        return not (is_signalled or self._is_reading)

    async def run(self) -> None:
        while True:
            seen = self._store.changed.count
            try:
                await self._catch_up()
            except WrongFormat as error:
                return self._on_wrong_format(error)
            except StoreError as error:
                log.debug("%s", error)
                await self._clock.sleep(1)
            else:
                await self._store.changed.wait(seen)

    async def _catch_up(self) -> None:
        owned = {name: o.owned.value for name, o in self._ownerships.items() if o.owned.value}
        signalled = [name for name, account in owned.items() if account.must_read_signals]
        if owned:
            signalled += await self._store.read(partial(self._signalled_among, list(owned)))
        self._is_reading = bool(signalled)
        try:
            # The accounts are read together, so that they share a commit and one's failure delays
            # no other.
            names = list(dict.fromkeys(signalled))
            failures = await asyncio.gather(*map(self._read_signals, names))
            changed = self._just_taken.union(names)
            await self._waiters.look_up(
                self._store, lambda name: name in changed or name not in owned
            )
            self._just_taken -= changed
        finally:
            self._is_reading = False
        if failure := next(filter(None, failures), None):
            raise failure

    def _signalled_among(self, accounts: list[str], tx: Transaction) -> list[str]:
        schema.versions_missing(tx, self._store.database.name)
        return signals.accounts_signalled(tx, accounts)

    async def _read_signals(self, name: str) -> StoreError | None:
        ownership = self._ownerships.get(name)
        if ownership is None or ownership.owned.value is None:
            return None
        try:
            if await ownership.owned.value.read_signals():
                self._store.changed.notify()
        except LeaseLost:
            """The signals are left for the next owner."""
        except StoreError as error:
            return error
        ownership.hosted.wishes_changed.notify()
        return None
