"""The lease under which this process holds turns, for all of its accounts."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from .._model.errors import StoreError
from .._outbound.new_intents import new_token
from .._store import holders
from .._store.lease import Lease, LeaseLost
from .._store.store import Store
from .peers import Peers


class Holder:
    """This process, as the turns that it claims name it, for the length of one lease."""

    def __init__(self, name: str, lease: Lease, store: Store) -> None:
        self.name = name
        self.lease = lease
        self.users = 0
        self.must_end = asyncio.Event()
        self._store = store

    async def join(self, account: str) -> None:
        try:
            await self._store.write_for_owner(holders.join((self.name, account)), self.lease)
        except LeaseLost:
            self.must_end.set()
            raise

    async def leave(self, account: str, now: float, *, was_cut: bool) -> None:
        leave = partial(holders.leave, name=self.name, account=account, now=now, was_cut=was_cut)
        try:
            await self._store.write_for_owner(leave)
        except StoreError:
            # Only the end of the lease can now free the turns that it holds.
            self.must_end.set()
            raise

    async def follow_lease(self) -> None:
        await self.lease.recalled()
        self.must_end.set()


class Presence:
    """The first account to need a holder makes it, and the last one releases its lease."""

    def __init__(self, store: Store, peers: Peers) -> None:
        self._store = store
        self._peers = peers
        self._holder: Holder | None = None
        self._one_at_a_time = asyncio.Lock()

    @asynccontextmanager
    async def held(self) -> AsyncIterator[Holder]:
        """Raises `StoreError` if there can be no lease now."""
        async with self._one_at_a_time:
            if self._holder is None or self._holder.must_end.is_set():
                self._peers.own_name = name = f"holder-{new_token()}"
                # Counting frees the turns that a crashed process held, so they run before newer
                # ones.
                await self._peers.count()
                self._holder = Holder(name, await self._store.database.attend(name), self._store)
            holder = self._holder
            holder.users += 1
        try:
            yield holder
        finally:
            holder.users -= 1
            if not holder.users:
                holder.must_end.set()
                await holder.lease.release()
