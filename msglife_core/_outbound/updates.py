"""What must be stored together with an intent's new progress, whoever stores it."""

from collections.abc import Sequence

from attrs import evolve

from .._model.intent import UNDELIVERED, UNSETTLED, Attempts, Intent, Progress, Role, State
from .._model.part import Operation, Part
from .._store.followups import FollowupKind
from .._store.outbox import NewIntent, Update
from .new_intents import new_intent, preview_removal

_SECONDS_BETWEEN_REMOVALS = 300


def update_for(
    intent: Intent,
    progress: Progress,
    now: float,
    parts: Sequence[Part] | None = None,
    *,
    has_after_commit: bool,
) -> Update:
    revision = intent.revision
    if progress.state in UNSETTLED:
        ttl = intent.progress.ttl
        expires_at = now + ttl if ttl and not progress.ttl else None
        return Update(intent, revision, progress, now, parts, expires_at=expires_at)
    if intent.role is Role.MESSAGE:
        owed = _owed_for_message(intent, progress, has_after_commit)
        removal = _removal_of_replaced_preview(intent, progress, now) if progress.replaces else None
        return Update(intent, revision, progress, now, parts, owed, removal)
    if is_lost_preview(intent, progress):
        return Update(intent, revision, progress, now, parts, [FollowupKind.UNDELIVERED])
    # Drafts and removals are of no interest once settled.
    again = _later_removal(intent, progress, now)
    return Update(intent, revision, progress, now, then=again, removes_row=True)


def update_for_late_draft(draft: Intent, progress: Progress, now: float) -> Update:
    """Its final has overtaken it, unstored, so a preview that it has made is removed."""
    id = progress.receipts[0].platform_message_ids[0]
    removal = None if progress.replaces else _removal(draft, id, now)
    return Update(draft, draft.revision, progress, now, then=removal, removes_row=True)


def correction_for(intent: Intent, progress: Progress, lands_within: float) -> NewIntent | None:
    """The correction for an upsert's edit that is newly in doubt, due once the edit cannot land."""
    is_new_doubt = progress.attempts.maybes > intent.progress.attempts.maybes
    is_of_upsert = intent.upsert_key or intent.is_correction
    if not (is_new_doubt and is_of_upsert and intent.part.operation is Operation.EDIT):
        return None
    due_at = progress.attempts.last_maybe_at + lands_within
    lead, boot = progress.attempts.clock_lead, progress.attempts.boot
    correction = new_intent(
        intent.account,
        intent.conversation,
        (intent.part,),
        progress.attempts.last_maybe_at,
        role=Role.CLEANUP,
        priority=intent.priority,
        progress=Progress(State.SCHEDULED, due_at, attempts=Attempts(clock_lead=lead, boot=boot)),
    )
    # The write that stores it may be repeated.
    correction.key = f"msglife-correction:{correction.token}"
    return NewIntent(correction, signals_owner=True)


def is_lost_preview(intent: Intent, progress: Progress) -> bool:
    """A preview may stand in the chat, and its id is not known."""
    return intent.role is Role.DRAFT and progress.state is State.ABANDONED and not progress.replaces


def _owed_for_message(
    intent: Intent, progress: Progress, has_after_commit: bool
) -> list[FollowupKind]:
    owed = []
    if has_after_commit and progress.receipts:
        says_something = intent.parts[0].operation is Operation.SEND or progress.replaces
        owed += [FollowupKind.AFTER_COMMIT] if says_something else []
    if progress.state in UNDELIVERED:
        owed.append(FollowupKind.UNDELIVERED)
    return owed


def _removal_of_replaced_preview(final: Intent, progress: Progress, now: float) -> NewIntent | None:
    """A preview goes only once the final that was sent in its stead is whole."""
    is_replaced = progress.state is State.SENT and final.parts[0].operation is not Operation.EDIT
    return _removal(final, progress.replaces, now) if is_replaced else None


def _removal(cause: Intent, message_id: str | None, now: float) -> NewIntent:
    removal = preview_removal(
        cause.account,
        cause.conversation,
        now,
        message_id=message_id,
        thread=cause.parts[0].thread,
        route=cause.parts[0].route,
        priority=cause.priority,
    )
    return NewIntent(removal)


def _later_removal(removal: Intent, progress: Progress, now: float) -> NewIntent | None:
    """An unanswered removal steps out of its conversation's way, and comes back for one try."""
    due_at = now + _SECONDS_BETWEEN_REMOVALS
    is_unanswered = removal.role is Role.CLEANUP and progress.state is State.ABANDONED
    if not is_unanswered or due_at >= removal.expires_at:
        return None
    spent = Attempts(progress.attempts.count, maybes=progress.attempts.maybes)
    later = Progress(State.SCHEDULED, due_at, attempts=spent)
    return NewIntent(evolve(removal, progress=later, preview=None), signals_owner=True)
