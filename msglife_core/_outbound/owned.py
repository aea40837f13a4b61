"""The outbound side of an account, for as long as this process owns it."""

from contextvars import copy_context
from functools import partial

from .._model.errors import StoreError
from .._model.intent import Intent, Role, State
from .._model.log import log
from .._model.options import Priority
from .._model.part import Operation
from .._plugins.account import Account
from .._plugins.announcer import Announcer
from .._plugins.context import Context
from .._plugins.lifecycle import Lifecycle
from .._plugins.observers import Observers
from .._previews.book import PreviewBook
from .._rules import outcomes
from .._runtime.tasks import Tasks
from .._store import intents, outbox
from .._store.commits import Commit
from .._store.outbox import Inserted, NewIntent
from .._store.owned import OwnedStore
from .._store.state import Kind
from .._store.work import Together, Work
from .attempts import Attempts
from .backlog import Backlog
from .deadlines import Deadlines
from .deliver import Delivery
from .drafts import show_draft
from .echoes import EchoCache
from .feed import Feed
from .followups import Followups
from .limits import CallLimiter, Permit
from .lines import Conversation
from .record import Recorder
from .recovery import Recovery
from .reports import Reports
from .scheduler import Scheduler
from .settle import Settler
from .unstored import Unstored
from .uploads import Uploads
from .waiters import Waiters


