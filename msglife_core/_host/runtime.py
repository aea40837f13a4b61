"""A running host: its store, its accounts, and the tasks that serve them all."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import anyio

from .._inbound.options import ServeOptions
from .._model.addresses import split_address
from .._model.errors import StoreError
from .._outbound.compose import Parsers
from .._outbound.destination import Destination
from .._outbound.waiters import Waiters
from .._plugins.account import Account
from .._plugins.announcer import Announcer
from .._plugins.guard import first_cause
from .._plugins.observers import SECONDS_TO_ANSWER, Observers
from .._plugins.settings import no_such_account
from .._runtime.clock import Clock
from .._runtime.tasks import Tasks
from .._runtime.wakeup import Wakeup, poll_until
from .._store.database import Database
from .._store.store import Store
from .following import Follower
from .hosted import HostedAccount
from .leftovers import warn_of_what_remains
from .owned import own
from .ownership import Ownership
from .tenants import ForeignTenants
from .tidying import Tidier
from .web import Web

if TYPE_CHECKING:
    from .serving import Serving


class Runtime:
    """It runs in a task of its own, so that cancelling its user still ends it in good order."""

    def __init__(
        self,
        database: Database,
        clock: Clock,
        observers: Observers,
        *,
        is_worker: bool,
        drain: float,
    ) -> None:
        self.store = store = Store(database, clock)
        self.ownerships: dict[str, Ownership] = {}
        self.tenants = ForeignTenants(store, clock, self.ownerships, self._add, self.remove)
        self.web = Web(self._find_own, store, clock)
        self._clock = clock
        self._observers = observers
        self._is_worker = is_worker
        self._drain = drain
        self._tasks = Tasks(on_crash=lambda: self._fail(RuntimeError("A task of the host failed.")))
        self.announcer = Announcer(observers, self._tasks)
        self._waiters = Waiters()
        self._parsers = Parsers()
        self._changed = Wakeup()
        self._follower = Follower(self.ownerships, store, self._waiters, clock, self._fail)
        self._serving: Serving | None = None
        self._has_started = self._is_closing = False
        self._failure: BaseException | None = None

    async def start(self, accounts: Iterable[Account]) -> None:
        self._main = asyncio.create_task(self._run(list(accounts)))
        try:
            await self._changed.until(lambda: self._has_started)
        except BaseException:
            await self.stop()
            raise
        if self._failure:
            await self.stop()

    async def stop(self) -> None:
        """Raises whatever kept the host from starting, or ended it early."""
        self._note_closing()
        try:
            with anyio.CancelScope(shield=True):
                await self.until_stopped()
        except BaseException:
            # Cancelled past the shield, as by a second Ctrl-C.
            self.halt()
            raise
        if self._failure:
            raise self._failure

    async def until_stopped(self) -> None:
        await asyncio.wait([self._main])

    def halt(self) -> None:
        """Stop as a kill would: no call is finished, and nothing more is recorded."""
        self.store.is_halted = True
        self._tasks.stop()
        self._note_closing()

    async def add(self, account: Account) -> None:
        self.tenants.forget(account.name)
        await self._add(account).until_claim_was_tried()

    async def remove(self, name: str) -> None:
        ownership = self.ownerships.pop(name)
        await ownership.stop(self._drain)
        await warn_of_what_remains([ownership], self.store, is_worker=self._is_worker)

    async def serve(self, options: ServeOptions) -> None:
        """Returns when the host closes, or every source has ended and been answered."""
        since = self._clock.now()
        # Imported late, since a process that only sends starts sooner without it.
        from .serving import Serving

        if self._serving:
            raise RuntimeError("This host is already serving.")
        serving = Serving(
            options,
            since,
            self.store,
            self._clock,
            self.announcer,
            self.route,
            self._hosted,
            self._changed.notify,
        )

        async def is_over() -> bool:
            with suppress(StoreError):
                return self._is_closing or (self._sources_have_ended() and await self.is_idle())
            return False

        async with Tasks(self._tasks) as tasks:
            serving.start(tasks)
            self._set_serving(serving)
            try:
                await self._changed.until(lambda: self._is_closing or self._sources_have_ended())
                await poll_until(is_over, math.inf)
            finally:
                self._set_serving(None)
                with anyio.CancelScope(shield=True):
                    for ownership in list(self.ownerships.values()):
                        await ownership.until_not_serving()
        if self._failure:
            raise self._failure

    async def is_idle(self) -> bool:
        """No turn runs or is about to, and nothing is due to be sent."""
        if self.store.is_halted:
            return True
        if not (self._is_at_rest() and await self._follower.is_idle()):
            return False
        for ownership in list(self.ownerships.values()):
            if (owned := ownership.owned.value) and await owned.expects_a_turn():
                return False
        return self._is_at_rest()

    async def _run(self, accounts: list[Account]) -> None:
        try:
            async with (
                self.store.database.running(self.store.changed.notify),
                self._tasks as tasks,
            ):
                tidier = Tidier(self.ownerships, self.store, self._clock)
                tasks.keep(self._follower.run())
                tasks.keep(tidier.run())
                await asyncio.wait([tasks.keep(self._host(accounts, tidier))])
        except Exception as error:
            self._failure = first_cause(error)
        finally:
            self._has_started = True
            self._note_closing()
            self._waiters.dismiss()
            self.store.is_closed = True
            self.store.changed.notify()

    async def _host(self, accounts: list[Account], tidier: Tidier) -> None:
        ownerships = [self._add(account) for account in accounts]
        await asyncio.gather(*(ownership.until_claim_was_tried() for ownership in ownerships))
        self._has_started = True
        self._changed.notify()
        await self._changed.until(lambda: self._is_closing)

        ownerships = list(self.ownerships.values())
        await asyncio.gather(*(ownership.stop(self._drain) for ownership in ownerships))
        await warn_of_what_remains(ownerships, self.store, is_worker=self._is_worker)
        await tidier.finish()
        await poll_until(lambda: self.announcer.is_idle, SECONDS_TO_ANSWER, every=0.005)

    def _add(self, account: Account) -> Ownership:
        """An account that replaces another waits for the other's calls in flight to finish."""
        name, store, observers = account.name, self.store, self._observers
        hosted = HostedAccount(
            account,
            store,
            self._clock,
            observers,
            self.announcer,
            self._waiters,
            self._parsers,
            self._tasks,
            is_worker=self._is_worker,
        )
        address = account.options.listen
        ownership = Ownership(
            hosted,
            store,
            partial(
                own,
                store=store,
                observers=observers,
                announcer=self.announcer,
                waiters=self._waiters,
            ),
            partial(self.web.keep_listening, name, address) if address else None,
            partial(self._follower.note_takeover, name),
            is_worker=self._is_worker,
        )
        former, self.ownerships[name] = self.ownerships.get(name), ownership
        if account.channel.receives:
            ownership.serve(self._serving)

        async def run() -> None:
            if former:
                await former.stop(0)
            await ownership.run(self._tasks)

        self._tasks.keep(run())
        return ownership

    def _find(self, name: str) -> HostedAccount | None:
        return self.ownerships[name].hosted if name in self.ownerships else None

    def _find_own(self, name: str) -> HostedAccount | None:
        """Without a tenant's credentials, a webhook for it cannot be verified."""
        return None if name in self.tenants else self._find(name)

    def _hosted(self, name: str) -> HostedAccount:
        if (hosted := self._find(name)) is None:
            raise no_such_account(name, self.ownerships)
        return hosted

    def route(self, address: str) -> Destination:
        name, conversation = split_address(address)
        hosted = self._hosted(name)
        conversation = hosted.account.channel.resolve_address(conversation)
        return Destination(hosted.submitter, hosted.composer, conversation)

    def _set_serving(self, serving: Serving | None) -> None:
        self._serving = serving
        for ownership in self._receivers():
            ownership.serve(serving)

    def _receivers(self) -> list[Ownership]:
        accounts = ((each, each.hosted.account) for each in self.ownerships.values())
        return [each for each, it in accounts if it.channel.receives and not it.missing_secret]

    def _sources_have_ended(self) -> bool:
        owned = [ownership.owned.value for ownership in self._receivers()]
        return bool(owned) and all(account and account.source_has_ended for account in owned)

    def _is_at_rest(self) -> bool:
        return self.announcer.is_idle and all(each.is_idle for each in self.ownerships.values())

    def _fail(self, error: Exception) -> None:
        self._failure = self._failure or error
        self.halt()

    def _note_closing(self) -> None:
        self._is_closing = True
        self._changed.notify()
