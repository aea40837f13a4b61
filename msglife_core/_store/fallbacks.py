"""Queries on the addresses that a message goes to if it is not delivered."""

from collections.abc import Sequence

from .._model.intent import Fallback
from . import blobs, codec
from .work import Transaction, as_ids, given


def save(tx: Transaction, intent: int, fallbacks: tuple[Fallback, ...]) -> None:
    sql = "INSERT INTO msglife_fallbacks (intent, body) VALUES (?, ?)"
    tx.execute(sql, (intent, codec.dump(fallbacks)))
    for file in (file for each in fallbacks for part in each.parts for file in part.files):
        blobs.note_use(tx, file, intent)


def unused(tx: Transaction, intents: Sequence[int]) -> list[tuple[int, tuple[Fallback, ...]]]:
    sql = f"""SELECT id, (SELECT body FROM msglife_fallbacks WHERE intent = given.id)
              FROM {given(id=int)}"""
    rows = tx.execute(sql, (as_ids(intents),))
    return [(intent, codec.load(body, tuple[Fallback, ...])) for intent, body in rows if body]


def note_used(tx: Transaction, intent: int, successor: int | None) -> None:
    """Drop an intent's fallbacks, so that they are not used again if a retry of it fails."""
    sql = "UPDATE msglife_fallbacks SET body = NULL, successor = ? WHERE intent = ?"
    tx.execute(sql, (successor, intent))


def successor(tx: Transaction, intent: int | None) -> int | None:
    """The intent that has taken this one's message to its next address."""
    rows = tx.execute("SELECT successor FROM msglife_fallbacks WHERE intent = ?", (intent,))
    return rows[0][0] if rows else None
