"""What `Host.broadcast` gives."""

from __future__ import annotations

import math
import re
from collections.abc import AsyncIterator, Callable, Generator
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from typing import Any, Self

from attrs import evolve

from .._model.broadcast import BroadcastProgress, BroadcastState
from .._model.errors import InvalidMessage, bad_cursor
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
# None stands for those who had no intent yet when the broadcast was cancelled.
_UNDELIVERED = (State.FAILED, State.HELD, State.ABANDONED, State.CANCELLED, None)
# An audience, an index into those states, and an intent's id or a recipient's place and chat.
_CURSOR = re.compile(r"([0-9]{1,18})\.([0-4])\.(-?[0-9]{1,18})\.([^\x00]*)")

_Placed = AsyncIterator[tuple[Result, str]]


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
        """How many have it, wait for it, or did not get it."""
        return await self._store.read(lambda tx: broadcasts.progress(tx, self._record(tx)))

    async def pause(self) -> BroadcastProgress:
        """Stop until `resume`, also across restarts. Messages that have begun are finished."""
        return await self._set(BroadcastState.PAUSED)

    async def resume(self) -> BroadcastProgress:
        """Go on after `pause`."""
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
        async for result, _ in self.undelivered_after(None):
            yield result

    async def undelivered_after(self, cursor: str | None) -> AsyncIterator[tuple[Result, str]]:
        """As `undelivered`, a page at a time: each comes with the cursor of those after it."""
        if not (place := _CURSOR.fullmatch(cursor or "0.0.0.")):
            raise bad_cursor()
        start, number = (int(place[1]), int(place[2])), int(place[3])
        record = await self._store.read(self._record)
        for audience in await self._store.read(self._audiences):
            for stage, state in enumerate(_UNDELIVERED):
                if (here := (audience.id, stage)) < start:
                    continue
                if state:
                    found = self._results(audience, state, number if here == start else 0)
                elif record.state == BroadcastState.CANCELLED:
                    last = Recipient(place[4], number, None) if here == start else None
                    found = self._waiting(audience, last)
                else:
                    continue
                async for result, tail in found:
                    yield result, f"{audience.id}.{stage}.{tail}"

    async def _results(self, audience: Audience, state: State, after: int) -> _Placed:
        read = partial(intents.of_audience, audience=audience.id, state=state, limit=_PAGE)
        while page := await self._store.read(partial(read, after=after)):
            for intent in page:
                result = intent.result()
                failure = result.failure or _CANCELLED
                yield evolve(result, failure=failure, broadcast=self.key), f"{intent.id}."
            after = page[-1].id or 0

    async def _waiting(self, audience: Audience, after: Recipient | None) -> _Placed:
        read = partial(broadcasts.waiting, audience=audience.id, limit=_PAGE)
        while page := await self._store.read(partial(read, after=after)):
            for conversation, place, _ in page:
                to = f"{audience.account}:{conversation}"
                result = Result(Status.SUPPRESSED, to, failure=_CANCELLED, broadcast=self.key)
                yield result, f"{place}.{conversation}"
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


async def all_broadcasts(store: Store, last_key: str | None) -> AsyncIterator[BroadcastProgress]:
    """The newest first."""
    before = 2**63 - 1
    if last_key is not None:
        if not (last := await store.read(partial(broadcasts.named, key=check_key(last_key)))):
            raise InvalidMessage(f"The store has no broadcast with the key {last_key!r}.")
        before = last.id
    while page := await store.read(partial(broadcasts.newest, before=before, limit=_PAGE)):
        for record in page:
            yield await store.read(partial(broadcasts.progress, broadcast=record))
        before = page[-1].id
