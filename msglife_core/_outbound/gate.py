"""Whether a platform call may begin now. Every call of an account passes here."""

from __future__ import annotations

from collections.abc import Sequence
from weakref import WeakValueDictionary

import anyio

from .._model.failure import ACCOUNT_SCOPE, Failure, FailureKind
from .._model.part import Operation
from .._model.profile import Rate
from .._store.memory import Space
from .bell import Bell
from .breaker import Breaker
from .owner import Owner
from .pacing import Pacer

_LONG_HOLD = 60


class Permit:
    """The right to make one call. Hold it until the outcome is stored."""

    __slots__ = ("_gate", "conversation", "is_trial")

    def __init__(self, gate: Gate, conversation: str, is_trial: bool = False) -> None:
        self._gate = gate
        self.conversation = conversation
        self.is_trial = is_trial

    def __enter__(self) -> Permit:
        return self

    def __exit__(self, *_: object) -> None:
        self._gate.give_back(self)


class _Queue:
    """Those who wait for one rate limit wake one at a time, in order."""

    def __init__(self) -> None:
        self.front = anyio.Lock(fast_acquire=True)


class Gate:
    def __init__(self, owner: Owner) -> None:
        self.pacer = Pacer(owner.clock, owner.store.memory[Space.HOLD])
        self.breaker = Breaker(owner.clock)
        self.changed = Bell()
        """Rings whenever the attributes below change, or the breaker trips or resets."""
        self.is_open = False
        """The channel is open, identified and not paused."""
        self.is_wanted = False
        self.is_opening = True
        """Closed, but not for any known reason."""
        self.trouble: Failure | None = None
        """Why the whole account is getting nowhere: an outage, or a spent quota."""
        self.auth_failure: Failure | None = None
        self._owner = owner
        self._unstored_outcomes = 0
        self._calls = 0
        self._slots = anyio.Semaphore(
            owner.account.channel.profile.calls_in_flight, fast_acquire=True
        )
        self._one_trial = anyio.Semaphore(1, fast_acquire=True)
        self._queues: WeakValueDictionary[str, _Queue] = WeakValueDictionary()

    def open(self) -> None:
        self.is_open = True
        self.changed.ring()

    def close(self) -> None:
        self.is_open = self.is_opening = False
        self.changed.ring()

    def want(self) -> None:
        if not self.is_wanted:
            self.is_wanted = True
            self.changed.ring()

    def count_unstored_outcome(self, change: int) -> None:
        """No call begins while the outcome of another cannot be stored."""
        self._unstored_outcomes += change
        self.changed.ring()

    async def until_quiet(self) -> None:
        while self._calls:
            await self.changed.wait()

    def is_stuck(self, operation: Operation, conversation: str) -> bool:
        """Whether such a call waits for more than its turn."""
        if not self.is_open:
            return not self.is_opening
        if self.breaker.stops(conversation) and self.breaker.wait:
            return True
        return bool(self._hold(conversation, self._rates(operation, conversation)))

    def admits(self, operation: Operation, conversation: str, *, spare: bool = False) -> bool:
        """Whether such a call could begin at once. `spare` is for those that must yield."""
        return self._admits(conversation, self._rates(operation, conversation), spare)

    def try_enter(
        self, operation: Operation, conversation: str, *, spare: bool = False
    ) -> Permit | None:
        rates = self._rates(operation, conversation)
        if not self._admits(conversation, rates, spare):
            return None
        self._slots.acquire_nowait()
        return self._permit(conversation, rates)

    async def enter(self, operation: Operation, conversation: str) -> Permit:
        is_trial = False
        try:
            while True:
                rates = self._rates(operation, conversation)
                if not self._lets_through():
                    await self.changed.wait()
                elif seconds := self._hold(conversation, rates):
                    await self._owner.clock.sleep(seconds)
                elif self.breaker.stops(conversation) and not is_trial:
                    await self._one_trial.acquire()
                    is_trial = True
                    await self._until_probe_succeeds(conversation)
                elif is_trial and not self.breaker.is_tripped:
                    is_trial = False
                    self._one_trial.release()
                elif rate := self._full_rate(rates):
                    await self._wait_for(rate)
                else:
                    await self._slots.acquire()
                    if self._is_clear(conversation, rates, is_trial=is_trial):
                        return self._permit(conversation, rates, is_trial)
                    self._slots.release()
        except BaseException:
            if is_trial:
                self._one_trial.release()
            raise

    async def enter_to_read(self, conversation: str) -> Permit:
        """For a call that cannot post, and so needs no pacing and no trial."""
        while True:
            if not self._lets_through():
                await self.changed.wait()
            elif seconds := self._hold(conversation, ()):
                await self._owner.clock.sleep(seconds)
            else:
                await self._slots.acquire()
                if self.is_open:
                    return self._permit(conversation, ())
                self._slots.release()

    def give_back(self, permit: Permit) -> None:
        self._calls -= 1
        self._slots.release()
        if permit.is_trial:
            self._one_trial.release()
        if not self._calls and not self.is_open:
            self.changed.ring()

    def note_call(self, permit: Permit, failure: Failure | None) -> None:
        was_tripped, trouble = self.breaker.is_tripped, self.trouble
        self.breaker.note_call(permit.conversation, failure, was_trial=permit.is_trial)
        if failure:
            self.heed(failure, permit.conversation)
        is_long_hold = (
            failure and failure.scope == ACCOUNT_SCOPE and (failure.retry_after or 0) >= _LONG_HOLD
        )
        self.trouble = failure if is_long_hold or self.breaker.is_tripped else None
        if self.breaker.is_tripped != was_tripped or self.trouble != trouble:
            self.changed.ring()

    def heed(self, failure: Failure, conversation: str) -> None:
        """Do what a failure demands of all calls, whichever hook met it."""
        if failure.retry_after:
            self.pacer.hold(failure.scope or conversation, failure.retry_after)
        if failure.kind is FailureKind.AUTH:
            self.auth_failure = failure
            self.close()

    def _rates(self, operation: Operation, conversation: str) -> Sequence[Rate]:
        account = self._owner.account
        # Without pacing, rates matter only as the scopes of holds.
        if account.options.pace or self.pacer.has_holds:
            return account.channel.rates(operation, conversation)
        return ()

    def _lets_through(self) -> bool:
        if not self.is_open:
            self.want()
        return self.is_open and not self._unstored_outcomes

    def _hold(self, conversation: str, rates: Sequence[Rate]) -> float:
        return self.pacer.longest_hold((ACCOUNT_SCOPE, conversation), rates)

    def _full_rate(self, rates: Sequence[Rate], spare: bool = False) -> Rate | None:
        if self._owner.account.options.pace:
            for rate in rates:
                if self.pacer.delay(rate, spare=spare) or (spare and rate.key in self._queues):
                    return rate
        return None

    def _is_clear(
        self, conversation: str, rates: Sequence[Rate], *, is_trial: bool, spare: bool = False
    ) -> bool:
        return (
            self._lets_through()
            and (is_trial or not self.breaker.stops(conversation))
            and not self._hold(conversation, rates)
            and not self._full_rate(rates, spare)
        )

    def _admits(self, conversation: str, rates: Sequence[Rate], spare: bool) -> bool:
        is_clear = self._is_clear(conversation, rates, is_trial=False, spare=spare)
        return is_clear and self._slots.value > 0

    def _permit(self, conversation: str, rates: Sequence[Rate], is_trial: bool = False) -> Permit:
        self._calls += 1
        if self._owner.account.options.pace:
            self.pacer.count(rates)
        return Permit(self, conversation, is_trial)

    async def _wait_for(self, rate: Rate) -> None:
        queue = self._queues.setdefault(rate.key, _Queue())
        async with queue.front:
            while seconds := self.pacer.delay(rate):
                await self._owner.clock.sleep(seconds)

    async def _until_probe_succeeds(self, conversation: str) -> None:
        """The probe only earns one real call: a platform can answer it and still fail sends."""
        account, clock = self._owner.account, self._owner.clock
        while self.breaker.stops(conversation) and self.is_open:
            if seconds := self.breaker.wait:
                await self.changed.wait_at_most(clock, seconds)
                continue
            try:
                with anyio.fail_after(account.channel.profile.call_timeout):
                    await account.channel.probe(self._owner.context)
            except Exception as error:
                self.heed(account.explain(error), ACCOUNT_SCOPE)
                self.breaker.note_failed_probe()
            else:
                return
