"""A thread's earlier messages, both ways."""

from datetime import UTC, datetime

from attrs import frozen

from .._model.event import EventKind, Sender
from .._model.intent import Intent
from .._model.part import Operation
from .._store import history
from .._store.inbox import Entry
from .._store.threads import Thread
from .._store.work import Transaction

LONGEST_HISTORY = 1000


@frozen
class PastMessage:
    """A message in `Turn.history`.

    Attributes:
        sender: None for the bot's own.
        files: The names of its attachments.
    """

    text: str
    sender: Sender | None
    at: datetime
    message_id: str | None = None
    files: tuple[str, ...] = ()

    @property
    def from_bot(self) -> bool:
        """Whether the bot said it."""
        return self.sender is None


def read(
    thread: Thread, turn: int, count: int, tx: Transaction, *, is_whole_chat: bool
) -> list[PastMessage]:
    """Oldest first, without this turn's messages, later ones, or those that wait for their turn."""
    heard = history.events_before(tx, thread, turn, count, is_whole_chat=is_whole_chat)
    said = history.intents_before(tx, thread, turn, 2 * count, is_whole_chat=is_whole_chat)
    ours = (i for i in said if _is_words(i) and (is_whole_chat or i.thread == thread.name))
    messages = sorted([*_latest_versions(heard), *map(_own, ours)], key=lambda message: message.at)
    return messages[-count:]


def words_of(thread: Thread, message_id: str, tx: Transaction) -> str:
    """The words of a message, for a platform whose replies do not quote what they answer."""
    if heard := history.event_with(tx, thread.account, thread.conversation, message_id):
        return heard.text
    for intent in history.latest_sends(tx, thread.account, thread.conversation):
        for part, receipt in zip(intent.parts, intent.progress.receipts, strict=False):
            if message_id in receipt.platform_message_ids and part.text and not part.only_for:
                return part.text.plain()
    return ""


def _latest_versions(newest_first: list[Entry]) -> list[PastMessage]:
    """An edited message stands where it was first said, in its last wording."""
    versions: dict[str | None, PastMessage] = {}
    for entry in reversed(newest_first):
        event = entry.event
        earlier = versions.get(event.message_id) if event.kind is EventKind.EDIT else None
        at = earlier.at if earlier else datetime.fromtimestamp(entry.received_at, UTC)
        files = tuple(media.name for media in event.media)
        versions[event.message_id] = PastMessage(
            event.text, event.sender, at, event.message_id, files
        )
    return [past for past in versions.values() if past.text.strip() or past.files]


def _is_words(intent: Intent) -> bool:
    if not intent.parts or intent.parts[0].origin or intent.parts[0].only_for:
        return False
    return intent.parts[0].operation is Operation.SEND or bool(intent.progress.replaces)


def _own(intent: Intent) -> PastMessage:
    texts = (part.poll.question if part.poll else part.text.plain() for part in intent.parts)
    return PastMessage(
        "\n\n".join(filter(None, texts)),
        None,
        datetime.fromtimestamp(intent.created_at, UTC),
        intent.result().receipt.primary_id,
        tuple(file.name for part in intent.parts for file in part.files),
    )
