"""What to do next about an intent, as a pure function of the intent and the time."""

from enum import Enum, auto

from attrs import frozen

from .._model.intent import Intent, Role, State
from .._model.profile import Profile
from . import ladder
from .backoff import LONGEST_BACKOFF
from .clock_steps import Moment, has_clock_stepped


class Action(Enum):
    """A step of delivery. Each ends by storing the intent's new progress."""

    CALL = auto()
    """Store that an attempt begins, and call the platform."""
    EXPIRE = auto()
    DOUBT = auto()
    """An attempt began, and nobody stored how it ended."""
    CONFIRM = auto()
    """An event has shown that the part in doubt arrived."""
    DISTRUST_CLOCK = auto()
    RECONCILE = auto()
    """Ask the platform whether the part arrived."""
    RESEND = auto()
    """If the platform answers a probe, queue a marked copy."""
    HOLD = auto()


@frozen
class Wait:
    """Nothing is to be done for this many seconds."""

    seconds: float


def next_action(
    intent: Intent,
    at: Moment,
    profile: Profile,
    *,
    is_confirmed: bool = False,
    can_reconcile: bool = False,
) -> Action | Wait:
    """For an intent that is first in its conversation, not settled, and in no call of ours."""
    progress, now = intent.progress, at.now
    if progress.state is State.SENDING:
        return Action.DOUBT
    if is_confirmed:
        return Action.CONFIRM

    # No backoff is longer than this, unless the clock has gone back.
    wait = progress.due_at - now if progress.due_at - now <= LONGEST_BACKOFF else 0
    if progress.state is State.PENDING:
        if now >= intent.expires_at:
            return Action.EXPIRE
        if wait > 0 and intent.role is not Role.DRAFT:
            return Wait(min(wait, intent.expires_at - now))
        return Action.CALL

    # The part may have been posted.
    if has_clock_stepped(progress.attempts, at):
        return Action.DISTRUST_CLOCK
    if wait > 0:
        return Wait(wait)
    if ladder.may_repeat(intent, now):
        return Action.CALL
    if can_reconcile and ladder.may_ask(intent, now, profile):
        return Action.RECONCILE
    if wait := ladder.wait_for_confirmation(intent, now, profile):
        return Wait(wait)
    return Action.RESEND if ladder.may_resend(intent, now) else Action.HOLD
