"""Queries on what was said earlier in a conversation, by people and by the bot."""

from .._model.event import Event
from .._model.intent import Intent
from . import inbox, intents
from .inbox import Entry
from .threads import Thread
from .work import Transaction

# A thread is found among its conversation's latest rows, so that a busy chat cannot slow it.
_ROWS_SEARCHED = 10_000
_SENDS_SEARCHED = 50
# The dropped events that belong to history. An edit with no content takes earlier words back.
_HEARD = "detail IN ('not_addressed', 'no_content')"
_AMONG_LATEST = """id IN (SELECT id FROM msglife_{} WHERE account = ? AND conversation = ? {}
                          ORDER BY id DESC LIMIT ?)"""


def events_before(
    tx: Transaction, thread: Thread, turn: int, limit: int, *, is_whole_chat: bool
) -> list[Entry]:
    """People's messages before this turn, newest first, less those whose turn has not begun."""
    in_thread, parameters = _in_thread(thread, is_whole_chat)
    clause = f"""{_AMONG_LATEST.format("inbox", "")} AND {in_thread} AND message IS NOT NULL
        AND coalesce(turn, id) < ? AND (
            {_HEARD} OR (state = 'taken' AND EXISTS (
                SELECT 1 FROM msglife_turns t WHERE t.id = turn AND runs > 0)))
        ORDER BY id DESC LIMIT ?"""
    return inbox.select(tx, clause, *parameters, turn, limit)


def intents_before(
    tx: Transaction, thread: Thread, turn: int, limit: int, *, is_whole_chat: bool
) -> list[Intent]:
    """The bot's sent and queued messages, newest first, less those of this and later turns."""
    in_thread, parameters = _in_thread(thread, is_whole_chat)
    clause = f"""{_AMONG_LATEST.format("intents", "AND role = 'message'")} AND {in_thread}
        AND coalesce(turn, 0) < ? AND state <> 'scheduled'
        AND status IN ('queued', 'sent', 'partial_failed') ORDER BY id DESC LIMIT ?"""
    return intents.select(tx, clause, *parameters, turn, limit)


def event_with(tx: Transaction, account: str, conversation: str, message_id: str) -> Event | None:
    """The last version of a person's message, if it belongs to history."""
    clause = f"""account = ? AND conversation = ? AND message = ?
        AND (state = 'taken' OR {_HEARD}) ORDER BY id DESC LIMIT 1"""
    found = inbox.select(tx, clause, account, conversation, inbox.indexable(message_id))
    return found[0].event if found else None


def latest_sends(tx: Transaction, account: str, conversation: str) -> list[Intent]:
    """Newest first. No index has the ids that a platform gave, so callers search these few."""
    clause = "account = ? AND conversation = ? AND role = 'message' ORDER BY id DESC LIMIT ?"
    return intents.select(tx, clause, account, conversation, _SENDS_SEARCHED)


def _in_thread(thread: Thread, is_whole_chat: bool) -> tuple[str, tuple[object, ...]]:
    """The condition that follows `_AMONG_LATEST`, and the parameters of both."""
    latest = thread.account, thread.conversation, _ROWS_SEARCHED
    if is_whole_chat:
        return "true", latest
    return "coalesce(thread, ?) = ?", (*latest, thread.name, thread.name)
