"""Deciding when this process owns an account."""

from __future__ import annotations

import asyncio
import math
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import anyio

from .._model.errors import ConfigError, StoreError
from .._model.log import log
from .._model.profile import AccountState
from .._outbound.demand import LINGER
from .._rules.account import Phase
from .._runtime.slot import Slot
from .._runtime.tasks import Tasks
from .._store import accounts
from .._store.lease import Interest, Lease
from .._store.store import Store
from .handover import HandoverRequest
from .hosted import HostedAccount
from .owned import OwnedAccount

if TYPE_CHECKING:
    from .serving import Serving

Own: TypeAlias = Callable[[HostedAccount, Lease, Tasks], AbstractAsyncContextManager[OwnedAccount]]

_SECONDS_BETWEEN_CLAIMS = 0.1
_SECONDS_AFTER_CRASH = 1
# After a handover, this host claims nothing for this long, so that the host that asked gets it.
_STAND_BACK = 2
_LONGEST_WAIT_FOR_IDENTITY = 10


class Ownership:
    """Claims the account while this host wants it, and gives it up when that ends.

    Args:
        listen: Runs the account's webhook listener, if it has one.
    """

    def __init__(
        self,
        hosted: HostedAccount,
        store: Store,
        own: Own,
        listen: Callable[[], Coroutine[Any, Any, None]] | None,
        on_takeover: Callable[[], None],
        *,
        is_worker: bool,
    ) -> None:
        self.hosted = hosted
        self.owned = Slot[OwnedAccount]()
        self.has_owned = self.had_work = False
        self._name = hosted.account.name
        self._changed = hosted.wishes_changed
        self._store = store
        self._own = own
        self._listen = listen
        self._on_takeover = on_takeover
        self._is_worker = is_worker
        self._serve: Serving | None = None
        self._is_running_turns = False
        self._stop_turns = asyncio.Event()
        self._serving: asyncio.Task[None] | None = None
        self._stand_back_until = -math.inf
        self._claims = 0
        self._drain: float | None = None
        self._is_known_to_store = False
        self._stopped = asyncio.Event()
        self._loop = asyncio.get_running_loop()

    @property
    def is_idle(self) -> bool:
        owned, executor = self.owned.value, self.hosted.executor.value
        is_executor_idle = executor.is_idle if executor else not self._serve
        return is_executor_idle and (
            owned is None or (owned.is_idle and bool(self._serving or not self._serve))
        )

    @property
    def takes_sends_at_once(self) -> bool:
        """A send need not enter `sending`: this process keeps the account, and it is open."""
        owned = self.owned.value
        return self._is_worker and owned is not None and owned.lifecycle.is_open

    async def run(self, parent: Tasks) -> None:
        database = self._store.database
        try:
            async with Tasks(parent) as tasks:
                if (
                    self._listen
                    and database.assigns_accounts
                    and self._interest() > Interest.PASSING
                ):
                    # A load balancer cannot know the owner, so every machine takes the webhooks.
                    listen, self._listen = self._listen, None
                    tasks.start(listen())
                tasks.keep(self._run_turns_while_serving(tasks))
                await self._claim_while_wanted(tasks)
                self._declare_interest()
                await self._changed.until(lambda: not self._is_running_turns)
        finally:
            database.declare(self._name, Interest.NONE, self._changed.notify)
            try:
                await self.hosted.context.close_http()
            finally:
                self._stopped.set()
                self._changed.notify()

    async def until_claim_was_tried(self) -> None:
        claims = self._claims
        self._changed.notify()
        await self._changed.until(
            lambda: (
                not self._interest()
                or self.owned.value
                or self._claims != claims
                or self._stopped.is_set()
            )
        )

    async def stop(self, drain: float) -> None:
        self._drain = drain
        self.serve(None)
        await self._stopped.wait()

    def serve(self, serving: Serving | None) -> None:
        can_serve = self._drain is None and not self.hosted.account.missing_secret
        self._serve = serving if can_serve else None
        self._stop_turns.set()
        self._changed.notify()

    async def until_not_serving(self) -> None:
        await self._until_not_receiving()
        await self._changed.until(lambda: not self._is_running_turns)

    @asynccontextmanager
    async def sending(self, *, will_wait: bool) -> AsyncIterator[None]:
        """Around a send. Raises `ConfigError` if it could never be delivered as meant."""
        account = self.hosted.account
        with self.hosted.submitter.demand if will_wait else nullcontext():
            if will_wait and account.missing_secret:
                await self._check_that_another_can_deliver(account.missing_secret)
            elif will_wait and not self._is_worker and not self.owned.value:
                await self.until_claim_was_tried()
            if owned := self.owned.value:
                lifecycle, identity = owned.lifecycle, owned.identity
                if identity.is_needed:
                    with anyio.move_on_after(_LONGEST_WAIT_FOR_IDENTITY):
                        await lifecycle.changed.until(
                            lambda: not identity.is_needed or lifecycle.phase is not Phase.OPENING
                        )
                if identity.complaint:
                    raise ConfigError(identity.complaint)
            yield

    async def _run_turns_while_serving(self, tasks: Tasks) -> None:
        while True:
            await self._changed.until(lambda: self._serve)
            assert self._serve
            self._is_running_turns, self._stop_turns = True, asyncio.Event()
            try:
                await self._serve.run_turns(self.hosted, self._stop_turns, tasks)
            finally:
                self._is_running_turns = False
                self._changed.notify()

    async def _claim_while_wanted(self, tasks: Tasks) -> None:
        database, health = self._store.database, self.hosted.health
        handover = HandoverRequest(self._name, self._store)
        while self._drain is None:
            interest, awaits_offer = self._declare_interest(), False
            try:
                if interest and (lease := await database.claim(self._name)):
                    await self._hold(lease, tasks)
                    health.report(AccountState.STANDBY)
                    handover = HandoverRequest(self._name, self._store)
                elif database.assigns_accounts:
                    health.report(AccountState.STANDBY)
                    awaits_offer = interest > Interest.PASSING and interest is self._interest()
                elif interest is Interest.SERVING:
                    await handover.press()
            except StoreError as error:
                health.report(AccountState.UNREACHABLE, str(error))
            except Exception as error:
                log.exception("Account %s failed, and starts again.", self._name)
                health.report(
                    AccountState.UNREACHABLE,
                    self.hosted.account.channel.guard.explain(error).detail,
                )
                await asyncio.sleep(_SECONDS_AFTER_CRASH)
            self._claims += 1
            self._changed.notify()
            if self._drain is None and (interest or not self._declare_interest()):
                may_want = interest or self._loop.time() < self._stand_back_until
                await self._until_changed(
                    _SECONDS_BETWEEN_CLAIMS if may_want and not awaits_offer else math.inf
                )

    async def _hold(self, lease: Lease, parent: Tasks) -> None:
        """Own the account until it is time to give it up."""
        must_leave = has_crashed = False

        def leave(*, is_crash: bool = False) -> None:
            nonlocal must_leave, has_crashed
            must_leave, has_crashed = True, has_crashed or is_crash
            self._changed.notify()

        async def follow_lease() -> None:
            await lease.recalled()
            leave()
            await lease.lost()
            # No outcome can be stored any more, so even the calls in flight are the next owner's.
            tasks.stop()

        tasks = Tasks(parent, on_crash=partial(leave, is_crash=True))
        try:
            async with self._own(self.hosted, lease, tasks) as owned:
                with self.owned.holding(owned):
                    self.has_owned, self.had_work = True, self.had_work or owned.had_work
                    tasks.keep(follow_lease())
                    if self._listen:
                        tasks.start(self._listen())
                    self._changed.notify()
                    self._on_takeover()
                    await self._stay(owned, lease, lambda: must_leave)
                    await owned.wind_down(self._drain or 0)
        finally:
            self._serving = None
            await lease.release()
        if has_crashed:
            await asyncio.sleep(_SECONDS_AFTER_CRASH)

    async def _stay(
        self, owned: OwnedAccount, lease: Lease, must_leave: Callable[[], bool]
    ) -> None:
        """Serve whenever that is wanted."""
        serving, stop_serving = None, asyncio.Event()
        while not must_leave():
            if owned.is_asked_to_hand_over and not self._serve:
                log.info("Account %s is handed to a host that serves it.", self._name)
                self._stand_back_until = self._loop.time() + _STAND_BACK
            owned.is_asked_to_hand_over = False
            if not (interest := self._declare_interest()):
                break
            if self._serving and self._serving.done():
                self._serving = None
            if self._serving and serving is not self._serve:
                stop_serving.set()
            elif self._serve and not self._serving:
                serving, stop_serving = self._serve, asyncio.Event()
                self._serving = owned.tasks.keep(owned.serve(serving, stop_serving))
                self._serving.add_done_callback(lambda _: self._changed.notify())
            await self._until_changed(LINGER if interest is Interest.PASSING else math.inf)
        stop_serving.set()
        # With the lease gone, nothing more can be sent, so no reply is worth waiting for.
        if lease.is_valid():
            await self._until_not_receiving()

    async def _until_not_receiving(self) -> None:
        if self._serving:
            await asyncio.wait([self._serving])

    async def _until_changed(self, real_seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(real_seconds if real_seconds < math.inf else None):
                await self._changed.wait()

    async def _check_that_another_can_deliver(self, missing_secret: str) -> None:
        if not self._is_known_to_store:
            record = await self._store.read(partial(accounts.get, name=self._name))
            if record.fingerprint is None:
                raise ConfigError(missing_secret)
            self._is_known_to_store = True

    def _interest(self) -> Interest:
        if self._serve:
            return Interest.SERVING
        if self.hosted.account.missing_secret or self._loop.time() < self._stand_back_until:
            return Interest.NONE
        if self._is_running_turns and self.owned.value:
            # For the replies of its last turns, unless a host that serves takes the account.
            return Interest.DELIVERING
        if self._drain is not None:
            return Interest.NONE
        if self._is_worker:
            return Interest.DELIVERING
        return Interest.PASSING if self.hosted.submitter.demand.exists else Interest.NONE

    def _declare_interest(self) -> Interest:
        interest = self._interest()
        self._store.database.declare(self._name, interest, self._changed.notify)
        return interest
