"""Describing a stored intent as the message that an operator is shown."""

from .._model.intent import UNSETTLED, Intent
from .._model.part import Operation, Part
from .._model.receipt import PartReceipt
from .records import StoredMessage, StoryLine, moment


def describe_message(intent: Intent) -> StoredMessage:
    assert intent.id
    progress, result = intent.progress, intent.result()
    is_waiting = progress.state in UNSETTLED and progress.due_at
    return StoredMessage(
        id=intent.id,
        key=intent.key,
        to=result.to,
        status=result.status,
        state=progress.state,
        text="\n".join(filter(None, map(_words_of, intent.parts))),
        files=tuple(file.name for part in intent.parts for file in part.files),
        parts=len(intent.parts),
        created_at=moment(intent.created_at),
        expires_at=moment(intent.expires_at),
        due_at=moment(progress.due_at) if is_waiting else None,
        failure=result.failure,
        receipt=result.receipt,
        turn=intent.turn,
        story=_story_of(intent),
    )


def words_for_receipt(receipt: PartReceipt) -> str:
    ids = ", ".join(receipt.platform_message_ids)
    mark = ", marked as a possible duplicate" if receipt.marked else ""
    return (f"sent as {ids}" if ids else "sent") + mark


def _words_of(part: Part) -> str:
    if part.operation in (Operation.DELETE, Operation.REACT):
        return " ".join(filter(None, (f"({part.operation} {part.target})", part.emoji)))
    return part.poll.question if part.poll else part.text.plain()


def _story_of(intent: Intent) -> tuple[StoryLine, ...]:
    """The send path stores no note of a success, since the receipt says it all."""
    progress = intent.progress
    lines = [StoryLine(moment(intent.created_at), "accepted")]
    lines += (StoryLine(moment(n.at), n.text, n.part, n.times) for n in progress.history)
    lines += (
        StoryLine(moment(r.sent_at), words_for_receipt(r), r.index) for r in progress.receipts
    )
    return tuple(sorted(lines, key=lambda line: (line.part, line.at)))
