"""A running host: its store, its accounts' supervisors, and the tasks that serve them all."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import anyio

from .._inbound.service import Service
from .._model.errors import StoreError
from .._model.log import log
from .._outbound.bell import Bell
from .._outbound.owner import Services
from .._plugins.account import Account
from .._store import intents, retention, signals
from .._store.database import LeaseLost
from . import web
from .supervisor import Supervisor
from .tenure import Listen, Tenure

if TYPE_CHECKING:
    from .._net.listener import Listener

_SECONDS_BETWEEN_TIDYING = 60
_SECONDS_BETWEEN_RETENTION = 3600
_LONGEST_RETENTION_ON_CLOSING = 1
_SECONDS_BETWEEN_LOOKS = 0.02


class Runtime:
    def __init__(self, services: Services, store_changed: Bell, *, is_worker: bool) -> None:
        self.services = services
        self.supervisors: dict[str, Supervisor] = {}
        self.is_closing = False
        self._store_changed = store_changed
        self._is_worker = is_worker
        self._service: Service | None = None
        self._serving_changed = Bell()
        self._listeners: dict[str, Listener] = {}
        self._is_following = False
        self._retention_due_at: float | None = None

    async def start(self, accounts: Iterable[Account]) -> None:
        self.services.tasks.start_soon(self.services.alarms.keep_watch)
        self.services.tasks.start_soon(self._follow_store)
        self.services.tasks.start_soon(self._tidy)
        async with anyio.create_task_group() as tasks:
            for account in accounts:
                tasks.start_soon(self.add, account)

    async def add(self, account: Account) -> None:
        """One that replaces another waits for the other's calls in flight to finish."""
        former = self.supervisors.get(account.name)
        supervisor = Supervisor(
            account, self.services, self._listen_for(account), is_worker=self._is_worker
        )
        self.supervisors[account.name] = supervisor
        if self._service and account.channel.receives:
            supervisor.serve(self._service)
        self.services.tasks.start_soon(self._supervise, supervisor, former)
        await supervisor.until_claim_was_tried()

    async def remove(self, name: str, drain: float) -> None:
        supervisor = self.supervisors.pop(name)
        await supervisor.stop(drain)
        await self._warn_of_what_remains([supervisor])

    async def serve(self, service: Service) -> None:
        """Returns when the host closes, or every source has ended and been answered."""
        if self._service:
            raise RuntimeError("This host is already serving.")
        self._set_service(service)
        try:
            while not self.is_closing and not self._has_answered_everything():
                ended = any(tenure.source_has_ended for tenure in self._tenures())
                with anyio.move_on_after(_SECONDS_BETWEEN_LOOKS if ended else None):
                    await self._serving_changed.wait()
        finally:
            self._set_service(None)
            with anyio.CancelScope(shield=True):
                for supervisor in list(self.supervisors.values()):
                    await supervisor.until_not_serving()

    async def close(self, drain: float) -> None:
        self.note_closing()
        async with anyio.create_task_group() as tasks:
            for supervisor in self.supervisors.values():
                tasks.start_soon(supervisor.stop, drain)
        await self._warn_of_what_remains(self.supervisors.values())
        if self._retention_due_at is None:
            # A store may be used only by scripts, none of which lives until the first tidying.
            with anyio.move_on_after(_LONGEST_RETENTION_ON_CLOSING):
                await self._apply_retention()

    def note_closing(self) -> None:
        self.is_closing = True
        self._serving_changed.ring()

    async def is_idle(self) -> bool:
        """No turn runs or is due, and nothing is due to be sent."""
        owned = [tenure.dispatcher.owner.account.name for tenure in self._tenures()]
        if owned and await self.services.database.write(
            partial(signals.accounts_signalled, among=owned)
        ):
            return False
        return not self._is_following and all(
            supervisor.is_idle for supervisor in self.supervisors.values()
        )

    async def _supervise(self, supervisor: Supervisor, former: Supervisor | None) -> None:
        if former:
            await former.stop(0)
        await supervisor.run(self._serving_changed.ring, self._store_changed.ring)

    def _tenures(self) -> list[Tenure]:
        return [supervisor.tenure for supervisor in self.supervisors.values() if supervisor.tenure]

    def _set_service(self, service: Service | None) -> None:
        self._service = service
        for supervisor in self.supervisors.values():
            if supervisor.account.channel.receives:
                supervisor.serve(service)

    def _has_answered_everything(self) -> bool:
        tenures = [s.tenure for s in self.supervisors.values() if s.account.channel.receives]
        return bool(tenures) and all(
            tenure and tenure.source_has_ended and tenure.is_idle for tenure in tenures
        )

    def _listen_for(self, account: Account) -> Listen | None:
        if not (address := account.options.listen):
            return None
        from .._net.listener import Listener

        if address not in self._listeners:
            self._listeners[address] = Listener(
                address,
                lambda name, body, headers: web.handle_webhook(
                    self.supervisors[name], body, headers
                ),
                lambda name, token, is_head: web.open_media(self.supervisors[name], token, is_head),
            )
        return partial(self._listeners[address].serving, account.name)

    async def _follow_store(self) -> None:
        """Act on what other processes write."""
        while True:
            rings = self._store_changed.rings
            try:
                await self._catch_up()
            except StoreError as error:
                log.debug("%s", error)
                await self.services.clock.sleep(1)
            else:
                await self._store_changed.wait(rings)

    async def _catch_up(self) -> None:
        database = self.services.database
        owned = {name: s for name, s in self.supervisors.items() if s.tenure}
        signalled = {name for name, s in owned.items() if s.tenure and s.tenure.must_read_signals}
        if owned:
            signalled.update(
                await database.read(partial(signals.accounts_signalled, among=list(owned)))
            )
        self._is_following = bool(signalled)
        failures: list[StoreError] = []
        try:
            # Together, so that they share a commit and one account's failure delays no other.
            async with anyio.create_task_group() as tasks:
                for name in signalled:
                    tasks.start_soon(_read_signals, owned[name], failures)
            await self.services.waiters.look_up(
                database, lambda name: name in signalled or name not in owned
            )
        finally:
            self._is_following = False
        if failures:
            raise failures[0]

    async def _tidy(self) -> None:
        while True:
            await self.services.clock.sleep(_SECONDS_BETWEEN_TIDYING)
            for tenure in self._tenures():
                tenure.dispatcher.owner.tasks.start_soon(tenure.tidy)
            await self._apply_retention()

    async def _apply_retention(self) -> None:
        """A process that only stores messages leaves this to the one that delivers them."""
        database, clock = self.services.database, self.services.clock
        if not any(supervisor.has_owned for supervisor in self.supervisors.values()):
            return
        with suppress(StoreError):
            await retention.remove_spent_blobs(database, clock.now())
            if self._retention_due_at is None or self._retention_due_at <= clock.monotonic():
                self._retention_due_at = clock.monotonic() + _SECONDS_BETWEEN_RETENTION
                await retention.remove_old(database, clock.now())

    async def _warn_of_what_remains(self, supervisors: Iterable[Supervisor]) -> None:
        database = self.services.database
        for supervisor in supervisors:
            name = supervisor.account.name
            if not (supervisor.outlet.was_used or supervisor.had_work):
                continue
            with suppress(StoreError):
                if remaining := await database.read(partial(intents.count_unsettled, account=name)):
                    is_owned = await database.is_owned(name)
                    fate = (
                        "another process is delivering for it"
                        if is_owned
                        else "no process will deliver for it until one runs, such as `msglife run`"
                    )
                    what = "1 message is" if remaining == 1 else f"{remaining} messages are"
                    # Beside a busy bot the queue is seldom empty, and cron mails each warning.
                    level = logging.INFO if is_owned and not self._is_worker else logging.WARNING
                    log.log(level, "%s still queued for account %s; %s.", what, name, fate)


async def _read_signals(supervisor: Supervisor, failures: list[StoreError]) -> None:
    if tenure := supervisor.tenure:
        try:
            await tenure.read_signals()
        except LeaseLost:
            """They are the next owner's."""
        except StoreError as error:
            failures.append(error)
        supervisor.changed.ring()
