"""Keeping an owned account's channel open, or knowing why it is not."""

from collections.abc import Iterator
from contextlib import contextmanager

from .._model.errors import ConfigError, MsglifeError
from .._model.failure import FailureKind
from .._model.profile import AccountState
from .._outbound.limits import CallLimiter
from .._plugins.channel import Channel
from .._plugins.guard import original_error
from .._plugins.lifecycle import Lifecycle
from .._rules.account import Phase, Trigger
from .._rules.backoff import backoff
from .._store import accounts
from .._store.accounts import AccountRecord, PausedBy
from .._store.owned import OwnedStore
from .context import ChannelContext
from .health import Health
from .identity import IdentityCheck

_LONGEST_WAIT = 30


class Connection:
    """Does what each phase of the account's lifecycle calls for."""

    def __init__(
        self,
        channel: Channel,
        context: ChannelContext,
        store: OwnedStore,
        lifecycle: Lifecycle,
        limits: CallLimiter,
        identity: IdentityCheck,
        health: Health,
    ) -> None:
        self.is_connected = False
        self._channel = channel
        self._context = context
        self._clock = context.clock
        self._store = store
        self._lifecycle = lifecycle
        self._limits = limits
        self._identity = identity
        self._health = health
        self._failures = 0
        self._retry_at = 0.0
        self._is_receiving = False
        self._receive_trouble: str | None = None

    async def run(self) -> None:
        lifecycle = self._lifecycle
        while True:
            seen = lifecycle.changed.count
            match lifecycle.phase:
                case Phase.IDLE:
                    self._health.report(AccountState.IDLE)
                    await lifecycle.changed.wait(seen)
                case Phase.OPENING | Phase.OPEN:
                    await self._open_until_closed()
                case Phase.RETRYING if (wait := self._retry_at - self._clock.monotonic()) > 0:
                    await lifecycle.changed.wait_at_most(self._clock, wait)
                case Phase.RETRYING:
                    lifecycle.handle(Trigger.WAITED)
                case Phase.PAUSED:
                    await self._store_refusal()
                    self._health.report(AccountState.PAUSED, lifecycle.detail)
                    await lifecycle.changed.wait(seen)
                case Phase.RETIRED:
                    return await self._store_refusal()

    def apply_record(self, record: AccountRecord) -> None:
        """Pause or resume, as the store says."""
        if record.paused_by == PausedBy.OPERATOR:
            why = f"an operator paused it; run `msglife resume {record.name}`."
        else:
            why = record.detail or "the platform refused its credentials."
        self._lifecycle.handle(Trigger.PAUSED if record.paused_by else Trigger.RESUMED, why)

    def wait_after(self, error: MsglifeError, failures: int) -> float | None:
        """Seconds until the channel is tried again. If that is futile, it pauses the account."""
        failure = self._channel.guard.explain(error)
        if isinstance(original_error(error), ConfigError):
            # This pause is not stored. The cure may lie outside the configuration, so a restart
            # should try again.
            self._lifecycle.handle(Trigger.PAUSED, failure.detail)
        elif failure.kind is FailureKind.AUTH:
            self._lifecycle.refuse_credentials(failure)
        else:
            wait = backoff(failures, self._clock.jitter(), longest=_LONGEST_WAIT)
            return max(failure.retry_after or 0, wait)
        return None

    @contextmanager
    def receiving(self) -> Iterator[None]:
        """The channel is not closed meanwhile."""
        self._is_receiving = True
        try:
            yield
        finally:
            self._is_receiving = False
            self._lifecycle.changed.notify()

    def note_receive_trouble(self, trouble: str | None) -> None:
        if trouble != self._receive_trouble:
            self._receive_trouble = trouble
            self._lifecycle.changed.notify()

    async def _open_until_closed(self) -> None:
        opened_at = self._clock.monotonic()
        try:
            async with self._channel.open(self._context):
                identity = await self._channel.identify(self._context)
                await self._identity.check(identity)
                self._context.identity = identity
                await self._stay_open(identity.name or identity.id if identity else "")
        except MsglifeError as error:
            has_lasted = self._clock.monotonic() - opened_at > _LONGEST_WAIT
            self._failures = 1 if has_lasted else self._failures + 1
            if wait := self.wait_after(error, self._failures):
                self._retry_at = self._clock.monotonic() + wait
                self._lifecycle.handle(Trigger.FAILED)
                self._health.report(AccountState.UNREACHABLE, str(error))
        finally:
            self.is_connected = self._identity.is_needed = False
            self._lifecycle.changed.notify()

    async def _stay_open(self, name: str) -> None:
        lifecycle, limits = self._lifecycle, self._limits
        self.is_connected = True
        lifecycle.handle(Trigger.OPENED)
        try:
            while lifecycle.is_open:
                trouble = limits.trouble.detail if limits.trouble else self._receive_trouble
                self._health.report(
                    AccountState.UNREACHABLE if trouble else AccountState.READY, trouble or name
                )
                await lifecycle.changed.wait()
        except BaseException:
            # A task of the channel's own has failed, and no call may begin while it closes.
            self._retry_at = self._clock.monotonic() + 1
            lifecycle.handle(Trigger.FAILED)
            raise
        await lifecycle.changed.until(lambda: not (limits.calls_in_flight or self._is_receiving))

    async def _store_refusal(self) -> None:
        lifecycle, name = self._lifecycle, self._store.account
        if refusal := lifecycle.refusal:
            lifecycle.refusal = None
            lifecycle.detail = detail = (
                f"the platform refused its credentials ({refusal.detail}). Its queue is kept; "
                f"change them, or run `msglife resume {name}`."
            )
            await self._store.write_until_committed(
                lambda tx: accounts.update(
                    tx, name, paused_by=PausedBy.PLATFORM.value, detail=detail
                )
            )
