"""Queries on the notes that any process leaves for an account's owner.

They are rows rather than a high-water mark, so that transactions may commit in any order.
"""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

from .._model.options import Priority
from .work import Transaction, as_rows, given

PAGE = 500


class Topic(StrEnum):
    """What a signal says has changed."""

    OUTBOX = "outbox"
    """A conversation's intents."""
    INBOX = "inbox"
    """The account's events or turns."""
    ANSWER = "answer"
    """One of its turns' questions, which was put through another account."""
    ACCOUNT = "account"
    """It was paused or resumed."""
    STATE = "state"
    """The channel's state, by a webhook that another process took."""
    HANDOVER = "handover"
    """A host that serves wants the account."""
    PING = "ping"
    """Nothing. Taking the signal shows that the owner lives."""


class Signal(NamedTuple):
    """A note for an account's owner."""

    account: str
    topic: Topic
    conversation: str = ""
    priority: Priority = Priority.NORMAL


_LEAVE = f"""
    INSERT INTO msglife_wakeups (account, topic, conversation, priority)
    SELECT account, topic, conversation, priority
    FROM {given(account=str, topic=str, conversation=str, priority=int)}"""


def leave(tx: Transaction, signals: Iterable[Signal]) -> None:
    if rows := [tuple(signal) for signal in dict.fromkeys(signals)]:
        tx.execute(_LEAVE, (as_rows(rows),))
        tx.announce()


def accounts_signalled(tx: Transaction, among: Sequence[str]) -> list[str]:
    sql = f"""SELECT name FROM {given(name=str)}
              WHERE EXISTS (SELECT 1 FROM msglife_wakeups WHERE account = name)"""
    return [name for (name,) in tx.execute(sql, (as_rows([(name,) for name in among]),))]


def take(tx: Transaction, account: str) -> list[Signal]:
    """Remove and return up to a page of them, the oldest first."""
    rows = tx.execute(
        """DELETE FROM msglife_wakeups
           WHERE id IN (SELECT id FROM msglife_wakeups WHERE account = ? ORDER BY id LIMIT ?)
           RETURNING id, topic, conversation, priority""",
        (account, PAGE),
    )
    return [Signal(account, Topic(t), name, Priority(p)) for _, t, name, p in sorted(rows)]


def clear(tx: Transaction, account: str) -> None:
    tx.execute("DELETE FROM msglife_wakeups WHERE account = ?", (account,))


def is_unread(tx: Transaction, account: str, topic: Topic) -> bool:
    sql = "SELECT 1 FROM msglife_wakeups WHERE account = ? AND topic = ? LIMIT 1"
    return bool(tx.execute(sql, (account, topic.value)))
