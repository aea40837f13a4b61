"""Telling the platform that events were received, at the moment that the ack policy names."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable
from functools import partial

import anyio

from .._model.log import log
from .._plugins.account import Account
from .._plugins.guard import HookFailed
from .._runtime.clock import Clock


class Acknowledgement:
    """The `ReceiveContext` of one batch."""

    def __init__(
        self,
        identities: Iterable[str],
        on_ack: Callable[[], Awaitable[object]] | None,
        on_nack: Callable[[BaseException], Awaitable[object]] | None,
    ) -> None:
        self.outstanding = set(identities)
        self.is_journalled = False
        self._on_ack = on_ack
        self._on_nack = on_nack
        self._is_acked: bool | None = None
        self._one_at_a_time = anyio.Lock(fast_acquire=True)
        self._decided = anyio.Event()

    async def ack(self) -> None:
        async with self._one_at_a_time:
            if self._is_acked is None:
                if self._on_ack:
                    await self._on_ack()
                self._is_acked = True
                self._decided.set()

    async def nack(self, error: BaseException) -> None:
        async with self._one_at_a_time:
            if self._is_acked is None:
                self._is_acked = False
                self._decided.set()
                if self._on_nack:
                    await self._on_nack(error)

    async def wait(self) -> bool:
        await self._decided.wait()
        return bool(self._is_acked)


class AckBook:
    """The batches that wait for their events to get further than the journal."""

    def __init__(self, account: Account, clock: Clock) -> None:
        self.policy = account.ack_policy
        self._account = account
        self._clock = clock
        self._waiting: defaultdict[str, list[Acknowledgement]] = defaultdict(list)

    def add(self, batch: Acknowledgement) -> None:
        for identity in batch.outstanding:
            self._waiting[identity].append(batch)

    def remove(self, batch: Acknowledgement) -> None:
        for identity in batch.outstanding & self._waiting.keys():
            self._waiting[identity].remove(batch)
            if not self._waiting[identity]:
                del self._waiting[identity]

    @property
    def journalled(self) -> list[str]:
        waiting = self._waiting.items()
        return [identity for identity, batches in waiting if all(b.is_journalled for b in batches)]

    def awaits(self, identities: Iterable[str]) -> bool:
        return not self._waiting.keys().isdisjoint(identities)

    async def ack(self, identities: Iterable[str]) -> None:
        for identity in identities:
            for batch in self._waiting.pop(identity, ()):
                batch.outstanding.discard(identity)
                if not batch.outstanding:
                    await self.tell_platform(batch.ack)

    async def nack(self, identities: Iterable[str], error: BaseException) -> bool:
        """Return whether any of these events was still to be acknowledged."""
        batches = [batch for identity in identities for batch in self._waiting.pop(identity, ())]
        for batch in batches:
            await self.tell_platform(partial(batch.nack, error))
        return bool(batches)

    async def nack_all(self, error: BaseException) -> None:
        await self.nack(list(self._waiting), error)

    def forget(self, identities: Iterable[str]) -> None:
        """Leave these events for the channel to acknowledge, through their `ReceiveContext`."""
        for identity in identities:
            self._waiting.pop(identity, None)

    async def tell_platform(self, tell: Callable[[], Awaitable[None]]) -> None:
        channel = self._account.channel
        try:
            await channel.guard.run(self._clock, channel.profile.call_timeout, tell)
        except HookFailed as failed:
            # The platform will deliver the event again, and the journal will drop the repeat.
            log.warning("Account %s could not acknowledge an event: %s", self._account.name, failed)
