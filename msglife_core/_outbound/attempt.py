"""One attempt at one part: prepare it, store that it begins, call the platform."""

from collections import OrderedDict
from collections.abc import Awaitable, Callable

import anyio

from .._model.failure import Failure, FailureKind, PlatformError, Posted
from .._model.intent import Intent, Progress, State
from .._model.part import Call, Operation, Prepared, Sent
from .._rules import ladder, outcomes
from .calls import call_for
from .gate import Gate, Permit
from .owner import Owner, is_ours
from .settle import Settler

_MOST_CALLBACKS = 10_000


class Callbacks:
    """Reply routes that live only in memory."""

    def __init__(self) -> None:
        self._by_name: OrderedDict[str, Callable[[Call], Awaitable[Sent]]] = OrderedDict()

    def add(self, name: str, callback: Callable[[Call], Awaitable[Sent]]) -> None:
        self._by_name[name] = callback
        if len(self._by_name) > _MOST_CALLBACKS:
            self._by_name.popitem(last=False)

    def get(self, name: str) -> Callable[[Call], Awaitable[Sent]]:
        if callback := self._by_name.get(name):
            return callback
        detail = "the reply's only route was a callback, which is no longer in memory"
        raise PlatformError(FailureKind.NOT_FOUND, detail, posted=Posted.NO)


class Attempter:
    def __init__(self, owner: Owner, gate: Gate, settler: Settler) -> None:
        self.callbacks = Callbacks()
        self._owner = owner
        self._channel = owner.account.channel
        self._gate = gate
        self._settler = settler

    def begin_at_once(self, intent: Intent) -> tuple[Call, Progress]:
        """For a first attempt, on a channel whose `prepare` does not wait."""
        call = call_for(intent, self._channel, self._owner.clock.now())
        prepared = None
        if "prepare" in self._channel.hooks:
            prepared = self._channel.prepare_at_once(call, self._owner.context)
        return call, self._begin(intent, call, prepared)

    async def attempt(self, intent: Intent, permit: Permit) -> None:
        """Take a pending part, or repeat an unknown one, as far as its outcome."""
        attempts, now = intent.progress.attempts, self._owner.clock.now()
        is_repeat = intent.progress.state is State.UNKNOWN_AFTER_SEND
        call = call_for(intent, self._channel, now)
        call.attempt = attempts.count + 1
        prepared, refusal = attempts.prepared, None
        try:
            if not call.maybe_posted and "prepare" in self._channel.hooks:
                with anyio.fail_after(self._channel.profile.call_timeout):
                    prepared = await self._channel.prepare(call, self._owner.context)
            begun = self._begin(intent, call, prepared)
        except Exception as error:
            known = self._owner.account.explain(error)
            refusal = Failure(known.kind, Posted.NO, known.detail, known.retry_after, known.scope)
            begun = outcomes.begin(intent.progress, prepared, now)

        if refusal:
            # Nothing is called, so there is nothing to store beforehand.
            intent.progress = begun
            self._gate.note_call(permit, refusal)
            return await self._settler.failed(intent, call, refusal)
        await self._settler.record(intent, begun)
        if is_repeat and not ladder.may_repeat(intent, self._owner.clock.now()):
            return await self.withhold(intent, call, "it was no longer safe to repeat")
        return await self.make_call(intent, call, permit)

    async def make_call(self, intent: Intent, call: Call, permit: Permit) -> None:
        """The attempt is stored. Call the platform, and have the outcome stored."""
        if not self._owner.store.lease.is_valid():
            return await self.withhold(intent, call, "this process was losing the account")
        try:
            outcome: Sent | Failure = await self._perform(call)
        except BaseException as error:
            if is_ours(error):
                raise
            outcome = self._owner.account.explain(error)
        self._gate.note_call(permit, outcome if isinstance(outcome, Failure) else None)
        if isinstance(outcome, Failure):
            return await self._settler.failed(intent, call, outcome)
        return await self._settler.sent(intent, call, outcome)

    def _begin(self, intent: Intent, call: Call, prepared: Prepared | None) -> Progress:
        call.prepared = prepared or call.prepared
        if call.part.operation is Operation.SEND:
            self._settler.echoes.expect(call)
        return outcomes.begin(intent.progress, prepared, self._owner.clock.now())

    async def _perform(self, call: Call) -> Sent:
        part, alarms = call.part, self._owner.alarms
        answer: object = None
        with anyio.CancelScope() as scope:
            alarms.set(self._channel.profile.call_timeout, scope.cancel)
            try:
                if part.callback and part.operation is Operation.SEND:
                    answer = await self.callbacks.get(part.callback)(call)
                else:
                    answer = await self._channel.perform(call, self._owner.context)
            finally:
                alarms.clear(scope.cancel)
        if scope.cancelled_caught:
            raise PlatformError(FailureKind.UNKNOWN, "the channel did not answer in time")
        if part.operation is not Operation.SEND:
            return Sent(part.target or ())
        if isinstance(answer, Sent) and answer.ids:
            return answer
        raise PlatformError(FailureKind.UNKNOWN, "the channel returned no message id")

    async def withhold(self, intent: Intent, call: Call, why: str) -> None:
        await self._settler.failed(intent, call, Failure(FailureKind.CANCELLED, Posted.NO, why))
