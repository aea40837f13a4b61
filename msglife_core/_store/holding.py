"""The store as a holder of an account's turns writes to it."""

from collections.abc import Awaitable
from contextlib import suppress
from typing import TypeVar

from .._runtime.clock import Clock
from .._runtime.slot import Slot
from . import claims, signals, turns
from .claims import Move
from .lease import Lease, LeaseLost
from .leased import LeasedStore
from .owned import OwnedStore
from .store import Store
from .threads import Thread
from .turns import TurnState
from .work import Together, Work

T = TypeVar("T")


class HolderStore(LeasedStore):
    """Its lease is the process's own, and so lasts wherever the account goes."""

    def __init__(
        self,
        store: Store,
        account: str,
        holder: str,
        lease: Lease,
        owned: Slot[OwnedStore],
        clock: Clock,
    ) -> None:
        super().__init__(store, account, lease, clock)
        self.holder = holder
        self._owned = owned

    @property
    def is_owner(self) -> bool:
        return self._owned.value is not None

    def move(self, move: Move) -> Awaitable[bool]:
        waits = move.state in (TurnState.WAITING, TurnState.SUSPENDED)
        return self.change_turn(claims.move(move), move.claim.thread, waits=waits)

    async def change_turn(self, work: Work[T], thread: Thread, *, waits: bool = False) -> T:
        """As the owner, or else with a signal to it."""
        if owned := self._owned.value:
            with suppress(LeaseLost):
                return await owned.write(work)
        signal = signals.add(turns.signals_for(thread, waits=waits))
        return await self._store.write_for_owner(Together(signal, work), self.lease)
