"""Accepting an intent, in any process, and waiting for its result."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from attrs import evolve

from .._model.errors import InvalidMessage, StoreError
from .._model.intent import UNSETTLED, Intent, Role, State
from .._model.log import log
from .._model.options import Durability
from .._model.receipt import Result, Status
from .._plugins.account import Account
from .._plugins.context import Context
from .._rules.backoff import backoff
from .._store import intents, signals
from .._store.database import LeaseLost, Transaction, Work
from .._store.intents import Inserted, KeyInUse
from .._store.signals import Signal
from .dispatch import Dispatcher
from .owner import Services
from .timers import Timers
from .waiters import Waiter

Alongside = Callable[[Transaction], bool]
"""Work for the commit that stores an intent. False means that it is done, and so is the intent."""

# About half a minute. The transaction that holds the key could be the caller's own.
_TRIES_FOR_A_HELD_KEY = 24


class Keeper(Protocol):
    """Whoever decides if this process owns the account."""

    async def vet(self, *, will_wait: bool) -> None:
        """Raise `ConfigError` if a message stored now could never be delivered as meant."""

    def count_waiting_sends(self, change: int) -> None: ...


class Outlet:
    """One account's way out, whether or not this process owns it."""

    def __init__(
        self, account: Account, context: Context, services: Services, keeper: Keeper
    ) -> None:
        self.account = account
        self.context = context
        self.services = services
        self.keeper = keeper
        self.dispatcher: Dispatcher | None = None
        self.timers: Timers | None = None
        self.was_used = False

    async def submit(
        self,
        intent: Intent,
        durability: Durability = Durability.REQUIRED,
        *,
        wait: float | None = None,
        alongside: Alongside | None = None,
        connection: object = None,
    ) -> Result:
        """Store the intent, and then wait up to `wait` seconds for it to settle."""
        self.was_used = True
        # Listening begins first, so that the news cannot be missed.
        waiter = self.services.waiters.add(intent)
        try:
            earlier = await self._store(intent, durability, alongside, connection)
            if earlier:
                return await self.repeat_of(earlier, intent.conversation, intent.digest, wait)
            if not wait or intent.progress.state is State.SCHEDULED:
                return waiter.result or intent.result()
            return await self._wait(waiter, wait)
        finally:
            self.services.waiters.remove(waiter)

    async def repeat_of(
        self, earlier: Intent, conversation: str, digest: str | None, wait: float | None
    ) -> Result:
        """The answer to a send whose key was used before."""
        if earlier.conversation != conversation:
            raise InvalidMessage(
                f"The key {earlier.key!r} was already used for {earlier.result().to}; "
                "a key names one message, so include the address in it."
            )
        if digest and earlier.digest and digest != earlier.digest:
            log.warning(
                "The key %r was used before, for other content; nothing is sent.", earlier.key
            )
        return evolve(await self.result_of(earlier, wait), duplicate=True)

    async def result(self, id: int, wait: float | None) -> Result | None:
        stored = await self.services.database.read(lambda tx: intents.by_id(tx, id))
        return await self.result_of(stored, wait) if stored else None

    async def result_of(self, stored: Intent, wait: float | None) -> Result:
        if not wait or stored.progress.state not in UNSETTLED:
            return stored.result()
        waiter = self.services.waiters.add(stored)
        try:
            # It may have settled before anybody listened.
            result = await self._read_result(stored)
            return await self._wait(waiter, wait) if result.status is Status.QUEUED else result
        finally:
            self.services.waiters.remove(waiter)

    async def _store(
        self,
        intent: Intent,
        durability: Durability,
        alongside: Alongside | None,
        connection: object,
    ) -> Intent | None:
        """Return the earlier intent, if its key was used before."""

        def insert(tx: Transaction, begun: Intent | None) -> Inserted:
            if alongside and not alongside(tx):
                return Inserted(0)
            return intents.insert(tx, intent, begun)

        def insert_for_owner(tx: Transaction) -> Inserted:
            signals.leave(tx, intent.account, Signal.OUTBOX, intent.conversation)
            return insert(tx, None)

        database, inserted = self.services.database, None
        if connection is not None:
            inserted = await database.write_within(connection, insert_for_owner)
        elif self.dispatcher and durability is Durability.DISABLED and not alongside:
            self.dispatcher.accept_unstored(intent)
            return None
        elif self.dispatcher:
            try:
                commit = self.dispatcher.accept(intent, insert)
                if self.timers and intent.progress.state is State.SCHEDULED:
                    self.timers.bell.ring()
                inserted = await commit
            except (LeaseLost, KeyInUse):
                pass
            except StoreError as error:
                if not self._send_unstored(intent, durability, error):
                    raise
                return None
        if inserted is None and (alongside or intent.role is Role.DRAFT):
            raise LeaseLost("The account's turns and previews are its next owner's.")
        # Only an owner may call the platform, so any other process must store, whatever it asked.
        inserted = inserted or await self._write_when_key_is_free(insert_for_owner)
        intent.id = inserted.id or None
        return inserted.earlier

    async def _write_when_key_is_free(self, insert: Work[Inserted]) -> Inserted:
        """The waiting is done here, because in the shared writer it would hold up every send."""
        database, clock = self.services.database, self.services.clock
        for failures in range(1, _TRIES_FOR_A_HELD_KEY):
            with suppress(KeyInUse):
                return await database.write(insert)
            await clock.sleep(backoff(failures, clock.jitter(), first=0.1, longest=2))
        return await database.write(insert)

    def _send_unstored(self, intent: Intent, durability: Durability, error: StoreError) -> bool:
        if durability is not Durability.BEST_EFFORT or error.maybe_stored or not self.dispatcher:
            return False
        if intent.progress.state is State.SCHEDULED:
            return False
        log.warning("%s A message is sent without being stored.", error)
        self.dispatcher.accept_unstored(intent)
        return True

    async def _wait(self, waiter: Waiter, seconds: float) -> Result:
        if not waiter.done.rings:
            self.keeper.count_waiting_sends(+1)
            self.services.alarms.set(seconds, waiter.done.ring)
            try:
                await waiter.done.wait()
            finally:
                self.services.alarms.clear(waiter.done.ring)
                self.keeper.count_waiting_sends(-1)
        return waiter.result or await self._read_result(waiter.intent)

    async def _read_result(self, intent: Intent) -> Result:
        stored = None
        if intent.id:
            with suppress(StoreError):
                stored = await self.services.database.read(lambda tx: intents.by_id(tx, intent.id))
        return (stored or intent).result()
