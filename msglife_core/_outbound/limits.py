"""Whether a platform call may begin now, and if not, what it waits for."""

import math
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager
from enum import Enum, auto

from attrs import define, frozen

from .._model.failure import ACCOUNT_SCOPE, Failure, FailureKind
from .._model.part import Operation
from .._model.profile import Rate
from .._plugins.channel import Channel
from .._plugins.guard import bounded_cooldown
from .._plugins.lifecycle import Lifecycle
from .._runtime.clock import Clock
from .._store.state_cache import Namespace
from .breaker import Breaker, Trial
from .pacing import Cooldowns, Pacer

_LONG_COOLDOWN = 60


class Stoppage(Enum):
    """What can stop all of an account's conversations."""

    CLOSED = auto()
    """The channel is not open, or the outcome of a call cannot be stored."""
    COOLDOWN = auto()
    UNTRIED = auto()
    """The breaker, for conversations that have not failed, and so need not wait behind those."""
    BREAKER = auto()


@frozen
class Blocker:
    """Why a conversation cannot go on, and for how long."""

    seconds: float
    """Endless if only `CallLimiter.on_change` can tell."""
    line: Stoppage | str | None = None
    """What others may be waiting for too: a stoppage, or a rate's key. They go in turn."""
    spacing: float = 0
    """Seconds between two calls at that rate."""


@define(eq=False)
class Permit:
    """The right to make one call. Release it once the outcome is stored."""

    conversation: str
    rates: Sequence[Rate]
    counted_at: float
    trial: Trial | None


NEXT_TURN = Blocker(0)
"""Nothing is in the way, but other conversations may go first."""
NEW_TASK = Blocker(0)
"""The conversation keeps its turn, and goes on in a task with its sender's context variables."""
_CLOSED = Blocker(math.inf, Stoppage.CLOSED)


def order_scope(conversation: str) -> str:
    """The scope of a cooldown that holds only the conversation's next send."""
    return f"{conversation} (order)"


