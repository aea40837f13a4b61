"""The one path that every message, edit, reaction and preview takes to the platform."""

from collections.abc import Awaitable

from .._model.errors import StoreError
from .._model.intent import UNSETTLED, Intent, Role, State
from .._model.part import Call, Operation
from .._model.profile import Capability
from .._plugins.channel import Channel
from .._previews.book import PreviewBook
from .._rules import outcomes
from .._rules.clock_steps import distrust_clock
from .._rules.delivery import Action, Wait, next_action
from .._runtime.clock import Clock
from .._runtime.moments import moment_on
from .._store import intents
from .._store.database import InUse
from .._store.owned import OwnedStore
from .attempts import Attempts
from .limits import NEW_TASK, NEXT_TURN, Blocker, CallLimiter, Permit
from .lines import Conversation
from .record import SECONDS_WHILE_IN_USE, Recorder, Superseded
from .recovery import Recovery
from .unstored import Unstored
from .waiters import Waiters
from .wordings import Wordings


class Delivery:
    """Takes the intent at the front of a conversation as far as one platform call."""

    def __init__(
        self,
        channel: Channel,
        store: OwnedStore,
        limits: CallLimiter,
        previews: PreviewBook,
        attempts: Attempts,
        recovery: Recovery,
        recorder: Recorder,
        unstored: Unstored,
        waiters: Waiters,
        clock: Clock,
    ) -> None:
        self._unstored = unstored
        self.never_called: dict[str, Call] = {}
        """By token. A commit in doubt may have stored these as begun, but no call was made."""
        self.last_inherited = 0
        """A draft up to this id is from before this owner, and its writer may be dead."""
        self._channel = channel
        self._store = store
        self._limits = limits
        self._previews = previews
        self._wordings = Wordings(store, recorder, clock, channel.profile.lands_within)
        self._attempts = attempts
        self._recovery = recovery
        self._recorder = recorder
        self._waiters = waiters
        self._clock = clock

    def advance(self, conversation: Conversation) -> Awaitable[Blocker | None]:
        """What the scheduler runs. None once the head has settled, or if there is none."""
        if conversation.head:
            return self._deliver(conversation, conversation.head)
        return self._read_head_and_deliver(conversation)

    async def _read_head_and_deliver(self, conversation: Conversation) -> Blocker | None:
        conversation.head = intent = await self._read_head(conversation)
        if intent is None:
            return None
        conversation.context = context = self._waiters.context_of(intent)
        return await self._deliver(conversation, intent) if context is None else NEW_TASK

    async def _deliver(self, conversation: Conversation, intent: Intent) -> Blocker | None:
        blocker = None
        try:
            if call := conversation.begun:
                assert conversation.permit
                conversation.begun, blocker = None, NEXT_TURN
                await self._attempts.make(intent, call, conversation.permit)
            while intent.progress.state in UNSETTLED and not blocker:
                blocker = await self._take_step(conversation, intent)
        except Superseded:
            conversation.forget_head()
            return NEXT_TURN
        except InUse:
            return Blocker(SECONDS_WHILE_IN_USE)
        finally:
            if conversation.name in self._unstored:
                self._unstored.forget_settled(conversation.name)
        progress = intent.progress
        is_unsettled = progress.state in UNSETTLED
        is_underway = is_unsettled and bool(progress.receipts or progress.attempts.count)
        conversation.is_pinned = is_underway or conversation.name in self._unstored
        return blocker if is_unsettled else None

    async def _take_step(self, conversation: Conversation, intent: Intent) -> Blocker | None:
        """Do what `next_action` says. None if the next step may follow at once."""
        at, is_in_doubt = (
            moment_on(self._clock),
            intent.progress.attempts.first_maybe_at is not None,
        )
        action = next_action(
            intent,
            at,
            self._channel.profile,
            is_confirmed=is_in_doubt and self._recovery.confirmation_of(intent) is not None,
            can_reconcile=is_in_doubt and self._can_reconcile(intent),
        )
        match action:
            case Action.CALL:
                return await self._call(conversation, intent)
            case Wait(seconds):
                return Blocker(seconds)
            case Action.EXPIRE:
                await self._recorder.record(intent, outcomes.expire(intent.progress, at.now))
            case Action.DOUBT if call := self.never_called.pop(intent.token, None):
                await self._attempts.withhold(intent, call, "its commit was not confirmed")
            case Action.DOUBT:
                await self._recovery.doubt(intent)
            case Action.CONFIRM:
                await self._recovery.confirm(intent)
            case Action.DISTRUST_CLOCK:
                await self._recorder.record(intent, distrust_clock(intent.progress, at))
            case Action.HOLD:
                await self._recovery.hold(intent)
            case Action.RECONCILE | Action.RESEND:
                if isinstance(permit := self._permit(conversation, None), Blocker):
                    return permit
                if action is Action.RECONCILE:
                    await self._recovery.reconcile(intent)
                else:
                    await self._recovery.resend(intent, permit)
                return NEXT_TURN
        return None

    async def _call(self, conversation: Conversation, intent: Intent) -> Blocker | None:
        # Only now is it known whether a final edits its preview, or is sent afresh.
        if intent.is_correction:
            bound = await self._wordings.bind_correction(intent)
        elif not intent.upsert_key:
            bound = self._previews.bind(intent)
        elif (bound := await self._wordings.bind(intent)) is None:
            return None
        is_draft = intent.role is Role.DRAFT and intent.progress.state is State.PENDING
        permit = self._permit(conversation, bound.part.operation, spare=is_draft) if bound else None
        is_in_the_way = isinstance(permit, Blocker) or conversation.behind is not None
        is_inherited = intent.id is not None and intent.id <= self.last_inherited
        if bound is None or (is_draft and (is_in_the_way or is_inherited)):
            unneeded = outcomes.cancel(intent.progress, self._clock.now(), "not needed")
            await self._recorder.record(intent, unneeded)
            return None
        if not isinstance(permit, Permit):
            return permit
        if self._limits.needs_probe(permit):
            has_answered = await self._recovery.probe() is None
            self._limits.breaker.note_probe(succeeded=has_answered)
            return None if has_answered else NEXT_TURN
        if call := await self._attempts.begin(intent, bound, permit):
            await self._attempts.make(intent, call, permit)
        return NEXT_TURN

    def _permit(
        self, conversation: Conversation, operation: Operation | None, *, spare: bool = False
    ) -> Permit | Blocker:
        """The scheduler's, if it guessed the operation right. It releases either."""
        granted = conversation.permit
        if granted and operation is conversation.operation and self._limits.is_open:
            return granted
        conversation.operation, conversation.permit = operation, None
        if granted:
            self._limits.release(granted)
        answer = self._limits.ask(operation, conversation.name, spare=spare)
        if isinstance(answer, Permit):
            conversation.permit = answer
        return answer

    async def _read_head(self, conversation: Conversation) -> Intent | None:
        name, conversation.behind = conversation.name, None
        try:
            # Asked of the writer, so that it sees what was queued just before.
            head = await self._store.write(intents.head((self._store.account, name)))
        except StoreError:
            if name not in self._unstored:
                raise
            head = None
            conversation.note_behind(conversation.priority)
        if name in self._unstored:
            head = self._unstored.merge(name, head)
        if head is None:
            return None
        conversation.priority = head.intent.priority
        conversation.note_behind(head.behind)
        return head.intent

    def _can_reconcile(self, intent: Intent) -> bool:
        return Capability.RECONCILE_UNKNOWN_SEND in self._channel.capabilities_in(
            intent.conversation
        )
