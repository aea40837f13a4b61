"""What an intent becomes when the platform gives up a part that it had accepted."""

from attrs import evolve

from .._model.failure import Failure
from .._model.intent import UNSETTLED, Attempts, Intent, Progress, State
from .._model.part import Operation, Part
from .outcomes import move
from .transitions import Step


def is_unanswered(intent: Intent, nonce: str | None) -> bool:
    """Whether its current part has this nonce, and is on its way or in doubt."""
    prepared = intent.progress.attempts.prepared
    return bool(nonce and prepared and prepared.nonce == nonce) and _may_have_posted(intent)


def index_of_part(intent: Intent, nonce: str | None, message_id: str | None) -> int | None:
    """Of the part that a report names. An id decides, since a part's attempts can share a nonce."""
    receipts = intent.progress.receipts
    for index, (receipt, part) in enumerate(zip(receipts, intent.parts, strict=False)):
        if message_id is None:
            if nonce == f"{intent.token}-{part.serial}" and not receipt.marked:
                return index
        elif part.operation is Operation.SEND and message_id in receipt.platform_message_ids:
            return index
    return len(receipts) if is_unanswered(intent, nonce) else None


def must_wait(intent: Intent, index: int) -> bool:
    """Failing now would lose the outcome of a call, or the doubt about another part."""
    progress = intent.progress
    # A platform that knows the nonce answers the next copy with the id that it has given up.
    if progress.state in UNSETTLED and _is_ambiguous(progress, index):
        return True
    is_about_another = index < len(progress.receipts) and progress.state is not State.ABANDONED
    return progress.state is State.SENDING or (is_about_another and progress.is_in_doubt)


def fail(
    intent: Intent, index: int, failure: Failure, now: float
) -> tuple[Progress, tuple[Part, ...] | None] | None:
    """The new progress, and the parts if their order changes. None if nothing changes.

    The part loses its receipt and joins those that are not sent, so a retry repeats no other.
    """
    progress, parts = intent.progress, intent.parts
    earlier, sent = progress.attempts, len(progress.receipts)
    if _is_ambiguous(progress, index) or progress.state in (State.CANCELLED, State.ABANDONED):
        return None
    others = (receipt for n, receipt in enumerate(progress.receipts) if n != index)
    receipts = tuple(evolve(receipt, index=n) for n, receipt in enumerate(others))
    if index < sent:
        failed, unsent = parts[index], list(parts[sent:])
        unsent.insert(sum(part.serial < failed.serial for part in unsent), failed)
        parts = (*parts[:index], *parts[index + 1 : sent], *unsent)
    note = f"failed after it was accepted: {failure}"
    attempts = Attempts(count=max(earlier.count, 1), failure=failure)
    progress = move(progress, Step.FAILED_LATE, now, note, receipts=receipts, attempts=attempts)
    doubted_part = len(receipts) if progress.doubted_part == index else None
    progress = evolve(progress, doubted_part=doubted_part)
    return progress, None if parts == intent.parts else parts


def _is_ambiguous(progress: Progress, index: int) -> bool:
    """Of an original and its copy, the other one may have arrived."""
    attempts = progress.attempts
    return index == len(progress.receipts) and attempts.resends > 0 and attempts.maybes > 1


def _may_have_posted(intent: Intent) -> bool:
    progress = intent.progress
    return progress.state is State.SENDING or progress.attempts.first_maybe_at is not None
