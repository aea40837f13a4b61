"""What each of an operator's decisions does to one intent, within a transaction."""

from collections.abc import Sequence

from attrs import evolve

from .._model.failure import Failure, FailureKind, Posted
from .._model.intent import UNSETTLED, Intent, Progress, State
from .._model.part import Operation, Part, Sent
from .._outbound.layout import can_mark, lay_out
from .._outbound.new_intents import DEFAULT_TTL
from .._outbound.updates import update_for
from .._plugins.channel import Channel
from .._rules import outcomes
from .._rules.transitions import Step
from .._store import blobs, broadcasts, followups, outbox
from .._store.followups import FollowupKind
from .._store.outbox import Update
from .._store.work import Transaction
from .records import Refused

RESTORED = Failure(
    FailureKind.UNKNOWN, Posted.MAYBE, "it was unfinished in a backup, and may have gone out since"
)


def retry(tx: Transaction, intent: Intent, channel: Channel, now: float) -> None:
    _require(intent, "retried", State.FAILED, State.HELD)
    _require_body(tx, intent)
    _require_running(tx, intent, now)
    progress, parts = outcomes.retry(intent.progress, now, "retried by an operator"), None
    if intent.progress.state is State.HELD:
        parts = _marked(intent, channel)
        if len(parts) == len(intent.parts):
            # The doubt stays, so that a copy that is refused or cancelled is not taken for absence.
            doubt = intent.progress.attempts
            progress = evolve(progress, attempts=evolve(doubt, resends=doubt.resends + 1))
    _store(tx, intent, progress, parts, channel, now)


def resolve_not_sent(tx: Transaction, intent: Intent, channel: Channel, now: float) -> None:
    _require(intent, "resolved", State.HELD)
    _require_body(tx, intent)
    _require_running(tx, intent, now)
    progress = outcomes.retry(intent.progress, now, "an operator found that it was not sent")
    progress = evolve(progress, doubted_part=None)
    index = len(progress.receipts)
    unmarked = (evolve(part, is_copy=False) for part in intent.parts[index:])
    _store(tx, intent, progress, (*intent.parts[:index], *unmarked), channel, now)


def resolve_sent(
    ids: Sequence[str], tx: Transaction, intent: Intent, channel: Channel, now: float
) -> None:
    _require(intent, "resolved", State.HELD)
    progress, parts = intent.progress, None
    if target := _edited_instead(progress, ids):
        # As a send, it would have the very message that shows its words removed.
        edit = evolve(intent.part, operation=Operation.EDIT, target=target, is_copy=False)
        parts, ids = (edit, *intent.parts[1:]), [target]
        intent = evolve(intent, parts=parts)
    for _ in _in_doubt(intent):
        so_far = evolve(intent, progress=progress)
        progress = outcomes.succeed(so_far, Sent(tuple(ids)), now, "an operator found it sent")
        ids = ()
    _store(tx, intent, progress, parts, channel, now)


def cancel(tx: Transaction, intent: Intent, channel: Channel | None, now: float) -> None:
    _require(intent, "cancelled", *UNSETTLED - {State.SENDING}, State.FAILED, State.HELD)
    progress = outcomes.cancel(intent.progress, now, "cancelled by an operator")
    # An intent that had already settled has had its hooks run, so it is owed none.
    _store(tx, intent, progress, None, channel if intent.progress.state in UNSETTLED else None, now)


def hurry(tx: Transaction, intent: Intent, now: float) -> None:
    """End a backoff. A marked copy keeps its wait, which lets a slow original land first."""
    progress = intent.progress
    if progress.state is State.PENDING and progress.attempts.first_maybe_at is None:
        outbox.update(Update(intent, intent.revision, evolve(progress, due_at=0), now))(tx)


