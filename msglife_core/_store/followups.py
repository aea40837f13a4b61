"""Queries on the hooks that are still owed for a settled intent."""

from enum import StrEnum

from attrs import frozen

from .database import Transaction


class FollowupKind(StrEnum):
    AFTER_COMMIT = "after_commit"
    UNDELIVERED = "undelivered"


@frozen
class Followup:
    intent: int
    kind: FollowupKind
    failures: int = 0
    due_at: float = 0


def owe(tx: Transaction, account: str, followup: Followup) -> None:
    tx.execute(
        """INSERT INTO msglife_followups (intent, kind, account, failures, due_at)
           VALUES (?, ?, ?, ?, ?) ON CONFLICT (intent, kind)
           DO UPDATE SET failures = excluded.failures, due_at = excluded.due_at""",
        (followup.intent, followup.kind.value, account, followup.failures, followup.due_at),
    )


def discharge(tx: Transaction, intent: int, kind: FollowupKind) -> None:
    tx.execute("DELETE FROM msglife_followups WHERE intent = ? AND kind = ?", (intent, kind.value))


def discharge_as_of(tx: Transaction, intent: int, kind: FollowupKind, revision: int) -> bool:
    """False if the intent has settled anew since, for the hook has yet to hear of that."""
    sql = """DELETE FROM msglife_followups WHERE intent = ? AND kind = ? AND NOT EXISTS (
                 SELECT 1 FROM msglife_intents
                 WHERE id = ? AND revision > ? AND settled_at IS NOT NULL
             ) RETURNING intent"""
    return bool(tx.execute(sql, (intent, kind.value, intent, revision)))


def earliest(tx: Transaction, account: str, kind: FollowupKind, limit: int) -> list[Followup]:
    rows = tx.execute(
        """SELECT intent, failures, due_at FROM msglife_followups
           WHERE account = ? AND kind = ? ORDER BY due_at LIMIT ?""",
        (account, kind.value, limit),
    )
    return [Followup(intent, kind, failures, due_at) for intent, failures, due_at in rows]


def is_owed(tx: Transaction, intent: int, kind: FollowupKind) -> bool:
    sql = "SELECT 1 FROM msglife_followups WHERE intent = ? AND kind = ?"
    return bool(tx.execute(sql, (intent, kind.value)))