class OwnedOutbox:
    """Builds the parts that deliver, and takes in the intents that this process accepts."""

    def __init__(
        self,
        account: Account,
        context: Context,
        store: OwnedStore,
        lifecycle: Lifecycle,
        observers: Observers,
        announcer: Announcer,
        waiters: Waiters,
        tasks: Tasks,
    ) -> None:
        channel, clock, cache = account.channel, context.clock, store.cache
        self._store, self._waiters, self.tasks = store, waiters, tasks
        self.limits = limits = CallLimiter(
            channel, lifecycle, clock, cache[Kind.COOLDOWN], is_paced=account.options.pace
        )
        self.previews = previews = PreviewBook(
            cache[Kind.PREVIEW], lambda part, chat: settler.can_mark(part, chat)
        )
        self.show_draft = partial(show_draft, channel=channel, context=context, limits=limits)
        self.echoes = echoes = EchoCache(account, cache, clock)
        self.followups = Followups(store, channel, context, lifecycle, observers, tasks)
        self.feed = feed = Feed(store, clock)
        recorder = Recorder(
            store,
            limits,
            previews,
            self.followups,
            announcer,
            waiters,
            clock,
            lands_within=channel.profile.lands_within,
            on_pending=lambda intent: self._deadlines.note(intent.deadline),
            on_recipient=feed.note,
            on_added=self._on_added,
        )
        self._losses = recorder.losses
        uploads = Uploads(cache[Kind.UPLOAD], clock)
        self._settler = settler = Settler(channel, context, echoes, previews, uploads, recorder)
        self._attempts = attempts = Attempts(
            channel, context, store.lease, limits, echoes, recorder, settler
        )
        recovery = Recovery(channel, context, store, limits, echoes, previews, recorder, settler)

        def expire(intent: Intent) -> None:
            tasks.start(recorder.record(intent, outcomes.expire(intent.progress, clock.now())))

        self._unstored = Unstored(clock, lambda name: self._scheduler.end_wait(name), expire)
        self._delivery = Delivery(
            channel,
            store,
            limits,
            previews,
            attempts,
            recovery,
            recorder,
            self._unstored,
            waiters,
            clock,
        )
        self._scheduler: Scheduler = Scheduler(
            self._delivery.advance,
            limits,
            Backlog(store),
            feed,
            clock,
            tasks,
            most_tasks=channel.profile.calls_in_flight,
        )
        self.when_stopped = self._scheduler.when_stopped
        self._deadlines: Deadlines = Deadlines(store, recorder, self._scheduler.wake, clock)
        self.reports = Reports(
            store, limits, self._scheduler, recovery, recorder, clock, channel.profile.call_timeout
        )
        self.callbacks = attempts.callbacks
        lifecycle.listeners.append(self._on_phase_change)

    @property
    def is_idle(self) -> bool:
        parts = self._scheduler, self._deadlines, self.followups, self.reports
        return all(part.is_idle for part in parts)

    @property
    def is_working(self) -> bool:
        """A call, or a hook that follows one, is in progress."""
        return bool(self.limits.calls_in_flight) or self.followups.is_running

    def start(self, in_doubt: list[tuple[str, Priority]], last_intent: int) -> None:
        """Take up what the store has queued, beginning with what may have a window to catch."""
        self._delivery.last_inherited = last_intent
        for conversation, priority in in_doubt:
            self._scheduler.wake(conversation, priority, is_pinned=True)
        self._scheduler.wake_all()
        self.tasks.keep(self._deadlines.keep_watch())
        self.tasks.keep(self.followups.keep_up())
        self.tasks.keep(self.reports.keep_up())

    def accept(
        self, new: NewIntent, in_same_commit: Work[object] | None = None
    ) -> Commit[Inserted]:
        """Store the intent. It is delivered whether or not the commit is awaited."""
        intent, conversation = new.intent, None
        is_due = intent.progress.state is State.PENDING
        is_free = is_due and self._scheduler.is_free(intent.conversation)
        if is_free:
            conversation = self._admit(new)
        work = outbox.insert(new)
        commit = self._store.write(Together(in_same_commit, work) if in_same_commit else work)
        if conversation:
            commit.then(partial(self._run_once_stored, conversation, new, commit))
            return commit
        self._deadlines.note(intent.deadline)
        if is_due and not is_free:
            self._scheduler.wake(intent.conversation, intent.priority)
        return commit

    def accept_unstored(self, intent: Intent) -> None:
        self._unstored.add(intent)
        self._scheduler.wake(intent.conversation, intent.priority, is_pinned=True)

    def wake(self, conversation: str, priority: Priority) -> None:
        """Somebody else has changed this conversation's intents."""
        self._scheduler.wake(conversation, priority)
        self._deadlines.note()
        self.followups.wakeup.notify()

    def wake_all(self) -> None:
        self._scheduler.wake_all()
        self._deadlines.note()
        self.followups.wakeup.notify()

    def takes_draft(self, conversation: str, operation: Operation) -> bool:
        """Drafts never queue: one is made only when it can go at once, and delays nothing."""
        if not self._scheduler.is_free(conversation):
            return False
        answer = self.limits.ask(operation, conversation, spare=True)
        if isinstance(answer, Permit):
            self.limits.release(answer)
        return isinstance(answer, Permit)

    async def receipted_ids(self, conversation: str) -> set[str]:
        stored = await self._store.read(
            lambda tx: intents.receipted_ids(tx, self._store.account, conversation)
        )
        unrecorded = {id for where, id in self._settler.unrecorded_ids if where == conversation}
        return stored | unrecorded | self.previews.message_ids(conversation)

    def report_losses(self) -> None:
        """The account is being given up, and what lived only in memory goes no further."""
        self._losses.report()
        for intent in self._unstored:
            log.warning("A message to %s was not stored, and is lost unsent.", intent.result().to)
            self._waiters.tell_lost(intent)

    def _admit(self, new: NewIntent) -> Conversation | None:
        """Hand a free conversation to the scheduler, and return it if it may call at once.

        Its attempt is then begun here if it can be, so that one commit stores both.
        """
        intent = new.intent
        bound = self.previews.bind(intent)
        conversation = Conversation(intent.conversation, intent.priority)
        conversation.operation = (bound or intent).parts[0].operation
        if not self._scheduler.admit(conversation, is_spare=intent.role is Role.DRAFT):
            return None
        assert conversation.permit
        conversation.context = copy_context()
        # A repeated key would leave an echo expected of a send that never happens.
        may_be_repeat = intent.key and self.echoes.is_used
        may_begin = not may_be_repeat and not self.limits.needs_probe(conversation.permit)
        if (
            bound
            and may_begin
            and not intent.upsert_key
            and (begun := self._attempts.begin_now(bound))
        ):
            conversation.begun, progress = begun
            new.begun = bound.with_progress(progress)
        return conversation

    def _run_once_stored(
        self, conversation: Conversation, new: NewIntent, commit: Commit[Inserted]
    ) -> None:
        if new.begun and not commit.error and commit.value.is_begun:
            new.begun.id = commit.value.id
            conversation.head = new.begun
        else:
            if call := conversation.begun:
                self.echoes.withdraw(call)
                if isinstance(commit.error, StoreError) and commit.error.maybe_stored:
                    self._delivery.never_called[new.intent.token] = call
            conversation.forget_head()
            self._deadlines.note(new.intent.expires_at)
        self._scheduler.run(conversation)

    def _on_added(self, intent: Intent, is_stored: bool) -> None:
        if intent.progress.state is State.SCHEDULED:
            self._deadlines.note(intent.deadline)
        elif is_stored:
            self._scheduler.wake(intent.conversation, intent.priority)
        else:
            self.accept_unstored(intent)

    def _on_phase_change(self) -> None:
        if self.limits.is_open:
            self._scheduler.recheck_stoppages()
        self.followups.wakeup.notify()