def hold_after_restore(tx: Transaction, intent: Intent, now: float) -> None:
    progress, earlier = intent.progress, intent.progress.attempts
    if progress.state is State.SCHEDULED:
        progress = outcomes.move(progress, Step.CAME_DUE, now, "came due")
    attempts = evolve(
        earlier,
        failure=RESTORED,
        first_maybe_at=earlier.first_maybe_at or intent.created_at,
        last_maybe_at=now,
    )
    progress = outcomes.move(progress, Step.HOLD, now, "held by a restore", attempts=attempts)
    owed = [FollowupKind.UNDELIVERED]
    outbox.update(Update(intent, intent.revision, progress, now, owed=owed))(tx)


def _store(
    tx: Transaction,
    intent: Intent,
    progress: Progress,
    parts: Sequence[Part] | None,
    channel: Channel | None,
    now: float,
) -> None:
    assert intent.id
    has_after_commit = channel is not None and "after_commit" in channel.hooks
    update = update_for(intent, progress, now, parts, has_after_commit=has_after_commit)
    if progress.state in UNSETTLED:
        update.expires_at = max(intent.expires_at, now + DEFAULT_TTL)
    if not outbox.update(update)(tx):
        raise Refused(f"Message {intent.id} changed meanwhile; {_look_at(intent)}.")
    # Otherwise an observer could still be told of a failure that this decision has undone.
    followups.withdraw(tx, intent.id, FollowupKind.UNDELIVERED)


def _edited_instead(progress: Progress, ids: Sequence[str]) -> str | None:
    """If an edit in doubt gave way to a send, and it is the edit that arrived, its message's id."""
    is_send_in_doubt = progress.attempts.first_maybe_at is not None
    is_the_edit = progress.replaces in ids if ids else not is_send_in_doubt
    gave_way = progress.doubted_part == 0 and not progress.receipts
    return progress.replaces if gave_way and is_the_edit else None


def _in_doubt(intent: Intent) -> range:
    """The parts that may have been posted: the current one, or after a restore all that remain."""
    first = len(intent.progress.receipts)
    is_restored = intent.progress.attempts.failure == RESTORED
    return range(first, len(intent.parts) if is_restored else first + 1)


def _marked(intent: Intent, channel: Channel) -> list[Part]:
    """The intent's parts, with each that is in doubt as a marked copy."""
    parts: list[Part] = []
    in_doubt, unused = _in_doubt(intent), max(part.serial for part in intent.parts) + 1
    for index, part in enumerate(intent.parts):
        # Repeating an edit, a delete or a reaction shows nothing twice.
        if index not in in_doubt or part.operation is not Operation.SEND:
            parts.append(part)
        elif can_mark(part, channel, intent.conversation):
            parts.append(evolve(part, is_copy=True))
        else:
            # An account that holds leaves no room for the mark when it splits.
            pieces = lay_out(evolve(part, is_copy=True), channel, room_for_mark=True)
            if not all(can_mark(piece, channel, intent.conversation) for piece in pieces):
                raise Refused(
                    f"Message {intent.id} cannot carry the mark of a possible duplicate; if it is "
                    f"not in the chat, run `msglife outbox resolve {intent.id} --not-sent`."
                )
            parts += (evolve(piece, serial=n) for n, piece in enumerate(pieces, start=unused))
            unused += len(pieces)
    return parts


def _require(intent: Intent, action: str, *states: State) -> None:
    if (state := intent.progress.state) not in states:
        raise Refused(
            f"Message {intent.id} is {state}, so it cannot be {action}; {_look_at(intent)}."
        )


def _require_body(tx: Transaction, intent: Intent) -> None:
    unsent = intent.parts[len(intent.progress.receipts) :]
    if not unsent or not blobs.holds_all(tx, (file for part in unsent for file in part.files)):
        raise Refused(f"The store no longer holds the content of message {intent.id}.")


def _require_running(tx: Transaction, intent: Intent, now: float) -> None:
    if intent.audience and (found := broadcasts.stopped(tx, intent.audience, now)):
        broadcast, _ = found
        raise Refused(
            f"Message {intent.id} cannot go, since its broadcast {broadcast.key!r} is "
            f"{broadcast.state}."
        )


def _look_at(intent: Intent) -> str:
    return f"see `msglife outbox show {intent.id}`"
