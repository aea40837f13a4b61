"""Running the durable hooks, `after_commit` and `message_undelivered`, at least once."""

import asyncio
import math
from contextlib import nullcontext
from contextvars import Context as Variables
from contextvars import copy_context
from functools import partial

from attrs import evolve

from .._model.errors import StoreError
from .._model.failure import Failure, FailureKind, Posted
from .._model.intent import UNSETTLED, Intent, State
from .._model.log import log
from .._model.receipt import Receipt
from .._plugins.channel import Channel
from .._plugins.context import Context
from .._plugins.guard import HookFailed
from .._plugins.lifecycle import Lifecycle
from .._plugins.observers import Observers
from .._rules.account import Phase
from .._rules.backoff import backoff
from .._runtime.tasks import Tasks, failure_of
from .._runtime.wakeup import Wakeup
from .._store import followups, intents, outbox
from .._store.followups import Followup, FollowupKind
from .._store.outbox import Update
from .._store.owned import OwnedStore
from .._store.work import Transaction
from .restating import message_of

_MOST_AT_ONCE = 50
_LONGEST_WAIT = 300
_CANCELLED = Failure(FailureKind.CANCELLED, Posted.NO, "the hook cancelled its own task")


class Followups:
    """Each is owed in the store from the commit that settles its intent, until it has run."""

    def __init__(
        self,
        store: OwnedStore,
        channel: Channel,
        context: Context,
        lifecycle: Lifecycle,
        observers: Observers,
        tasks: Tasks,
    ) -> None:
        self.has_after_commit = "after_commit" in channel.hooks
        self.wakeup = Wakeup()
        """Notify it when the store may owe something that nobody here is running."""
        self._store = store
        self._channel = channel
        self._context = context
        self._clock = context.clock
        self._lifecycle = lifecycle
        self._observers = observers
        self._tasks = tasks
        self._running: set[tuple[str, FollowupKind]] = set()
        self._kinds = [FollowupKind.AFTER_COMMIT] if self.has_after_commit else []
        # Otherwise they stay owed, for a process that has such an observer.
        if "message_undelivered" in observers.hooks:
            self._kinds.append(FollowupKind.UNDELIVERED)
        self._is_sweeping = bool(self._kinds)
        self._may_owe_more = False
        # One message's files are in memory at a time.
        self._reading_files = asyncio.Lock()

    @property
    def is_idle(self) -> bool:
        return not (self._is_sweeping or self._running)

    @property
    def is_running(self) -> bool:
        return bool(self._running)

    async def keep_up(self) -> None:
        """Run what a crash, a failure or another process has left owed."""
        while self._kinds:
            seen, self._is_sweeping = self.wakeup.count, True
            wait = min([await self._sweep(kind) for kind in self._kinds])
            self._is_sweeping = seen != self.wakeup.count
            await self.wakeup.wait_at_most(self._clock, wait, seen)

    async def catch_up_channel(self) -> None:
        """Run the channel's own effects, on which admitting the next events may depend."""
        if self.has_after_commit:
            await self._sweep(FollowupKind.AFTER_COMMIT)

    async def run_after_commit(self, intent: Intent) -> None:
        if task := self._start(intent, FollowupKind.AFTER_COMMIT, variables=copy_context()):
            # Its caller may be a channel's task, whose cancellation must not reach it.
            await asyncio.wait([task])

    def start_undelivered(self, intent: Intent, variables: Variables | None) -> None:
        if intent.id is None or len(self._running) < _MOST_AT_ONCE:
            self._start(intent, FollowupKind.UNDELIVERED, variables=variables)
        else:
            self.wakeup.notify()

    def _start(
        self,
        intent: Intent,
        kind: FollowupKind,
        failures: int = 0,
        variables: Variables | None = None,
    ) -> asyncio.Task[None] | None:
        """None if it is running already, or this process cannot run it now."""
        if kind not in self._kinds or (intent.token, kind) in self._running:
            return None
        if kind is FollowupKind.AFTER_COMMIT and not self._lifecycle.is_open:
            self._lifecycle.want()
            return None
        self._running.add((intent.token, kind))
        # A task apart from the one that stores the outcome, in case the hook cancels it.
        hook = self._tasks.start(self._call_hook(intent, kind), variables)
        return self._tasks.keep(self._store_outcome(intent, kind, failures, hook))

    async def _sweep(self, kind: FollowupKind) -> float:
        """Run those that are due, and return the seconds until more are."""
        while self._lifecycle.phase is not Phase.RETIRED:
            due, wait = await self._store.write_until_committed(partial(self._read_page, kind))
            started = []
            for intent, failures in due:
                if task := self._start(intent, kind, failures):
                    started.append(task)
                    # A conversation's effects keep their order.
                    if kind is FollowupKind.AFTER_COMMIT:
                        await asyncio.wait([task])
            if not started:
                # A full page that is already running may hide more behind it.
                self._may_owe_more |= len(due) == _MOST_AT_ONCE
                return wait
            await asyncio.wait(started)
        return math.inf

    def _read_page(
        self, kind: FollowupKind, tx: Transaction
    ) -> tuple[list[tuple[Intent, int]], float]:
        now, due, wait = self._clock.now(), dict[int | None, int](), math.inf
        for followup in followups.earliest(tx, self._store.account, kind, _MOST_AT_ONCE):
            # A longer wait than any that is ever set means that the clock went back.
            if 0 < followup.due_at - now <= _LONGEST_WAIT:
                wait = min(wait, followup.due_at - now)
            else:
                due[followup.intent] = followup.failures
        found = intents.by_ids(tx, [id for id in due if id]) if due else []
        return [(intent, due[intent.id]) for intent in found], wait

    async def _call_hook(self, intent: Intent, kind: FollowupKind) -> Failure | None:
        receipts = intent.progress.receipts
        if kind is FollowupKind.UNDELIVERED:
            # It may have been confirmed or retried before anybody could be told.
            is_news = intent.progress.state not in (*UNSETTLED, State.SENT)
            if is_news and not await self._tell_undelivered(intent):
                return Failure(FailureKind.UNKNOWN, Posted.NO, "an observer failed")
            return None
        try:
            parts = intent.parts[: len(receipts)]
            await self._channel.after_commit(
                intent.conversation, parts, Receipt(receipts), self._context
            )
        except HookFailed as failed:
            log.warning("after_commit failed for message %s: %s", intent.id, failed.failure)
            return failed.failure
        return None

    async def _tell_undelivered(self, intent: Intent) -> bool:
        parts = intent.parts if self._observers.read_undelivered else ()
        async with self._reading_files if any(part.files for part in parts) else nullcontext():
            try:
                message = await message_of(parts, self._context)
            except StoreError:
                # Retention removes files sooner than an observer may get to hear of them.
                message = await message_of([evolve(p, files=()) for p in parts], self._context)
            return await self._observers.tell(
                "message_undelivered", result=intent.result(), message=message
            )

    async def _store_outcome(
        self, intent: Intent, kind: FollowupKind, failures: int, hook: asyncio.Task[Failure | None]
    ) -> None:
        try:
            await asyncio.wait([hook])
            failure = _CANCELLED if failure_of(hook) else hook.result()
            if kind is FollowupKind.AFTER_COMMIT and (failure or failures):
                await self._note_side_effect(intent, failure)
            if intent.id is None:
                return
            if failure:
                wait = backoff(failures + 1, self._clock.jitter(), first=1, longest=_LONGEST_WAIT)
                again = Followup(
                    intent.id, intent.account, kind, failures + 1, self._clock.now() + wait
                )
                await self._store.write_until_committed(followups.owe(again))
                self.wakeup.notify()
            elif not await self._store.write_until_committed(
                followups.discharge((intent.id, kind, intent.revision))
            ):
                self.wakeup.notify()
        finally:
            self._running.discard((intent.token, kind))
            if self._may_owe_more:
                self._may_owe_more = False
                self.wakeup.notify()

    async def _note_side_effect(self, intent: Intent, failure: Failure | None) -> None:
        if intent.progress.state is State.SENT:
            progress = evolve(intent.progress, side_effect_failure=failure)
            if intent.id is not None:
                update = Update(intent, intent.revision, progress, self._clock.now())
                await self._store.write_until_committed(outbox.update(update))
            intent.progress = progress
            intent.revision += 1
