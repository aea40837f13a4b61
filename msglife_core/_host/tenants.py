"""The tenants of other processes that this host sends to."""

from collections.abc import Awaitable, Callable, Container
from typing import NamedTuple

from .._model.errors import StoreError
from .._plugins import tenants
from .._plugins.account import Account
from .._runtime.clock import Clock
from .._store.store import Store

_SECONDS_BETWEEN_LOOKS = 5


class _Seen(NamedTuple):
    """What the store last said of a tenant."""

    settings: str
    at: float


class ForeignTenants:
    """Takes each in on first use, and looks again on a later use, for it may have changed.

    Args:
        hosted: The names of all of the host's accounts, these included.
    """

    def __init__(
        self,
        store: Store,
        clock: Clock,
        hosted: Container[str],
        add: Callable[[Account], object],
        remove: Callable[[str], Awaitable[None]],
    ) -> None:
        self._store = store
        self._clock = clock
        self._hosted = hosted
        self._add = add
        self._remove = remove
        self._seen: dict[str, _Seen] = {}

    def __contains__(self, name: object) -> bool:
        return name in self._seen

    def needs_a_look(self, name: str) -> bool:
        if seen := self._seen.get(name):
            return self._clock.monotonic() - seen.at >= _SECONDS_BETWEEN_LOOKS
        return name not in self._hosted

    def forget(self, name: str) -> None:
        """Treat the account as this host's own from now on."""
        self._seen.pop(name, None)

    async def look_for(self, name: str) -> None:
        try:
            settings = await tenants.settings_of(self._store, name)
        except StoreError:
            if name in self._seen:
                # Whether the send can do without the store is for its `durability` to say.
                return
            raise
        seen = self._seen.get(name)
        if name in self._hosted and not seen:
            return
        if settings is not None:
            if not seen or settings != seen.settings:
                self._add(tenants.load(name, settings))
            self._seen[name] = _Seen(settings, self._clock.monotonic())
        elif self._seen.pop(name, None):
            await self._remove(name)
