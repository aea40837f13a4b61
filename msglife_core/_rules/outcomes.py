"""What an intent becomes after each thing that can happen to it. The caller stores the answer."""

from typing import Any

from attrs import evolve

from .._model.failure import ACCOUNT_SCOPE, Failure, FailureKind, Posted
from .._model.intent import Attempts, HistoryEntry, Intent, Progress, Role, State
from .._model.part import Operation, Prepared, Sent
from .._model.receipt import PartReceipt
from .backoff import LONGEST_BACKOFF, backoff
from .clock_steps import Moment
from .transitions import Step, advance

_QUICK_RETRIES = 2
PERMANENT = frozenset({FailureKind.PERMISSION, FailureKind.NOT_FOUND, FailureKind.INVALID_PAYLOAD})
_HISTORY_LINES = 100
_UNTRIED = Attempts()


def move(progress: Progress, step: Step, now: float, note: str, **changes: Any) -> Progress:
    """Take a step, and add a line to the history."""
    history, part = progress.history, len(progress.receipts)
    if history and (history[-1].part, history[-1].text) == (part, note):
        history = (*history[:-1], HistoryEntry(now, part, note, history[-1].times + 1))
    else:
        history = (
            *history[: _HISTORY_LINES // 2],
            *history[_HISTORY_LINES // 2 :][-49:],
            HistoryEntry(now, part, note),
        )
    return evolve(progress, state=advance(progress.state, step), history=history, **changes)


def begin(progress: Progress, prepared: Prepared | None, at: Moment) -> Progress:
    attempts = progress.attempts
    if not attempts.count:
        attempts = Attempts(1, at.now, prepared, clock_lead=at.lead, boot=at.boot)
    else:
        attempts = evolve(attempts, count=attempts.count + 1, started_at=at.now, prepared=prepared)
        if attempts.first_maybe_at is None:
            attempts = evolve(attempts, clock_lead=at.lead, boot=at.boot)
    return _with(progress, Step.CLAIMED, progress.receipts, attempts)


def succeed(intent: Intent, sent: Sent, now: float, note: str | None = None) -> Progress:
    progress, part = intent.progress, intent.part
    index = len(progress.receipts)
    receipt = PartReceipt(
        _kind(intent), index, sent.ids, now, sent.thread or part.thread, part.reply_to, part.is_copy
    )
    step = Step.ACCEPTED if index + 1 == len(intent.parts) else Step.PART_ACCEPTED
    receipts = (*progress.receipts, receipt)
    if note:
        return move(progress, step, now, note, receipts=receipts, attempts=_UNTRIED, due_at=0)
    return _with(progress, step, receipts, _UNTRIED)


def _with(
    progress: Progress, step: Step, receipts: tuple[PartReceipt, ...], attempts: Attempts
) -> Progress:
    """A step that adds nothing to the history. Every send takes two, and `evolve` is slow."""
    return Progress(
        state=advance(progress.state, step),
        receipts=receipts,
        attempts=attempts,
        history=progress.history,
        replaces=progress.replaces,
        side_effect_failure=progress.side_effect_failure,
        doubted_part=progress.doubted_part,
    )


def is_already_done(intent: Intent, failure: Failure) -> bool:
    """Whether a refusal only says that an edit, a delete or a reaction has nothing left to do."""
    operation = intent.part.operation
    if operation is Operation.SEND or failure.posted is Posted.MAYBE:
        return False
    if operation is Operation.DELETE and failure.kind is FailureKind.NOT_FOUND:
        return intent.role is Role.CLEANUP or intent.progress.attempts.first_maybe_at is not None
    return failure.kind is FailureKind.CONFLICT


def fail(intent: Intent, failure: Failure, now: float, jitter: float) -> Progress:
    """An attempt ended without success."""
    progress = intent.progress
    attempts = evolve(progress.attempts, failure=failure)
    permanent = failure.kind in PERMANENT
    due_at = now + _wait_after(failure, attempts.count, jitter)

    if failure.posted is Posted.MAYBE or failure.kind is FailureKind.CONFLICT:
        return interrupt(progress, failure, now, due_at=due_at if attempts.count > 1 else now)
    if not progress.is_in_doubt:
        step = Step.REFUSED if permanent or intent.role is Role.DRAFT else Step.DEFERRED
    elif attempts.resends or attempts.first_maybe_at is None:
        # What was refused is a copy, or has taken another part's place.
        step = Step.HOLD if permanent else Step.DEFERRED
    else:
        # This refusal of a repeat says nothing of the attempt before it.
        step = Step.INTERRUPTED
        attempts = evolve(attempts, may_repeat=attempts.may_repeat and not permanent)
    return move(progress, step, now, f"not posted: {failure}", attempts=attempts, due_at=due_at)


def _wait_after(failure: Failure, attempts: int, jitter: float) -> float:
    asked = failure.retry_after
    if asked is None or (asked < 1 and attempts > _QUICK_RETRIES):
        return backoff(attempts, jitter)
    # The cooldown does the waiting, unless its scope is one that `rates` does not name.
    return 0 if failure.scope in (None, ACCOUNT_SCOPE) else min(asked, LONGEST_BACKOFF)


def interrupt(
    progress: Progress,
    failure: Failure,
    now: float,
    *,
    due_at: float = 0,
    ended_at: float | None = None,
    caller_may_live: bool = False,
) -> Progress:
    """An attempt may have posted."""
    earlier = progress.attempts
    # A conflict says that the platform knows the part already, so trying again is pointless.
    conflict = failure.kind is FailureKind.CONFLICT
    attempts = evolve(
        earlier,
        failure=failure,
        first_maybe_at=earlier.first_maybe_at or earlier.started_at,
        last_maybe_at=ended_at or now,
        maybes=earlier.maybes + 1,
        throttled=earlier.throttled + (failure.kind is FailureKind.RATE_LIMIT),
        may_repeat=earlier.may_repeat and not conflict,
        may_resend=earlier.may_resend and failure.may_resend and not conflict,
        caller_may_live=earlier.caller_may_live or caller_may_live,
        asks=0,
    )
    note = f"maybe posted: {failure}"
    return move(progress, Step.INTERRUPTED, now, note, attempts=attempts, due_at=due_at)


def start_over(progress: Progress, failure: Failure, now: float, how: str) -> Progress:
    """The refused part gives way to other parts, which have not been tried."""
    if progress.is_in_doubt:
        progress = evolve(progress, doubted_part=len(progress.receipts))
    note = f"not posted: {failure}; {how}"
    return move(progress, Step.DEFERRED, now, note, attempts=Attempts(failure=failure), due_at=0)


def expire(progress: Progress, now: float) -> Progress:
    last = progress.attempts.failure
    detail = "expired before it could be sent" + (f"; last failure: {last.detail}" if last else "")
    maybe = progress.is_in_doubt
    failure = Failure(
        last.kind if last else FailureKind.TRANSIENT, Posted.MAYBE if maybe else Posted.NO, detail
    )
    attempts = evolve(progress.attempts, failure=failure)
    return move(progress, Step.HOLD if maybe else Step.EXPIRED, now, "expired", attempts=attempts)


def retry(progress: Progress, now: float, note: str) -> Progress:
    """Give a failed or held part a fresh start."""
    return move(progress, Step.RETRIED, now, note, attempts=_UNTRIED, due_at=0)


def reschedule(progress: Progress, now: float, due_at: float) -> Progress:
    return move(progress, Step.RESCHEDULED, now, "rescheduled", attempts=_UNTRIED, due_at=due_at)


def cancel(progress: Progress, now: float, note: str) -> Progress:
    if progress.state is State.PENDING and progress.is_in_doubt:
        progress = move(progress, Step.HOLD, now, "its copy was not sent")
    return move(progress, Step.CANCELLED, now, note)


def outdate(progress: Progress, now: float) -> Progress:
    return move(progress, Step.CANCELLED, now, "a later wording took its place")


def _kind(intent: Intent) -> str:
    part = intent.part
    if not intent.says_something:
        return part.operation.value
    return "media" if part.files else "poll" if part.poll else "text"
