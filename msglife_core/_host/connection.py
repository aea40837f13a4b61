"""Keeping an owned account's channel open, identified and receiving, or knowing why not."""

from __future__ import annotations

from functools import partial

import anyio

from .._inbound.intake import Intake
from .._model.errors import ConfigError
from .._model.failure import FailureKind
from .._model.profile import AccountState, Identity
from .._outbound.dispatch import Dispatcher
from .._outbound.owner import is_ours
from .._plugins.account import first_cause
from .._rules.backoff import backoff
from .._store import accounts, intents, journal
from .._store.accounts import AccountRecord, PausedBy
from .._store.database import Transaction
from .._store.memory import Space
from .context import ChannelContext
from .health import Health

_LONGEST_WAIT = 30
# One failure is an ordinary reconnect.
_FAILURES_WORTH_REPORTING = 2
_WAIT_WORTH_REPORTING = 10


class Connection:
    def __init__(
        self, dispatcher: Dispatcher, context: ChannelContext, health: Health, record: AccountRecord
    ) -> None:
        self.record = record
        self.is_vetted = record.identity is None or record.vetted_for == record.fingerprint
        """Nothing suggests any more that these credentials are another bot's."""
        self.wrong_identity: str | None = None
        self.is_ready = False
        """Open, with the channel's owed effects run."""
        self._owner = dispatcher.owner
        self._account = dispatcher.owner.account
        self._gate = dispatcher.gate
        self._followups = dispatcher.settler.followups
        self._context = context
        self._health = health
        self._pause = _pause_in(record)
        self._receive_trouble: str | None = None
        self._is_retiring = False
        self._is_connected = False

    async def run(self) -> None:
        gate, clock, failures = self._gate, self._owner.clock, 0
        if not self.is_vetted:
            gate.want()
        while not self._is_retiring:
            if self._pause or not gate.is_wanted:
                if self._pause:
                    self._give_up_opening()
                self._health.report(
                    AccountState.PAUSED if self._pause else AccountState.IDLE, self._pause or ""
                )
                await gate.changed.wait()
                continue
            opened_at = clock.monotonic()
            try:
                try:
                    await self._stay_connected()
                finally:
                    self._is_connected = False
                    gate.changed.ring()
            except BaseException as error:
                if is_ours(error):
                    raise
                self._give_up_opening()
                if wait := self._heed(error):
                    failures = 1 if clock.monotonic() - opened_at > _LONGEST_WAIT else failures + 1
                    self._health.report(
                        AccountState.UNREACHABLE, self._account.explain(error).detail
                    )
                    await clock.sleep(
                        max(wait, backoff(failures, clock.jitter(), longest=_LONGEST_WAIT))
                    )
            if gate.auth_failure:
                await self._pause_for_credentials()

    async def retire(self) -> None:
        """Let the calls in flight finish, and close the channel."""
        self._is_retiring = True
        self._gate.close()
        while self._is_connected:
            await self._gate.changed.wait()

    def heed_operator(self, record: AccountRecord) -> None:
        self._pause = _pause_in(record)
        if self._pause:
            self._gate.close()
        elif not self._gate.is_open:
            self._gate.is_opening = True
            self._gate.changed.ring()

    async def receive(self, intake: Intake) -> None:
        """Keep the channel's source running whenever it is open. Returns if the source ends."""
        gate, clock = self._gate, self._owner.clock
        failures = 0

        def on_alive() -> None:
            nonlocal failures
            failures = 0
            self._health.note_poll()
            self._note_receive_trouble(None)

        intake.on_alive = on_alive
        while True:
            while not self.is_ready:
                await gate.changed.wait()
            try:
                if await self._receive_while_open(intake):
                    return
            except BaseException as error:
                if is_ours(error):
                    raise
                failures += 1
                if wait := self._heed(error):
                    if failures >= _FAILURES_WORTH_REPORTING or wait > _WAIT_WORTH_REPORTING:
                        self._note_receive_trouble(self._account.explain(error).detail)
                    await clock.sleep(
                        max(wait, backoff(failures, clock.jitter(), longest=_LONGEST_WAIT))
                    )
                else:
                    self.is_ready = False

    async def _receive_while_open(self, intake: Intake) -> bool:
        async def stop_on_close(scope: anyio.CancelScope) -> None:
            while self._gate.is_open:
                await self._gate.changed.wait()
            self.is_ready = False
            scope.cancel()

        has_ended = False
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(stop_on_close, tasks.cancel_scope)
            await self._account.channel.receive(intake, self._context)
            has_ended = True
            tasks.cancel_scope.cancel()
        return has_ended

    async def _stay_connected(self) -> None:
        gate = self._gate
        async with self._account.channel.open(self._context):
            with anyio.fail_after(self._account.channel.profile.call_timeout):
                identity = await self._account.channel.identify(self._context)
            await self._accept(identity)
            if self._pause or self._is_retiring:
                return
            try:
                self._is_connected = True
                gate.open()
                await self._followups.catch_up_channel()
                self.is_ready = gate.is_open
                gate.changed.ring()
                while gate.is_open:
                    self._report_open()
                    await gate.changed.wait()
                self.is_ready = False
                await gate.until_quiet()
            finally:
                self.is_ready = False
                gate.close()

    def _heed(self, error: BaseException) -> float:
        """Pause, and return 0, if trying again cannot help. Else return the least wait."""
        failure = self._account.explain(error)
        if isinstance(first_cause(error), ConfigError):
            # Not stored, for the cure may be outside the configuration, and a restart should try.
            self._pause = failure.detail
            self._gate.close()
        elif failure.kind is FailureKind.AUTH:
            self._gate.heed(failure, "")
        else:
            return failure.retry_after or 0.01
        return 0

    def _give_up_opening(self) -> None:
        self.is_vetted = True
        self._gate.close()

    async def _pause_for_credentials(self) -> None:
        name = self._account.name
        failure, self._gate.auth_failure = self._gate.auth_failure, None
        assert failure
        self._pause = detail = (
            f"the platform refused its credentials ({failure.detail}). Its queue is kept; "
            f"change them, or run `msglife resume {name}`."
        )
        await self._owner.store.insist(
            lambda tx: accounts.update(tx, name, paused_by=PausedBy.PLATFORM.value, detail=detail)
        )

    async def _accept(self, identity: Identity | None) -> None:
        record, name = self.record, self._account.name
        if identity and (identity.id, identity.name, record.fingerprint) != (
            record.identity,
            record.identity_name,
            record.vetted_for,
        ):
            is_another = record.identity not in (None, identity.id)
            if not await self._owner.store.insist(partial(self._adopt, identity, is_another)):
                self.wrong_identity = (
                    f"Account {name} has unfinished work of the bot "
                    f"{record.identity_name or record.identity}, but these credentials are "
                    f"{identity.name or identity.id}'s; use another account name or store."
                )
                raise ConfigError(self.wrong_identity)
            if is_another:
                self._owner.store.memory[Space.CHANNEL].clear()
            self.record = await self._owner.store.insist(lambda tx: accounts.get(tx, name))
        self._context.identity, self.is_vetted, self.wrong_identity = identity, True, None

    def _adopt(self, identity: Identity, is_another: bool, tx: Transaction) -> bool:
        name = self._account.name
        if is_another:
            if intents.has_unfinished(tx, name) or journal.conversations_waiting(tx, name):
                return False
            journal.forget_identities(tx, name)
            accounts.update(tx, name, serving_since=None)
        accounts.update(
            tx,
            name,
            identity=identity.id,
            identity_name=identity.name,
            vetted_for=self._account.fingerprint,
        )
        return True

    def _note_receive_trouble(self, trouble: str | None) -> None:
        if trouble != self._receive_trouble:
            self._receive_trouble = trouble
            self._gate.changed.ring()

    def _report_open(self) -> None:
        failure, identity = self._gate.trouble, self._context.identity
        if failure:
            self._health.report(AccountState.UNREACHABLE, failure.detail)
        elif self._receive_trouble:
            self._health.report(AccountState.UNREACHABLE, self._receive_trouble)
        else:
            self._health.report(
                AccountState.READY, identity.name or identity.id if identity else ""
            )


def _pause_in(record: AccountRecord) -> str | None:
    if record.paused_by == PausedBy.OPERATOR:
        return f"an operator paused it; run `msglife resume {record.name}`."
    return (record.detail or "the platform refused its credentials.") if record.paused_by else None
