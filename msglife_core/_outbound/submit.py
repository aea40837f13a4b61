"""Accepting an intent, in any process, and waiting for its result."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from typing import TypeVar

from attrs import evolve

from .._model.errors import StoreError
from .._model.intent import UNSETTLED, Intent, State
from .._model.log import log
from .._model.options import Durability
from .._model.receipt import Result
from .._plugins.account import Account
from .._rules import outcomes
from .._rules.backoff import backoff
from .._runtime.clock import Clock
from .._runtime.slot import Slot
from .._runtime.tasks import Tasks
from .._store import claims, fallbacks, intents, outbox, signals, turns
from .._store.claims import Move
from .._store.database import InUse
from .._store.lease import Lease, LeaseLost
from .._store.outbox import Inserted, NewIntent, Update
from .._store.store import Store
from .._store.work import Together, Work
from .changes import require_same_chat
from .demand import Demand
from .file_in_memory import why_not_stored
from .owned import OwnedOutbox
from .previewing import PreviewOutbox
from .relay import Relay
from .waiters import Waiter, Waiters

T = TypeVar("T")

# About half a minute. The transaction that holds the row could be the caller's own.
_TRIES_FOR_A_HELD_ROW = 24
_LONGEST_WAIT_FOR_CALLS = 0.05
_SECONDS_AFTER_FAILED_READ = 0.5


class Submitter:
    """One account's way out, whether or not this process owns it."""

    def __init__(
        self,
        account: Account,
        store: Store,
        waiters: Waiters,
        demand: Demand,
        clock: Clock,
        tasks: Tasks,
        owned: Slot[OwnedOutbox],
        relay: Relay,
        lease: Lease | None = None,
    ) -> None:
        self.account = account
        self.clock = clock
        self.demand = demand
        self.owned = owned
        self.previews = PreviewOutbox(account, self.submit, owned, relay, store, clock, tasks)
        self.under = partial(Submitter, account, store, waiters, demand, clock, tasks, owned, relay)
        """Given a holder's lease, makes one that stores nothing once the holder has lost that."""
        self.was_used = False
        self._store = store
        self._waiters = waiters
        self._lease = lease

    async def submit(
        self,
        intent: Intent,
        durability: Durability = Durability.REQUIRED,
        *,
        wait: float | None = None,
        ends_turn: Move | None = None,
        connection: object = None,
    ) -> Result:
        """Store the intent, and then wait up to `wait` seconds for it to settle.

        With `ends_turn`, one commit stores both, and the intent only if the turn was still open.
        """
        self.was_used = True
        # Listening begins first, so that the news cannot be missed.
        waiter = self._waiters.add(intent) if wait else None
        try:
            inserted = await self._insert(intent, durability, ends_turn, connection)
            if inserted.earlier:
                return await self.repeat_of(inserted.earlier, intent, wait)
            intent.id = inserted.id
            if waiter and wait and intent.progress.state is not State.SCHEDULED:
                return await self._wait(waiter, wait)
            return intent.result()
        finally:
            if waiter:
                self._waiters.remove(waiter)

    async def write(self, work: Work[T], connection: object = None) -> T:
        """In the caller's transaction, or else in one of ours, as any process may."""
        if connection is not None:
            return await self._store.database.write_within(connection, work)
        # The waiting is done here, because in the shared writer it would hold up every send.
        for failures in range(1, _TRIES_FOR_A_HELD_ROW):
            with suppress(InUse):
                return await self._store.write_for_owner(work, self._lease)
            await self.clock.sleep(backoff(failures, self.clock.jitter(), first=0.1, longest=2))
        return await self._store.write_for_owner(work, self._lease)

    async def let_calls_finish(self, conversation: str) -> None:
        """Wait a moment for what the conversation is sending, which a new intent must follow.

        In a free conversation, one commit both stores an intent and begins it. Behind another
        intent that takes three, so a queue would never empty while its chat kept adding to it.
        """
        if (owned := self.owned.value) and (stopped := owned.when_stopped(conversation)):
            await stopped.wait_at_most(self.clock, _LONGEST_WAIT_FOR_CALLS)

    async def successor_of(self, result: Result) -> Intent | None:
        """The intent that has taken an undelivered message to its next address."""
        return await self._store.read(
            lambda tx: intents.by_id(tx, fallbacks.successor(tx, result.id))
        )

    async def find(self, key: str) -> Intent | None:
        return await self._store.read(lambda tx: intents.by_key(tx, self.account.name, key))

    async def repeat_of(self, earlier: Intent, repeat: Intent, wait: float | None) -> Result:
        """The answer to a send whose key was used before."""
        require_same_chat(earlier, repeat.conversation)
        if repeat.turn is None and (how := _difference(earlier, repeat)):
            log.warning("The key %r was used before, %s; nothing is sent.", earlier.key, how)
        return evolve(await self.result_of(earlier, wait), duplicate=True)

    async def withdraw(self, stored: Intent) -> bool:
        """Cancel an intent of which nothing can have been posted. Whether that was in time."""
        progress, now = stored.progress, self.clock.now()
        if progress.state is not State.PENDING or progress.is_in_doubt:
            return False
        update = Update(stored, stored.revision, outcomes.cancel(progress, now, "not needed"), now)
        signal = partial(signals.leave, signals=[outbox.signal_for(stored)])
        return await self._store.write(Together(signal, outbox.update(update)), self._lease)

    async def result(self, id: int, wait: float | None) -> Result | None:
        stored = await self._store.read(lambda tx: intents.by_id(tx, id))
        return await self.result_of(stored, wait) if stored else None

    async def result_of(self, stored: Intent, wait: float | None) -> Result:
        if not wait or stored.progress.state not in UNSETTLED:
            return stored.result()
        waiter, until = self._waiters.add(stored), self.clock.monotonic() + wait
        try:
            # It may have settled before anybody listened, which only a read can tell.
            stored = await self._keep_trying_to_read(waiter, until)
            if stored.progress.state not in UNSETTLED:
                return stored.result()
            return await self._wait(waiter, max(until - self.clock.monotonic(), 0))
        finally:
            self._waiters.remove(waiter)

    async def _insert(
        self, intent: Intent, durability: Durability, ends_turn: Move | None, connection: object
    ) -> Inserted:
        # The process may own the account again, though it has lost the turn that sends this.
        owned = None if self._lease and not self._lease.is_valid() else self.owned.value
        if durability is not Durability.REQUIRED and (cause := why_not_stored(intent.parts)):
            if owned is None or ends_turn or connection is not None:
                raise cause
            return _go_unstored(intent, owned, cause)
        if connection is not None:
            return await self.write(
                outbox.insert(NewIntent(intent, signals_owner=True)), connection
            )
        if ends_turn:
            return await self._insert_reply(intent, ends_turn)
        if owned and durability is Durability.DISABLED:
            owned.accept_unstored(intent)
            return Inserted()
        if owned:
            try:
                return await owned.accept(NewIntent(intent))
            except (LeaseLost, InUse):
                pass
            except StoreError as error:
                may_go = durability is Durability.BEST_EFFORT and not error.maybe_stored
                if not may_go or owned is not self.owned.value:
                    raise
                return _go_unstored(intent, owned, error)
        # Only an owner may call the platform, so any other process must store, whatever it asked.
        return await self.write(outbox.insert(NewIntent(intent, signals_owner=True)))

    async def _insert_reply(self, intent: Intent, end: Move) -> Inserted:
        reply = NewIntent(intent, ends_turn=end)
        if owned := self.owned.value:
            try:
                return await owned.accept(reply, claims.move(end))
            except LeaseLost:
                pass
        ending = Together(signals.add(turns.signals_for(end.claim.thread)), claims.move(end))
        reply = evolve(reply, begun=None, signals_owner=True)
        return await self.write(Together(ending, outbox.insert(reply)))

    async def _wait(self, waiter: Waiter, seconds: float) -> Result:
        timer = self.clock.call_later(seconds, waiter.wake)
        try:
            with self.demand, self.clock.activity.waiting():
                await waiter.done
        finally:
            timer.cancel()
        if waiter.result:
            return waiter.result
        with suppress(StoreError):
            return (await self._read_again(waiter.intent)).result()
        return waiter.intent.result()

    async def _keep_trying_to_read(self, waiter: Waiter, until: float) -> Intent:
        while not waiter.done.done() and self.clock.monotonic() < until:
            with suppress(StoreError):
                return await self._read_again(waiter.intent)
            await self.clock.sleep(min(until - self.clock.monotonic(), _SECONDS_AFTER_FAILED_READ))
        return waiter.intent

    async def _read_again(self, intent: Intent) -> Intent:
        if intent.id is None:
            return intent
        return await self._store.read(lambda tx: intents.by_id(tx, intent.id)) or intent


def _go_unstored(intent: Intent, owned: OwnedOutbox, cause: StoreError) -> Inserted:
    """Send from memory what the store failed to take, unless it is for later."""
    if intent.progress.state is not State.PENDING:
        raise cause
    log.warning("%s A message is sent without being stored.", cause)
    owned.accept_unstored(intent)
    return Inserted()


def _difference(earlier: Intent, repeat: Intent) -> str | None:
    """Why the caller may expect more of a repeat than the earlier message gives."""
    if earlier.progress.state is State.CANCELLED:
        return "for a message that was cancelled"
    if repeat.digest and earlier.digest and repeat.digest != earlier.digest:
        return "for other content"
    is_for_later = State.SCHEDULED in (earlier.progress.state, repeat.progress.state)
    if is_for_later and abs((earlier.send_at or 0) - (repeat.send_at or 0)) >= 1:
        return "with another send_at"
    return None
