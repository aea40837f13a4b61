"""Queries on the notes that any process leaves for an account's owner.

They are rows rather than a high-water mark, so that transactions may commit in any order.
"""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

from .._model.options import Priority
from .work import Stage, Transaction, as_rows, batched, given

PAGE = 500


class Topic(StrEnum):
    """What a signal says has changed."""

    OUTBOX = "outbox"
    """A conversation's intents."""
    BROADCAST = "broadcast"
    """A broadcast has more recipients who may go."""
    INBOX = "inbox"
    """The account's events or turns."""
    ANSWER = "answer"
    """One of its turns' questions, which was put through another account."""
    TURN = "turn"
    """A run has changed its turn. The body names the thread."""
    WAIT = "wait"
    """A turn has begun to wait for a time."""
    HOLDERS = "holders"
    """A process has begun or ceased to run the account's turns."""
    REQUEST = "request"
    """Nothing has changed. The body asks for something that only the owner can do."""
    REPORT = "report"
    """What the platform has said of the account's messages."""
    ACCOUNT = "account"
    """It was paused or resumed."""
    STATE = "state"
    """The channel's state, by a webhook that another process took."""
    HANDOVER = "handover"
    """A host that serves wants the account."""
    PING = "ping"
    """Nothing has changed. Taking the signal shows that the owner lives."""


class Signal(NamedTuple):
    """A note for an account's owner."""

    account: str
    topic: Topic
    conversation: str = ""
    priority: Priority = Priority.NORMAL
    body: str = ""


_LEAVE = f"""
    INSERT INTO msglife_wakeups (account, topic, conversation, priority, body)
    SELECT account, topic, conversation, priority, body
    FROM {given(account=str, topic=str, conversation=str, priority=int, body=str)}"""


def leave(tx: Transaction, signals: Iterable[Signal]) -> None:
    if rows := [tuple(signal) for signal in dict.fromkeys(signals)]:
        tx.execute(_LEAVE, (as_rows(rows),))
        tx.announce()


@batched(Stage.INSERTS)
def add(tx: Transaction, lists: list[Sequence[Signal]]) -> list[None]:
    """As `leave`, with one statement for all of a commit's callers."""
    leave(tx, (signal for each in lists for signal in each))
    return [None] * len(lists)


def accounts_signalled(tx: Transaction, among: Sequence[str]) -> list[str]:
    sql = f"""SELECT name FROM {given(name=str)}
              WHERE EXISTS (SELECT 1 FROM msglife_wakeups WHERE account = name)"""
    return [name for (name,) in tx.execute(sql, (as_rows([(name,) for name in among]),))]


def take(tx: Transaction, account: str) -> list[Signal]:
    """Remove and return up to a page of them, the oldest first."""
    rows = tx.execute(
        """DELETE FROM msglife_wakeups
           WHERE id IN (SELECT id FROM msglife_wakeups WHERE account = ? ORDER BY id LIMIT ?)
           RETURNING id, topic, conversation, priority, body""",
        (account, PAGE),
    )
    return [
        Signal(account, Topic(topic), conversation, Priority(priority), body)
        for _, topic, conversation, priority, body in sorted(rows)
    ]


def clear(tx: Transaction, account: str) -> None:
    """Remove what a new owner looks at anyway, which is all but the signals of single threads."""
    sql = "DELETE FROM msglife_wakeups WHERE account = ? AND topic <> ?"
    tx.execute(sql, (account, Topic.TURN.value))


def is_unread(tx: Transaction, account: str, topic: Topic) -> bool:
    sql = "SELECT 1 FROM msglife_wakeups WHERE account = ? AND topic = ? LIMIT 1"
    return bool(tx.execute(sql, (account, topic.value)))