class CallLimiter:
    """Every call of an owned account needs its permit. It never waits: the scheduler does."""

    def __init__(
        self,
        channel: Channel,
        lifecycle: Lifecycle,
        clock: Clock,
        stored_cooldowns: Namespace,
        *,
        is_paced: bool,
    ) -> None:
        self.breaker = Breaker(clock)
        self.calls_in_flight = 0
        self.trouble: Failure | None = None
        """Why the whole account is getting nowhere: an outage, or a spent quota."""
        self.on_change: Callable[[], None] = lambda: None
        """Called when a stoppage may have ended early."""
        self.lines: Container[object] = ()
        """The keys of the rates that conversations wait in line for."""
        self._channel = channel
        self._lifecycle = lifecycle
        self._pacer = Pacer(clock)
        self._cooldowns = Cooldowns(clock, stored_cooldowns)
        self._is_paced = is_paced
        self._unstored_outcomes = 0
        self._is_on_trial = False
        self._rates_of_every_send: set[str] | None = None

    @property
    def is_open(self) -> bool:
        return self._lifecycle.is_open and not self._unstored_outcomes

    def holds_up_all(self, line: object) -> bool:
        """Whether, as far as is known, no message can go while others wait in this line."""
        return isinstance(line, Stoppage) or line in (self._rates_of_every_send or ())

    def ask(
        self,
        operation: Operation | None,
        conversation: str,
        *,
        skips_lines: bool = False,
        is_newcomer: bool = False,
        spare: bool = False,
    ) -> Permit | Blocker:
        """A permit, or the reason for none.

        Args:
            operation: None for a call that cannot post, which needs no pacing and no trial.
            skips_lines: It has had its turn in a line already.
            is_newcomer: It has only just been accepted.
            spare: It is a preview or typing, and leaves room for messages.
        """
        if not self.is_open:
            self._lifecycle.want()
            return _CLOSED
        # Without pacing, rates matter only as the scopes of cooldowns.
        rates: Sequence[Rate] = ()
        has_cooldowns = bool(self._cooldowns)
        if operation and (self._is_paced or has_cooldowns):
            rates = self._channel.rates(operation, conversation)
        if has_cooldowns and (blocker := self._cooling(operation, conversation, rates)):
            return blocker
        trial = self.breaker.trial_for(conversation, is_newcomer=is_newcomer) if operation else None
        if trial is Trial.QUEUED:
            wait = self.breaker.wait(conversation, is_newcomer=is_newcomer)
            is_untried = self.breaker.is_untried(conversation)
            if wait or spare or self._is_on_trial:
                return Blocker(
                    wait or math.inf, Stoppage.UNTRIED if is_untried else Stoppage.BREAKER
                )
        if not self._is_paced:
            rates = ()
        elif operation is Operation.SEND:
            keys, known = {rate.key for rate in rates}, self._rates_of_every_send
            self._rates_of_every_send = keys if known is None else known & keys
        for rate in rates:
            delay = self._pacer.delay(rate, spare=spare)
            if rate.calls and (delay or (rate.key in self.lines and not skips_lines)):
                return Blocker(delay, rate.key, rate.per / rate.calls)
        self.calls_in_flight += 1
        self._is_on_trial |= trial is Trial.QUEUED
        return Permit(conversation, rates, self._pacer.count(rates) if rates else 0, trial)

    def release(self, permit: Permit) -> None:
        """Unless `use` was called, the call does not count against any rate."""
        self.calls_in_flight -= 1
        self._pacer.refund(permit.rates, permit.counted_at)
        if permit.trial is Trial.QUEUED:
            self._is_on_trial = False
            self.on_change()
        if not self.calls_in_flight and not self._lifecycle.is_open:
            self._lifecycle.changed.notify()

    def needs_probe(self, permit: Permit) -> bool:
        return permit.trial is Trial.QUEUED and self.breaker.needs_probe

    def use(self, permit: Permit) -> None:
        """Its call is about to be made."""
        permit.rates = ()

    def note_outcome(self, permit: Permit, failure: Failure | None) -> None:
        """Learn from how a call ended."""
        breaker = self.breaker
        was_stopping = (
            breaker.trial_for(permit.conversation, is_newcomer=False) or breaker.is_tripped
        )
        breaker.note_call(permit.conversation, failure, permit.trial)
        trouble = None
        if failure:
            self.apply_failure(failure, permit.conversation)
            is_spent = (
                failure.scope == ACCOUNT_SCOPE and (failure.retry_after or 0) >= _LONG_COOLDOWN
            )
            trouble = failure if is_spent or breaker.is_tripped else None
        if was_stopping:
            self.on_change()
        if trouble != self.trouble:
            self.trouble = trouble
            self._lifecycle.changed.notify()

    def apply_failure(self, failure: Failure, conversation: str) -> None:
        """Do what a failure demands of all calls, whichever hook met it."""
        if failure.retry_after:
            self.cool_down(failure.scope or conversation, failure.retry_after)
        if failure.kind is FailureKind.AUTH:
            self._lifecycle.refuse_credentials(failure)

    def cool_down(self, scope: str, seconds: float) -> None:
        self._cooldowns.start(scope, bounded_cooldown(seconds))

    def end_cooldown(self, scope: str) -> None:
        self._cooldowns.end(scope)

    @contextmanager
    def closed_meanwhile(self) -> Iterator[None]:
        """No call begins while the outcome of another cannot be stored."""
        self._unstored_outcomes += 1
        try:
            yield
        finally:
            self._unstored_outcomes -= 1
            self.on_change()

    def forget_expired(self) -> None:
        self._pacer.forget_expired()
        self._cooldowns.forget_expired()

    def _cooling(
        self, operation: Operation | None, conversation: str, rates: Sequence[Rate]
    ) -> Blocker | None:
        if seconds := self._cooldowns.left(ACCOUNT_SCOPE):
            return Blocker(seconds, Stoppage.COOLDOWN)
        seconds = max(map(self._cooldowns.left, (conversation, *(rate.key for rate in rates))))
        if operation is Operation.SEND:
            seconds = max(seconds, self._cooldowns.left(order_scope(conversation)))
        return Blocker(seconds) if seconds else None
