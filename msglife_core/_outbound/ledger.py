"""Storing an intent's progress, together with all that must happen because of it."""

from collections.abc import Sequence

from attrs import evolve

from .._model.intent import UNSETTLED, Attempts, Intent, Progress, Role, State
from .._model.part import Operation, Part
from .._plugins.channel import Channel
from .._store import followups, intents, signals
from .._store.database import Transaction
from .._store.followups import Followup
from .._store.signals import Signal
from .followups import is_lost_preview, owed_for
from .new_intents import preview_removal

_SECONDS_BETWEEN_REMOVALS = 300


def enter(
    tx: Transaction,
    intent: Intent,
    progress: Progress,
    parts: Sequence[Part] | None,
    channel: Channel,
    now: float,
) -> bool:
    """False, with nothing stored, if somebody else has changed the intent since it was read."""
    assert intent.id is not None
    if progress.state in UNSETTLED:
        return intents.save(tx, intent, progress, now, parts)
    if leaves_no_row(intent, progress):
        intents.remove(tx, intent.id)
        if intent.role is Role.CLEANUP and progress.state is State.ABANDONED:
            _remove_later(tx, intent, progress, now)
        return True
    if not intents.save(tx, intent, progress, now, parts):
        return False
    for kind in owed_for(intent, progress, channel):
        followups.owe(tx, intent.account, Followup(intent.id, kind))
    if removal := stale_preview_removal(intent, progress, now):
        intents.insert(tx, removal)
    return True


def _remove_later(tx: Transaction, removal: Intent, progress: Progress, now: float) -> None:
    """An unanswered removal steps out of its conversation's way, and comes back for one try."""
    due_at = now + _SECONDS_BETWEEN_REMOVALS
    if due_at < removal.expires_at:
        spent = Attempts(progress.attempts.count, maybes=progress.attempts.maybes)
        later = Progress(State.SCHEDULED, due_at, attempts=spent)
        intents.insert(tx, evolve(removal, progress=later, preview=None))
        signals.leave(tx, removal.account, Signal.OUTBOX, removal.conversation)


def leaves_no_row(intent: Intent, progress: Progress) -> bool:
    """Drafts and removals are of no interest once settled."""
    return intent.role is not Role.MESSAGE and not is_lost_preview(intent, progress)


def stale_preview_removal(intent: Intent, progress: Progress, now: float) -> Intent | None:
    """A preview goes only once the final that was sent in its stead is whole."""
    if not progress.replaces or progress.state is not State.SENT or intent.role is not Role.MESSAGE:
        return None
    first = intent.parts[0]
    if first.operation is Operation.EDIT:
        return None
    return preview_removal(
        intent.account, intent.conversation, now, message_id=progress.replaces, thread=first.thread
    )
