"""Every move that an intent can make."""

from enum import StrEnum

from .._model.intent import State


class Step(StrEnum):
    """What can happen to a stored message."""

    CAME_DUE = "came due"
    RESCHEDULED = "rescheduled"
    CLAIMED = "claimed"
    PART_ACCEPTED = "part accepted"
    ACCEPTED = "accepted"
    DEFERRED = "refused for now"
    REFUSED = "refused"
    INTERRUPTED = "interrupted"
    UNRESOLVED = "unresolved"
    PROVED_ABSENT = "proved absent"
    RESEND = "resend marked"
    HOLD = "hold"
    EXPIRED = "expired"
    RETRIED = "retried"
    CANCELLED = "cancelled"
    FAILED_LATE = "failed late"


TRANSITIONS = {
    (State.SCHEDULED, Step.CAME_DUE): State.PENDING,
    (State.SCHEDULED, Step.CANCELLED): State.CANCELLED,
    (State.SCHEDULED, Step.RESCHEDULED): State.SCHEDULED,
    (State.PENDING, Step.RESCHEDULED): State.SCHEDULED,
    (State.PENDING, Step.CLAIMED): State.SENDING,
    (State.PENDING, Step.EXPIRED): State.FAILED,
    (State.PENDING, Step.CANCELLED): State.CANCELLED,
    # A marked copy that can no longer go: the original may still have arrived.
    (State.PENDING, Step.HOLD): State.HELD,
    # The original turned up while its copy was waiting.
    (State.PENDING, Step.PART_ACCEPTED): State.PENDING,
    (State.PENDING, Step.ACCEPTED): State.SENT,
    (State.SENDING, Step.PART_ACCEPTED): State.PENDING,
    (State.SENDING, Step.ACCEPTED): State.SENT,
    (State.SENDING, Step.DEFERRED): State.PENDING,
    (State.SENDING, Step.REFUSED): State.FAILED,
    # The platform may have the message; retrying could show it twice.
    (State.SENDING, Step.INTERRUPTED): State.UNKNOWN_AFTER_SEND,
    (State.SENDING, Step.HOLD): State.HELD,
    # A repeat, taken only while the platform would recognise it.
    (State.UNKNOWN_AFTER_SEND, Step.CLAIMED): State.SENDING,
    (State.UNKNOWN_AFTER_SEND, Step.PART_ACCEPTED): State.PENDING,
    (State.UNKNOWN_AFTER_SEND, Step.ACCEPTED): State.SENT,
    (State.UNKNOWN_AFTER_SEND, Step.UNRESOLVED): State.UNKNOWN_AFTER_SEND,
    (State.UNKNOWN_AFTER_SEND, Step.PROVED_ABSENT): State.PENDING,
    (State.UNKNOWN_AFTER_SEND, Step.RESEND): State.PENDING,
    (State.UNKNOWN_AFTER_SEND, Step.HOLD): State.HELD,
    (State.UNKNOWN_AFTER_SEND, Step.CANCELLED): State.ABANDONED,
    (State.HELD, Step.PART_ACCEPTED): State.PENDING,
    (State.HELD, Step.ACCEPTED): State.SENT,
    (State.HELD, Step.RETRIED): State.PENDING,
    (State.HELD, Step.CANCELLED): State.ABANDONED,
    (State.FAILED, Step.RETRIED): State.PENDING,
    (State.FAILED, Step.CANCELLED): State.CANCELLED,
    # The platform has given up a part that it had accepted.
    (State.SENT, Step.FAILED_LATE): State.FAILED,
    (State.PENDING, Step.FAILED_LATE): State.FAILED,
    (State.UNKNOWN_AFTER_SEND, Step.FAILED_LATE): State.FAILED,
    (State.HELD, Step.FAILED_LATE): State.FAILED,
    (State.FAILED, Step.FAILED_LATE): State.FAILED,
}


class IllegalTransition(Exception):
    """A step that the state does not allow, which is a bug in msglife."""

    def __init__(self, state: State, step: Step) -> None:
        super().__init__(f"an intent that is {state} cannot take the step '{step}'")


def advance(state: State, step: Step) -> State:
    """Return the state that follows, or raise `IllegalTransition`."""
    try:
        return TRANSITIONS[state, step]
    except KeyError:
        raise IllegalTransition(state, step) from None
