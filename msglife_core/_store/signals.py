"""Queries on the notes that any process leaves for an account's owner.

They are rows rather than a high-water mark, so that transactions may commit in any order.
"""

from collections.abc import Sequence
from enum import StrEnum

from .database import Transaction


class Signal(StrEnum):
    OUTBOX = "outbox"
    """A conversation's intents have changed."""
    INBOX = "inbox"
    """A conversation's events have changed."""
    ACCOUNT = "account"
    """It was paused or resumed."""
    HANDOVER = "handover"
    """A host that serves wants the account."""


def leave(tx: Transaction, account: str, signal: Signal, conversation: str = "") -> None:
    tx.execute(
        "INSERT INTO msglife_signals (account, kind, conversation) VALUES (?, ?, ?)",
        (account, signal.value, conversation),
    )
    tx.announce()


def accounts_signalled(tx: Transaction, among: Sequence[str]) -> list[str]:
    rows = tx.execute(
        f"""SELECT DISTINCT account FROM msglife_signals
            WHERE account IN ({", ".join("?" * len(among))})""",
        among,
    )
    return [account for (account,) in rows]


def take(tx: Transaction, account: str) -> list[tuple[Signal, str]]:
    rows = tx.execute(
        "DELETE FROM msglife_signals WHERE account = ? RETURNING kind, conversation", (account,)
    )
    return [(Signal(kind), conversation) for kind, conversation in dict.fromkeys(rows)]


def clear(tx: Transaction, account: str) -> None:
    tx.execute("DELETE FROM msglife_signals WHERE account = ?", (account,))


def is_unread(tx: Transaction, account: str, signal: Signal) -> bool:
    sql = "SELECT 1 FROM msglife_signals WHERE account = ? AND kind = ? LIMIT 1"
    return bool(tx.execute(sql, (account, signal.value)))
