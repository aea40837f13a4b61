"""Finding out what became of a part that may have been posted, or else marking or holding it."""

from contextlib import suppress
from functools import partial

from attrs import evolve
from cachetools import FIFOCache

from .._model.failure import ACCOUNT_SCOPE, Failure, FailureKind, PlatformError, Posted
from .._model.intent import Intent, Progress, Role, State
from .._model.part import Call, NotSent, Part, Sent, Unresolved, Verdict
from .._plugins.channel import Channel
from .._plugins.context import Context
from .._plugins.guard import HookFailed
from .._previews.book import PreviewBook
from .._rules import ladder, outcomes
from .._rules.clock_steps import note_step_during_call
from .._rules.transitions import Step
from .._runtime.moments import moment_on
from .._store import intents
from .._store.owned import OwnedStore
from .._store.work import Transaction
from .calls import call_for
from .echoes import EchoCache
from .limits import CallLimiter, Permit
from .record import Recorder, Superseded
from .settle import Settler

_CUT_SHORT = Failure(FailureKind.UNKNOWN, Posted.MAYBE, "the process ended during the call")
_MOST_CONFIRMATIONS = 1000


class Recovery:
    """The steps that `next_action` can name for an intent in doubt."""

    def __init__(
        self,
        channel: Channel,
        context: Context,
        store: OwnedStore,
        limits: CallLimiter,
        echoes: EchoCache,
        previews: PreviewBook,
        recorder: Recorder,
        settler: Settler,
    ) -> None:
        self._channel = channel
        self._context = context
        self._clock = context.clock
        self._store = store
        self._limits = limits
        self._echoes = echoes
        self._previews = previews
        self._recorder = recorder
        self._settler = settler
        self._confirmed = FIFOCache[tuple[str, str | None], Sent](_MOST_CONFIRMATIONS)

    async def doubt(self, intent: Intent) -> None:
        """Take on an attempt whose outcome was never stored."""
        at, caller_may_live = moment_on(self._clock), self._store.lease.predecessor_may_live
        ended_by = intent.progress.attempts.started_at + self._channel.profile.call_timeout
        progress = outcomes.interrupt(
            intent.progress,
            _CUT_SHORT,
            at.now,
            ended_at=at.now if caller_may_live else min(at.now, ended_by),
            caller_may_live=caller_may_live,
        )
        self._previews.mark_not_last(intent.conversation, intent.part.thread, but=intent.preview)
        await self._recorder.record(intent, note_step_during_call(progress, at))

    def note_confirmation(self, conversation: str, nonce: str, sent: Sent) -> None:
        self._confirmed[conversation, nonce] = sent

    def confirmation_of(self, intent: Intent) -> Sent | None:
        attempts = intent.progress.attempts
        if attempts.first_maybe_at is None or not attempts.prepared:
            return None
        return self._confirmed.get((intent.conversation, attempts.prepared.nonce))

    async def confirm(self, intent: Intent) -> None:
        if sent := self.confirmation_of(intent):
            await self._settler.sent(intent, self._last_call(intent), sent, "confirmed by an event")

    async def confirm_held(self, conversation: str) -> list[Intent]:
        """Settle the conversation's held intents that an event has confirmed, and return them."""
        account = self._store.account
        held = await self._store.read(
            lambda tx: intents.troubled(tx, account, conversation, State.HELD)
        )
        confirmed = [intent for intent in held if self.confirmation_of(intent)]
        for intent in confirmed:
            with suppress(Superseded):
                await self.confirm(intent)
        return confirmed

    async def reconcile(self, intent: Intent) -> None:
        profile, progress = self._channel.profile, intent.progress
        call, asked_at = self._last_call(intent), self._clock.now()
        verdict = await self._ask(intent, call) if call else Unresolved("it cannot be encoded")
        if isinstance(verdict, Sent):
            await self._settler.sent(intent, call, verdict, "found on the platform")
        elif isinstance(verdict, NotSent) and ladder.is_proof(progress.attempts, asked_at, profile):
            absent = ladder.prove_absent(progress, verdict, self._clock.now())
            if progress.attempts.caller_may_live:
                await self._queue_copy(intent, absent)
            else:
                assert call
                self._echoes.withdraw(call)
                await self._recorder.record(intent, absent)
        # A question that a revoked token cut short does not count.
        elif self._limits.is_open:
            is_down = isinstance(verdict, Unresolved) and await self.probe() is not None
            await self._ask_later(intent, verdict.detail, is_down=is_down)

    async def resend(self, intent: Intent, permit: Permit) -> None:
        """Only if the platform is up, since copies sent into an outage would use up the resends."""
        if failure := await self.probe():
            self._limits.note_outcome(permit, failure)
            await self._ask_later(intent, f"the platform is down: {failure.detail}", is_down=True)
        else:
            now, jitter = self._clock.now(), self._clock.jitter()
            await self._queue_copy(intent, ladder.resend(intent.progress, now, jitter))

    async def hold(self, intent: Intent) -> None:
        now = self._clock.now()
        if intent.role is Role.MESSAGE:
            progress = ladder.hold(intent.progress, now)
        else:
            progress = outcomes.move(intent.progress, Step.CANCELLED, now, "not pursued")
        await self._recorder.record(intent, progress)

    async def probe(self) -> Failure | None:
        """Make the channel's harmless call."""
        try:
            await self._channel.probe(self._context)
        except HookFailed as failed:
            self._limits.apply_failure(failed.failure, ACCOUNT_SCOPE)
            return failed.failure
        return None

    async def _ask_later(self, intent: Intent, why: str, *, is_down: bool) -> None:
        now, jitter, profile = self._clock.now(), self._clock.jitter(), self._channel.profile
        later = ladder.ask_later(intent.progress, why, now, jitter, profile)
        if is_down and now < intent.expires_at:
            later = ladder.restart_asking(later)
        await self._recorder.record(intent, later)

    async def _queue_copy(self, intent: Intent, progress: Progress) -> None:
        current = intent.part
        if intent.role is Role.MESSAGE and self._settler.can_mark(current, intent.conversation):
            parts = [evolve(p, is_copy=True) if p is current else p for p in intent.parts]
            await self._recorder.record(intent, progress, parts)
        else:
            await self.hold(intent)

    def _last_call(self, intent: Intent) -> Call | None:
        """None if the channel can no longer encode what it once sent."""
        with suppress(PlatformError):
            return call_for(intent, self._channel, self._clock.now())
        return None

    async def _ask(self, intent: Intent, call: Call) -> Verdict:
        try:
            verdict = await self._channel.reconcile(call, self._context)
        except HookFailed as failed:
            self._limits.apply_failure(failed.failure, intent.conversation)
            return Unresolved(failed.failure.detail)
        if isinstance(verdict, NotSent | Unresolved):
            return evolve(verdict, detail=self._channel.guard.tidy(verdict.detail))
        if not isinstance(verdict, Sent) or not verdict.ids:
            return Unresolved("the channel gave no verdict")
        if verdict.by_content and await self._store.read(partial(_has_twin, intent)):
            return Unresolved("an identical message is unsettled too")
        return verdict


def _has_twin(intent: Intent, tx: Transaction) -> bool:
    """Whether a match by content could belong to another part that may have been posted."""
    return any(
        other.parts and _looks(other.part) == _looks(intent.part)
        for state in (State.HELD, State.ABANDONED)
        for other in intents.troubled(tx, intent.account, intent.conversation, state)
    )


def _looks(part: Part) -> object:
    return part.text.text, part.thread, part.poll, [(file.name, file.size) for file in part.files]
