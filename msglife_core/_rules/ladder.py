"""What to do about a part that may have been posted: repeat it, ask, resend it, or hold it."""

import math

from attrs import evolve

from .._model.failure import Failure, FailureKind, Posted
from .._model.intent import Attempts, Intent, Progress, Role
from .._model.options import OnUnknown
from .._model.part import NotSent, Operation
from .._model.profile import Profile
from .backoff import backoff
from .outcomes import move
from .transitions import Step

MOST_RESENDS = 3
# A rate limit that only might hide a post is almost always an ordinary one, and uses up none.
_MOST_FREE_RESENDS = 20
# A preview stands in its final's way, so it gets little patience.
_MOST_DRAFT_ATTEMPTS = 5
# An edit, delete or reaction is always safe to repeat, but its conversation waits meanwhile.
_MOST_UNANSWERED_CHANGES = 10
# The request needs time to arrive before the window closes.
_WINDOW_MARGIN = 1.0


def may_repeat(intent: Intent, now: float) -> bool:
    """Whether the same call, made now, cannot post a second copy."""
    attempts = intent.progress.attempts
    if not attempts.may_repeat or attempts.first_maybe_at is None or now >= intent.expires_at:
        return False
    if intent.part.operation is not Operation.SEND:
        # Repeating a draft edit would not stop the first from landing late.
        return intent.role is not Role.DRAFT and attempts.maybes < _MOST_UNANSWERED_CHANGES
    if intent.role is Role.DRAFT and attempts.count > _MOST_DRAFT_ATTEMPTS:
        return False
    window = attempts.prepared.repeat_safe_for if attempts.prepared else 0
    return window == math.inf or 0 <= now - attempts.first_maybe_at < window - _WINDOW_MARGIN


def may_ask(intent: Intent, now: float, profile: Profile) -> bool:
    """Whether it is still worth asking the platform if the part arrived."""
    attempts = intent.progress.attempts
    if intent.part.operation is not Operation.SEND:
        return False
    if not attempts.asks:
        return True
    cannot_land_at = attempts.last_maybe_at + profile.lands_within
    stop_at = max(cannot_land_at, attempts.first_asked_at) + profile.reconcile_for
    return intent.role is not Role.DRAFT and now < stop_at


def wait_for_confirmation(intent: Intent, now: float, profile: Profile) -> float:
    """From when the doubt was noted, since no status can arrive while the bot is down."""
    history = intent.progress.history
    if intent.part.operation is not Operation.SEND or intent.role is Role.DRAFT or not history:
        return 0
    waited = now - history[-1].at
    return profile.confirms_within - waited if 0 <= waited < profile.confirms_within else 0


def may_resend(intent: Intent, now: float) -> bool:
    """Whether a marked copy may follow."""
    attempts = intent.progress.attempts
    return (
        intent.on_unknown is OnUnknown.RESEND
        and intent.role is not Role.DRAFT
        and intent.part.operation is Operation.SEND
        and attempts.may_resend
        and attempts.resends - min(attempts.throttled, _MOST_FREE_RESENDS) < MOST_RESENDS
        and now < intent.expires_at
    )


def is_proof(attempts: Attempts, asked_at: float, profile: Profile) -> bool:
    """Absence counts only once the old request can no longer land."""
    return asked_at >= attempts.last_maybe_at + profile.lands_within


def prove_absent(progress: Progress, verdict: NotSent, now: float) -> Progress:
    earlier = progress.attempts
    attempts = Attempts(
        count=earlier.count,
        prepared=earlier.prepared,
        failure=Failure(FailureKind.TRANSIENT, Posted.NO, verdict.detail),
    )
    note = f"proved absent: {verdict.detail}"
    return move(progress, Step.PROVED_ABSENT, now, note, attempts=attempts, due_at=0)


def ask_later(
    progress: Progress, why: str, now: float, jitter: float, profile: Profile
) -> Progress:
    earlier = progress.attempts
    attempts = evolve(
        earlier,
        asks=earlier.asks + 1,
        first_asked_at=earlier.first_asked_at if earlier.asks else now,
    )
    due_at = now + backoff(attempts.asks, jitter, longest=30)
    cannot_land_at = attempts.last_maybe_at + profile.lands_within
    if now < cannot_land_at:
        due_at = min(due_at, cannot_land_at)
    note = f"unresolved: {why}"
    return move(progress, Step.UNRESOLVED, now, note, attempts=attempts, due_at=due_at)


def restart_asking(progress: Progress) -> Progress:
    """`reconcile_for` is time in which the platform could have answered, so not an outage."""
    return evolve(progress, attempts=evolve(progress.attempts, first_asked_at=progress.due_at))


def resend(progress: Progress, now: float, jitter: float) -> Progress:
    attempts = evolve(progress.attempts, resends=progress.attempts.resends + 1)
    # The wait lets a slow original land first, so that the copy is the later of the two.
    due_at = now + backoff(max(attempts.resends - attempts.throttled, 1), jitter, first=2)
    note = "sending a marked copy"
    return move(progress, Step.RESEND, now, note, attempts=attempts, due_at=due_at)


def hold(progress: Progress, now: float) -> Progress:
    return move(progress, Step.HOLD, now, "held for an operator")
