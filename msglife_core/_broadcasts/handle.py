"""What `Host.broadcast` gives."""

from __future__ import annotations

import math
from collections.abc import AsyncIterator, Callable, Generator
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from typing import Any, Self

from attrs import evolve

from .._model.broadcast import BroadcastProgress, BroadcastState
from .._model.errors import InvalidMessage
from .._model.failure import Failure, FailureKind, Posted
from .._model.intent import State
from .._model.receipt import Result, Status
from .._outbound.options import check_key, check_timeout
from .._runtime.clock import Clock
from .._store import broadcasts, intents, signals
from .._store.broadcasts import Audience, Recipient, Record
from .._store.signals import Signal, Topic
from .._store.store import Store
from .._store.work import Transaction

_PAGE = 500
_CANCELLED = Failure(FailureKind.CANCELLED, Posted.NO, "it was cancelled")


class Broadcast:
    """A handle on a stored broadcast, from any process. It holds nothing but the `key`.

    Each method raises `InvalidMessage` if the store has no such broadcast, as does awaiting it.
    """

    def __init__(
        self,
        key: str,
        store: Store,
        clock: Clock,
        demand_for: Callable[[str], AbstractContextManager[object]],
    ) -> None:
        self.key = check_key(key)
        self._store = store
        self._clock = clock
        self._demand_for = demand_for

    def __repr__(self) -> str:
        return f"Broadcast({self.key!r})"

    def __await__(self) -> Generator[Any, None, Self]:
        yield from self._store.read(self._record).__await__()
        return self

    async def progress(self) -> BroadcastProgress:
        return await self._store.read(lambda tx: broadcasts.progress(tx, self._record(tx)))

    async def pause(self) -> BroadcastProgress:
        """Stop until `resume`, also across restarts. Messages that have begun are finished."""
        return await self._set(BroadcastState.PAUSED)

    async def resume(self) -> BroadcastProgress:
        return await self._set(BroadcastState.RUNNING)

    async def cancel(self) -> BroadcastProgress:
        """Stop for good. Messages that have begun to go are finished, and no other is touched."""
        return await self._set(BroadcastState.CANCELLED)

    async def wait(self, timeout: float = math.inf) -> BroadcastProgress:
        """Until nobody is queued, or for `timeout` seconds.

        An account that no process owns is delivered from here meanwhile, as it is for a `send`.
        """
        store, clock = self._store, self._clock
        until = clock.monotonic() + check_timeout(timeout)
        with ExitStack() as stack:
            for audience in await store.read(self._audiences):
                stack.enter_context(self._demand_for(audience.account))
            while (seconds := until - clock.monotonic()) > 0 and not store.is_closed:
                seen = store.changed.count
                if await store.read(lambda tx: broadcasts.is_over(tx, self._record(tx))):
                    break
                await store.changed.wait_at_most(clock, seconds, seen)
        return await self.progress()

    async def undelivered(self) -> AsyncIterator[Result]:
        """Those who have failed, are held or were cancelled. Each result has a `failure`."""
        record = await self._store.read(self._record)
        for audience in await self._store.read(self._audiences):
            for state in (State.FAILED, State.HELD, State.ABANDONED, State.CANCELLED):
                async for result in self._results(audience, state):
                    yield result if result.failure else evolve(result, failure=_CANCELLED)
            if record.state == BroadcastState.CANCELLED:
                async for recipient in self._waiting(audience):
                    to = f"{audience.account}:{recipient.conversation}"
                    yield Result(Status.SUPPRESSED, to, failure=_CANCELLED, broadcast=self.key)

    async def _results(self, audience: Audience, state: State) -> AsyncIterator[Result]:
        read, after = (
            partial(intents.of_audience, audience=audience.id, state=state, limit=_PAGE),
            0,
        )
        while page := await self._store.read(partial(read, after=after)):
            for intent in page:
                yield evolve(intent.result(), broadcast=self.key)
            after = page[-1].id or 0

    async def _waiting(self, audience: Audience) -> AsyncIterator[Recipient]:
        read, after = partial(broadcasts.waiting, audience=audience.id, limit=_PAGE), None
        while page := await self._store.read(partial(read, after=after)):
            for recipient in page:
                yield recipient
            after = page[-1]

    async def _set(self, state: BroadcastState) -> BroadcastProgress:
        await self._store.write_for_owner(partial(self._store_state, state, self._clock.now()))
        return await self.progress()

    def _store_state(self, state: BroadcastState, now: float, tx: Transaction) -> None:
        record = broadcasts.lock(tx, self._record(tx).id, now)
        if record.state == BroadcastState.CANCELLED and state is not BroadcastState.CANCELLED:
            raise InvalidMessage(f"The broadcast {self.key!r} was cancelled, which is final.")
        broadcasts.set_state(tx, record.id, state)
        audiences = broadcasts.audiences_of(tx, record.id)
        if state is not BroadcastState.RUNNING:
            for audience in audiences:
                broadcasts.take_back(tx, audience)
        signals.leave(tx, (Signal(audience.account, Topic.BROADCAST) for audience in audiences))

    def _audiences(self, tx: Transaction) -> list[Audience]:
        return broadcasts.audiences_of(tx, self._record(tx).id)

    def _record(self, tx: Transaction) -> Record:
        if record := broadcasts.named(tx, self.key):
            return record
        raise InvalidMessage(f"The store has no broadcast with the key {self.key!r}.")


async def all_broadcasts(store: Store) -> AsyncIterator[BroadcastProgress]:
    """The newest first."""
    before = 2**63 - 1
    while page := await store.read(partial(broadcasts.newest, before=before, limit=_PAGE)):
        for record in page:
            yield await store.read(partial(broadcasts.progress, broadcast=record))
        before = page[-1].id
