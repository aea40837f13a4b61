"""The public keys with which a platform signs its webhooks, and which it replaces at times."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Mapping
from typing import Generic, TypeVar

from .._model.failure import PlatformError
from .._plugins.context import Context
from ._refusals import not_posted

_Key = TypeVar("_Key")

_FRESH_FOR = 3600
# Anybody can send a token that names a new key, so that must not cause a request each time.
_LEAST_BETWEEN_FETCHES = 5


class SigningKeys(Generic[_Key]):
    """Keeps a platform's keys. They are fetched hourly, and when a webhook names another.

    Args:
        fetch: Returns the keys by their ids, or raises `PlatformError`.
        trusted_for: For how many seconds the keys serve while they cannot be fetched again.
    """

    def __init__(
        self, fetch: Callable[[Context], Awaitable[Mapping[str, _Key]]], *, trusted_for: float
    ) -> None:
        self._fetch = fetch
        self._trusted_for = trusted_for
        self._lock = asyncio.Lock()
        self._keys: Mapping[str, _Key] = {}
        self._fetched_at = self._tried_at = -math.inf
        self._trouble: str | None = None

    async def find(self, id: str, context: Context) -> _Key | None:
        """None if the platform has no such key.

        Raises:
            PlatformError: That cannot be told now. From `handle_webhook`, it is answered with 503.
        """
        clock = context.clock

        def is_known(within: float) -> bool:
            return id in self._keys and clock.monotonic() - self._fetched_at < within

        # A webhook whose key is still trusted does not wait for another's fetch.
        if not is_known(self._trusted_for if self._lock.locked() else _FRESH_FOR):
            async with self._lock:
                if clock.monotonic() - self._tried_at >= _LEAST_BETWEEN_FETCHES:
                    await self._refresh(context)
        if self._trouble and not is_known(self._trusted_for):
            raise not_posted(self._trouble)
        return self._keys.get(id)

    async def _refresh(self, context: Context) -> None:
        try:
            self._keys = await self._fetch(context)
            self._fetched_at, self._trouble = context.clock.monotonic(), None
        except PlatformError as error:
            self._trouble = error.failure.detail
        self._tried_at = context.clock.monotonic()
