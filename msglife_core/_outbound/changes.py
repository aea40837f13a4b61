"""Cancelling and moving a message by its key. Any process can, also in a caller's transaction."""

from .._model.errors import InvalidMessage
from .._model.intent import Intent, State
from .._rules import outcomes
from .._store import fallbacks, followups, intents, outbox, signals
from .._store.followups import FollowupKind
from .._store.outbox import Update
from .._store.work import Transaction
from .wordings import may_be_shown

_PAGE = 200


def cancel(tx: Transaction, account: str, conversation: str, key: str, now: float) -> bool:
    """Whether none of the message, or of an upsert's last wording, is or will be posted."""
    is_in_time = _cancel(tx, _named(tx, account, conversation, key), now)
    newest = intents.last_wording(tx, account, conversation, key, State.PENDING)
    if newest is None:
        return is_in_time
    after: int | None = 0
    while page := intents.waiting_wordings(tx, newest, after, newest.id, _PAGE):
        for wording in page:
            _cancel(tx, wording, now)
        after = page[-1].id
    return _cancel(tx, newest, now) and not may_be_shown(tx, newest)


def reschedule(
    tx: Transaction, account: str, conversation: str, key: str, send_at: float, now: float
) -> bool:
    """Whether it was still waiting. It keeps its `ttl`, which counts from the new time."""
    while (intent := _named(tx, account, conversation, key)) and intent.progress.is_recallable:
        due_at = max(send_at, now)
        ttl = intent.expires_at - max(intent.send_at or 0, intent.created_at)
        progress = outcomes.reschedule(intent.progress, now, due_at)
        if _store(tx, Update(intent, intent.revision, progress, now, expires_at=due_at + ttl)):
            outbox.set_send_at(tx, intent.id, due_at)
            return True
    return False


def require_same_chat(earlier: Intent, conversation: str) -> None:
    if earlier.conversation != conversation:
        raise InvalidMessage(
            f"The key {earlier.key!r} was already used for {earlier.result().to}; "
            "a key names one message, so include the address in it."
        )


def _named(tx: Transaction, account: str, conversation: str, key: str) -> Intent | None:
    if intent := intents.by_key(tx, account, key):
        require_same_chat(intent, conversation)
    return intent


def _cancel(tx: Transaction, intent: Intent | None, now: float) -> bool:
    """Cancel an intent and its fallbacks. A failed one is cancelled too, so nothing retries it."""
    while intent and (id := intent.id):
        progress = intent.progress
        has_failed = progress.state is State.FAILED
        if progress.is_recallable or (has_failed and not progress.receipts):
            cancelled = outcomes.cancel(progress, now, "cancelled by its sender")
            if not _store(tx, Update(intent, intent.revision, cancelled, now)):
                intent = intents.by_id(tx, id)
                continue
            followups.withdraw(tx, id, FollowupKind.UNDELIVERED)
        elif progress.state is not State.CANCELLED or progress.receipts:
            _cancel(tx, _successor(tx, intent), now)
            return False
        successor = _successor(tx, intent)
        is_in_time = successor is None or _cancel(tx, successor, now)
        # If a marked copy or a part that took another's place fails late, its original may stand.
        # A wording is marked for another's sake, whose words `may_be_shown` compares.
        is_copy = not intent.upsert_key and any(part.is_copy for part in intent.parts)
        return is_in_time and not (is_copy or progress.is_in_doubt)
    return False


def _successor(tx: Transaction, intent: Intent) -> Intent | None:
    id = fallbacks.successor(tx, intent.id)
    return intents.by_id(tx, id) if id else None


def _store(tx: Transaction, update: Update) -> bool:
    update.can_wait = True
    if is_stored := outbox.update(update)(tx):
        signals.leave(tx, [outbox.signal_for(update.intent)])
    return is_stored
