"""Deciding when this process owns an account."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress

import anyio

from .._inbound.intake import Intake
from .._inbound.service import Service
from .._model.errors import ConfigError, StoreError
from .._model.log import log
from .._model.profile import AccountState
from .._outbound.bell import Bell
from .._outbound.dispatch import Dispatcher
from .._outbound.owner import Owner, Services
from .._outbound.submit import Outlet
from .._plugins.account import Account
from .._store import accounts
from .._store.database import Interest, Lease, LeaseLost
from .._store.memory import Memory
from .._store.owned import OwnedStore
from .connection import Connection
from .context import ChannelContext
from .handover import HandoverRequest
from .health import Health
from .takeover import Inheritance, take_over
from .tenure import Listen, Tenure, keep_listening

_SECONDS_BETWEEN_CLAIMS = 0.1
# So that a script's next send finds the channel still open.
_LINGER = 0.5
# So that the host that asked for the account gets it.
_STAND_BACK = 2
_LONGEST_WAIT_FOR_IDENTITY = 10


class Supervisor:
    def __init__(
        self, account: Account, services: Services, listen: Listen | None, *, is_worker: bool
    ) -> None:
        self.account = account
        self.context = ChannelContext(account, services)
        self.outlet = Outlet(account, self.context, services, self)
        self.intake = Intake(self.outlet)
        self.health = Health(account.name, services)
        self.tenure: Tenure | None = None
        self.changed = Bell()
        """Rings when what is wanted of it changes, and when it has acted on that."""
        self.has_owned = False
        self.had_work = False
        self._services = services
        self._listen = listen
        self._is_worker = is_worker
        self._service: Service | None = None
        self._is_serving = False
        self._waiting_sends = 0
        self._linger_until = self._stand_back_until = -math.inf
        self._claims = 0
        self._drain: float | None = None
        self._is_known_to_store = False
        self._stopped = anyio.Event()

    @property
    def is_idle(self) -> bool:
        if self.tenure is None:
            return True
        is_starting = self._service and not self.tenure.runner and self.tenure.may_start_turns
        return self.tenure.is_idle and not is_starting

    async def run(self, on_source_end: Callable[[], None], on_takeover: Callable[[], None]) -> None:
        self._on_source_end, self._on_takeover = on_source_end, on_takeover
        database, handover = (
            self._services.database,
            HandoverRequest(self.account.name, self._services),
        )
        standing_listener = anyio.CancelScope()
        if self._listen and database.assigns_accounts and self._interest() > Interest.PASSING:
            # A load balancer cannot know the owner, so every machine takes the account's webhooks.
            listen, self._listen = self._listen, None
            self._services.tasks.start_soon(self._listen_within, standing_listener, listen)
        try:
            while self._drain is None:
                interest, awaits_offer = self._declare_interest(), False
                try:
                    if interest and (lease := await database.claim(self.account.name)):
                        await self._own(lease)
                        handover = HandoverRequest(self.account.name, self._services)
                    elif database.assigns_accounts:
                        self.health.report(AccountState.STANDBY)
                        awaits_offer = interest > Interest.PASSING and interest is self._interest()
                    elif interest is Interest.SERVING:
                        await handover.press()
                except StoreError as error:
                    self.health.report(AccountState.UNREACHABLE, str(error))
                self._claims += 1
                self.changed.ring()
                if self._drain is None and (interest or not self._declare_interest()):
                    may_want = interest or anyio.current_time() < self._stand_back_until
                    must_ask = may_want and not awaits_offer
                    with anyio.move_on_after(_SECONDS_BETWEEN_CLAIMS if must_ask else math.inf):
                        await self.changed.wait()
        finally:
            standing_listener.cancel()
            database.declare(self.account.name, Interest.NONE, self.changed.ring)
            with anyio.CancelScope(shield=True):
                await self.context.close_http()
            self._stopped.set()

    async def until_claim_was_tried(self) -> None:
        claims = self._claims
        self.changed.ring()
        while self._interest() and not self.tenure and self._claims == claims:
            await self.changed.wait()

    async def stop(self, drain: float) -> None:
        self._drain = drain
        self.changed.ring()
        await self._stopped.wait()

    def serve(self, service: Service | None) -> None:
        self._service = service
        self.changed.ring()

    async def until_not_serving(self) -> None:
        while self._is_serving:
            await self.changed.wait()

    async def vet(self, *, will_wait: bool) -> None:
        if self.tenure and self.tenure.connection.is_ready:
            return
        if will_wait and self.account.missing_secret:
            await self._check_that_another_can_deliver(self.account.missing_secret)
        elif will_wait and not self._is_worker and not self.tenure:
            self._linger_until = anyio.current_time() + _LINGER
            await self.until_claim_was_tried()
        if tenure := self.tenure:
            with anyio.move_on_after(_LONGEST_WAIT_FOR_IDENTITY):
                while not tenure.connection.is_vetted:
                    await tenure.dispatcher.gate.changed.wait()
            if tenure.connection.wrong_identity:
                raise ConfigError(tenure.connection.wrong_identity)

    def count_waiting_sends(self, change: int) -> None:
        if change and not self._is_worker:
            self._waiting_sends += change
            self._linger_until = anyio.current_time() + _LINGER
            self.changed.ring()

    async def _check_that_another_can_deliver(self, missing_secret: str) -> None:
        if not self._is_known_to_store:
            name = self.account.name
            record = await self._services.database.read(lambda tx: accounts.get(tx, name))
            if record.fingerprint is None:
                raise ConfigError(missing_secret)
            self._is_known_to_store = True

    def _interest(self) -> Interest:
        now = anyio.current_time()
        if self.account.missing_secret or self._drain is not None:
            return Interest.NONE
        if self._service:
            return Interest.SERVING
        if now < self._stand_back_until:
            return Interest.NONE
        if self._is_worker:
            return Interest.DELIVERING
        return (
            Interest.PASSING if self._waiting_sends or now < self._linger_until else Interest.NONE
        )

    def _declare_interest(self) -> Interest:
        interest = self._interest()
        self._services.database.declare(self.account.name, interest, self.changed.ring)
        return interest

    async def _listen_within(self, scope: anyio.CancelScope, listen: Listen) -> None:
        with scope:
            await keep_listening(listen, self.account, self._services.clock)

    async def _own(self, lease: Lease) -> None:
        services, calls_ended = self._services, True
        try:
            now = services.clock.now()
            inherited = await services.database.write(
                lambda tx: take_over(tx, self.account, now), lease
            )
            async with anyio.create_task_group() as tasks:
                tenure = self._move_in(lease, inherited, tasks)
                calls_ended = False
                tasks.start_soon(_cancel_once_lost, lease, tasks.cancel_scope)
                await tenure.start(inherited.conversations, self._listen)
                with suppress(StoreError):
                    await services.waiters.look_up(services.database, self.account.name.__eq__)
                self._on_takeover()
                await self._stay(tenure, lease)
                calls_ended = await tenure.wind_down(self._drain or 0)
                tasks.cancel_scope.cancel()
            await self._hand_on(tenure)
            await self.intake.acks.nack_all(LeaseLost("This host no longer owns the account."))
        finally:
            self.tenure = self.outlet.dispatcher = self.outlet.timers = None
            self.context.dispatcher = self.health.store = self.intake.wake = None
            self._is_serving = False
            self.changed.ring()
            with anyio.CancelScope(shield=True):
                await lease.release(calls_ended=calls_ended)
        self.health.report(AccountState.STANDBY)

    def _move_in(self, lease: Lease, inherited: Inheritance, tasks: anyio.abc.TaskGroup) -> Tenure:
        services = self._services
        memory = Memory(inherited.memory, services.clock)
        store = OwnedStore(services.database, self.account.name, lease, memory, services.clock)
        owner = Owner(
            self.account,
            self.context,
            store,
            services.clock,
            services.observers,
            services.waiters,
            services.alarms,
            tasks,
        )
        dispatcher = Dispatcher(owner)
        connection = Connection(dispatcher, self.context, self.health, inherited.record)
        self.tenure = tenure = Tenure(self.outlet, self.intake, dispatcher, connection)
        self.outlet.dispatcher = self.context.dispatcher = dispatcher
        self.outlet.timers, self.health.store = tenure.timers, store
        self.has_owned = True
        self.had_work = self.had_work or bool(inherited.conversations)
        self.changed.ring()
        return tenure

    async def _stay(self, tenure: Tenure, lease: Lease) -> None:
        """Serve whenever that is wanted, until it is time to give the account up."""
        is_recalled, serving, stop_serving = False, None, anyio.Event()

        async def await_recall() -> None:
            nonlocal is_recalled
            await lease.recalled()
            is_recalled = True
            self.changed.ring()

        async def serve(service: Service, until: anyio.Event) -> None:
            await tenure.serve(service, until, self._on_source_end)
            self._is_serving = False
            self.changed.ring()

        tasks = tenure.dispatcher.owner.tasks
        tasks.start_soon(await_recall)
        while not is_recalled:
            if tenure.is_asked_to_hand_over and not self._service:
                log.info("Account %s is handed to a host that serves it.", self.account.name)
                self._stand_back_until = anyio.current_time() + _STAND_BACK
            tenure.is_asked_to_hand_over = False
            if not (interest := self._declare_interest()):
                break
            if self._is_serving and serving is not self._service:
                stop_serving.set()
            elif self._service and not self._is_serving:
                serving, stop_serving, self._is_serving = self._service, anyio.Event(), True
                tasks.start_soon(serve, serving, stop_serving)
            with anyio.move_on_after(_LINGER if interest is Interest.PASSING else math.inf):
                await self.changed.wait()
        stop_serving.set()
        # With the lease gone, turns can store nothing more, and are not worth waiting for.
        if lease.is_valid():
            await self.until_not_serving()

    async def _hand_on(self, tenure: Tenure) -> None:
        """Store what lived only in memory, or say that it is lost."""
        # Its task group has ended, so a signal that is still being read must start no lane.
        self.tenure = self.outlet.dispatcher = tenure.runner = None
        tenure.dispatcher.lanes.stop()
        store = tenure.dispatcher.owner.store
        for queue in tenure.dispatcher.unstored.values():
            for intent in queue:
                log.warning(
                    "A message to %s was not stored, and is lost unsent.", intent.result().to
                )
                self._services.waiters.tell_lost(intent)
        with suppress(StoreError):
            await store.write(
                lambda tx: accounts.update(
                    tx, store.account, owner_host=None, owner_pid=None, owner_serves=0
                )
            )


async def _cancel_once_lost(lease: Lease, tenure: anyio.CancelScope) -> None:
    """No outcome can be stored any more, so even the calls in flight are the next owner's."""
    await lease.lost()
    tenure.cancel()
