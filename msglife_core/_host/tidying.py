"""The housekeeping of a host that delivers: expired state, spent files and retention."""

from collections.abc import Mapping
from contextlib import suppress

import anyio

from .._model.errors import StoreError
from .._runtime.clock import Clock
from .._store import retention
from .._store.store import Store
from .ownership import Ownership

_SECONDS_BETWEEN_TIDYING = 60
_SECONDS_BETWEEN_RETENTION = 3600
_LONGEST_RETENTION_ON_CLOSING = 1


class Tidier:
    """A process that only stores messages leaves this to the one that delivers them."""

    def __init__(self, ownerships: Mapping[str, Ownership], store: Store, clock: Clock) -> None:
        self._ownerships = ownerships
        self._store = store
        self._clock = clock
        self._retention_due_at: float | None = None

    async def run(self) -> None:
        while True:
            await self._clock.sleep(_SECONDS_BETWEEN_TIDYING)
            for ownership in self._ownerships.values():
                if ownership.owned.value:
                    ownership.owned.value.tidy()
            await self._apply_retention()

    async def finish(self) -> None:
        """A store may be used only by scripts, none of which lives until the first tidying."""
        if self._retention_due_at is None:
            with anyio.move_on_after(_LONGEST_RETENTION_ON_CLOSING):
                await self._apply_retention()

    async def _apply_retention(self) -> None:
        store, clock = self._store, self._clock
        if not any(ownership.has_owned for ownership in self._ownerships.values()):
            return
        accounts = (ownership.hosted.account for ownership in self._ownerships.values())
        final_for = [account.name for account in accounts if not account.channel.profile.fails_late]
        with suppress(StoreError):
            await retention.remove_spent_blobs(store, clock.now(), final_for)
            if self._retention_due_at is None or self._retention_due_at <= clock.monotonic():
                self._retention_due_at = clock.monotonic() + _SECONDS_BETWEEN_RETENTION
                await retention.remove_old(store, clock.now())
