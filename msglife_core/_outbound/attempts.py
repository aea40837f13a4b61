"""One attempt at one part: prepare it, store that it begins, call the platform."""

from attrs import evolve

from .._model.errors import MsglifeError
from .._model.failure import Failure, FailureKind, PlatformError, Posted
from .._model.intent import Intent, Progress, State
from .._model.part import Call, Operation, Prepared, Sent
from .._plugins.channel import Channel
from .._plugins.context import Context
from .._plugins.guard import HookFailed
from .._rules import ladder, outcomes
from .._rules.clock_steps import has_clock_stepped
from .._runtime.moments import moment_on
from .._store.lease import Lease
from .callbacks import Callbacks
from .calls import call_for
from .echoes import EchoCache
from .limits import CallLimiter, Permit
from .record import Recorder
from .settle import Settler

_NO_ID = Failure(FailureKind.UNKNOWN, Posted.MAYBE, "the channel returned no message id")


class Attempts:
    """Makes every call that can post, edit, delete or react."""

    def __init__(
        self,
        channel: Channel,
        context: Context,
        lease: Lease,
        limits: CallLimiter,
        echoes: EchoCache,
        recorder: Recorder,
        settler: Settler,
    ) -> None:
        self.callbacks = Callbacks()
        self._channel = channel
        self._context = context
        self._clock = context.clock
        self._lease = lease
        self._limits = limits
        self._echoes = echoes
        self._recorder = recorder
        self._settler = settler

    def begin_now(self, intent: Intent) -> tuple[Call, Progress] | None:
        """Begin a first attempt for the commit that stores the intent, if that needs no waiting."""
        try:
            call = call_for(intent, self._channel, intent.created_at)
            prepared = self._channel.prepare_now(call, self._context)
        except MsglifeError:
            # `begin` meets the same error, and records it.
            return None
        if prepared is None or isinstance(prepared, Prepared):
            return call, self._begun(intent, call, prepared)
        return None

    async def begin(self, intent: Intent, bound: Intent, permit: Permit) -> Call | None:
        """Store that an attempt at `bound`, the intent as it is now to go, begins.

        None if it has ended already.
        """
        attempts, call = intent.progress.attempts, None
        is_repeat = intent.progress.state is State.UNKNOWN_AFTER_SEND
        parts = None if bound is intent else bound.parts
        prepared = attempts.prepared
        try:
            call = call_for(bound, self._channel, self._clock.now())
            call.attempt = attempts.count + 1
            if intent.audience and call.part.files:
                self._settler.uploads.fill_in(call)
            if not call.maybe_posted and "prepare" in self._channel.hooks:
                prepared = await self._channel.prepare(call, self._context)
        except (HookFailed, PlatformError) as error:
            refusal = evolve(error.failure, posted=Posted.NO)
            if call:
                self._limits.note_outcome(permit, refusal)
            begun = outcomes.begin(bound.progress, prepared, moment_on(self._clock))
            await self._recorder.record(intent, begun, parts)
            await self._settler.failed(intent, None, refusal)
            return None
        await self._recorder.record(intent, self._begun(bound, call, prepared), parts)
        if is_repeat and not self._may_still_repeat(intent):
            await self.withhold(intent, call, "it was no longer safe to repeat")
            return None
        return call

    async def make(self, intent: Intent, call: Call, permit: Permit) -> None:
        """The attempt is stored. Call the platform, and have the outcome stored."""
        if not self._lease.is_valid():
            return await self.withhold(intent, call, "this process was losing the account")
        self._limits.use(permit)
        part, channel = call.part, self._channel
        outcome: Sent | Failure
        try:
            if part.operation is not Operation.SEND:
                await channel.perform(call, self._context)
                outcome = Sent(part.target or ())
            else:
                answer = await (
                    channel.guard.run(
                        self._clock, channel.profile.call_timeout, self.callbacks.send, call=call
                    )
                    if part.callback
                    else channel.perform(call, self._context)
                )
                outcome = answer if isinstance(answer, Sent) and answer.ids else _NO_ID
        except HookFailed as failed:
            outcome = failed.failure
        if isinstance(outcome, Failure):
            self._limits.note_outcome(permit, outcome)
            return await self._settler.failed(intent, call, outcome)
        self._limits.note_outcome(permit, None)
        return await self._settler.sent(intent, call, outcome)

    async def withhold(self, intent: Intent, call: Call, why: str) -> None:
        await self._settler.failed(intent, call, Failure(FailureKind.CANCELLED, Posted.NO, why))

    def _begun(self, intent: Intent, call: Call, prepared: Prepared | None) -> Progress:
        call.prepared = prepared or call.prepared
        if intent.says_something:
            self._echoes.expect(call)
        return outcomes.begin(intent.progress, prepared, moment_on(self._clock))

    def _may_still_repeat(self, intent: Intent) -> bool:
        at = moment_on(self._clock)
        return ladder.may_repeat(intent, at.now) and not has_clock_stepped(
            intent.progress.attempts, at
        )
