"""The only place where an owner stores an intent's progress, and acts on its settling."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import copy_context

from .._model.errors import StoreError
from .._model.intent import UNSETTLED, WAITING, Intent, Progress, Role, State
from .._model.log import log
from .._model.part import Part
from .._plugins.announcer import Announcer
from .._previews.book import PreviewBook
from .._runtime.clock import Clock
from .._store import outbox
from .._store.database import InUse
from .._store.followups import FollowupKind
from .._store.outbox import Update
from .._store.owned import OwnedStore
from .._store.work import Stage, in_stage
from .followups import Followups
from .limits import CallLimiter
from .losses import Losses
from .updates import correction_for, is_lost_preview, update_for, update_for_late_draft
from .waiters import Waiters

SECONDS_WHILE_IN_USE = 1
"""Between two tries at an intent that a caller's open transaction holds."""


class Superseded(Exception):
    """Somebody else changed the intent, which must be read again."""


class Recorder:
    """Live, recovered and reconciled sends all end here, and so have the same effects.

    Args:
        on_pending: Told of an intent that waits again, and so may expire or come due.
        on_recipient: Told of a broadcast's intent, after each of its attempts.
        on_added: Told of an intent that another's progress has added, and whether it is stored.
    """

    def __init__(
        self,
        store: OwnedStore,
        limits: CallLimiter,
        previews: PreviewBook,
        followups: Followups,
        announcer: Announcer,
        waiters: Waiters,
        clock: Clock,
        *,
        lands_within: float,
        on_pending: Callable[[Intent], None],
        on_recipient: Callable[[Intent], None],
        on_added: Callable[[Intent, bool], None],
    ) -> None:
        self.losses = Losses(clock)
        self._store = store
        self._limits = limits
        self._previews = previews
        self._followups = followups
        self._announcer = announcer
        self._waiters = waiters
        self._clock = clock
        self._lands_within = lands_within
        self._on_pending = on_pending
        self._on_recipient = on_recipient
        self._on_added = on_added

    async def record(
        self, intent: Intent, progress: Progress, parts: Sequence[Part] | None = None
    ) -> None:
        """Store the new progress, however long the store is away, and only then adopt it."""
        update = self._update(intent, progress, parts)
        if intent.id is None:
            with suppress(StoreError):
                await self._store.save_cache()
        elif not await self._store.write_until_committed(
            outbox.update(update), self._limits.closed_meanwhile
        ):
            # A try that seemed to fail may have been stored, with what it owes.
            self._followups.wakeup.notify()
            raise Superseded
        if self._adopt(update):
            # The channel's own effects keep the conversation's order, and are part of the result.
            if FollowupKind.AFTER_COMMIT in update.owed:
                await self._followups.run_after_commit(intent)
            self._tell(update)

    async def record_all(self, changes: Sequence[tuple[Intent, Progress]]) -> bool:
        """In one commit, passing over any that somebody else has changed.

        False if it has also passed over some that a caller's open transaction holds.
        """
        updates = [self._update(intent, progress, None) for intent, progress in changes]
        write = self._store.write_until_committed
        update_all = in_stage(Stage.UPDATES, lambda tx: outbox.update.run(tx, updates))
        saved: Sequence[bool | BaseException]
        try:
            saved = await write(update_all) if updates else []
        except InUse:
            each = (write(outbox.update(update)) for update in updates)
            saved = await asyncio.gather(*each, return_exceptions=True)
        for update, is_saved in zip(updates, saved, strict=True):
            if is_saved is not True:
                self._followups.wakeup.notify()
            elif self._adopt(update):
                if FollowupKind.AFTER_COMMIT in update.owed:
                    self._followups.wakeup.notify()
                self._tell(update)
        return all(isinstance(each, bool) for each in saved)

    def _update(self, intent: Intent, progress: Progress, parts: Sequence[Part] | None) -> Update:
        now, has_after_commit = self._clock.now(), self._followups.has_after_commit
        update = update_for(intent, progress, now, parts, has_after_commit=has_after_commit)
        update.can_wait = intent.progress.is_recallable
        if progress.state is State.UNKNOWN_AFTER_SEND:
            update.then = correction_for(intent, progress, self._lands_within)
        if intent.preview and progress.state not in UNSETTLED:
            is_forgotten = self._previews.get(intent.conversation, intent.preview) is None
            if is_forgotten and intent.role is Role.DRAFT and progress.state is State.SENT:
                return update_for_late_draft(intent, progress, now)
            if intent.id is None and intent.role is Role.MESSAGE and update.then:
                # The removal lives only in memory too, so the preview is remembered until then.
                update.then.intent.preview = intent.preview
            else:
                self._previews.settle(intent, progress)
        return update

    def _adopt(self, update: Update) -> bool:
        """Apply a stored update to the intent in memory. Return whether it has settled."""
        intent, state = update.intent, update.progress.state
        intent.progress, intent.revision = update.progress, update.revision + 1
        if update.parts is not None:
            intent.parts = tuple(update.parts)
        if update.expires_at:
            intent.expires_at = update.expires_at
        if state in WAITING:
            self._on_pending(intent)
        if intent.audience and state is not State.SENDING:
            self._on_recipient(intent)
        if update.then:
            self._on_added(update.then.intent, intent.id is not None)
        return state not in UNSETTLED

    def _tell(self, update: Update) -> None:
        """Observers start first, so one that does not wait has run when the caller goes on."""
        intent = update.intent
        if intent.progress.state is not State.SENT:
            if intent.audience:
                self.losses.add(intent)
            elif not (intent.upsert_key and intent.progress.state is State.CANCELLED):
                _warn_of(intent)
            if FollowupKind.UNDELIVERED in update.owed:
                # Its fallback may have been stored, with a signal for an owner in this process.
                self._store.changed.notify()
                variables = self._waiters.context_of(intent)
                self._followups.start_undelivered(intent, variables)
        elif intent.role is Role.MESSAGE and self._announcer.is_heard("message_sent"):
            self._announcer.announce("message_sent", copy_context(), result=intent.result())
        self._waiters.tell(intent)


def _warn_of(intent: Intent) -> None:
    result = intent.result()
    if intent.role is Role.MESSAGE:
        held = intent.progress.state is State.HELD and intent.id
        log.warning("%s.%s", result, " It is held for an operator." if held else "")
    elif is_lost_preview(intent, intent.progress):
        log.warning("An unfinished preview may stand in %s: %s.", result.to, result.failure)
    elif intent.is_correction:
        if intent.progress.state is State.FAILED:
            log.warning("An upsert in %s may show an older wording: %s.", result.to, result.failure)
    elif intent.role is Role.CLEANUP and result.failure:
        log.warning("A preview in %s could not be removed: %s.", result.to, result.failure)
