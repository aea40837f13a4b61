"""Queries that only an operator makes: purging, reopening and dismissing."""

from collections.abc import Sequence

from .._model.event import Event
from . import inbox, turns
from .fates import DISMISSED
from .inbox import Sorted
from .intents import QUEUED
from .retention import HAS_NO_KEY, IS_FINISHED, KEYS_KEPT
from .search import Search
from .threads import Thread
from .turns import NewTurn
from .work import Transaction, among, as_ids

PURGEABLE = f"settled_at IS NOT NULL AND {IS_FINISHED}"
HAS_BODY = "(parts IS NOT NULL OR id IN (SELECT intent FROM msglife_long_parts))"


def oldest_doubt(tx: Transaction) -> float | None:
    """When the oldest intent was made that may yet be looked for in a platform's history."""
    [(created_at,)] = tx.execute(
        f"""SELECT min(created_at) FROM msglife_intents
            WHERE {QUEUED} AND underway = 1 AND state <> 'pending'"""
    )
    return None if created_at is None else float(created_at)


def purge(tx: Transaction, ids: Sequence[int], now: float, *, forget_keys: bool) -> int:
    """Remove finished intents. One whose key still guards against a repeat loses only its body."""
    rows = tx.execute(
        f"""UPDATE msglife_intents SET parts = NULL WHERE {among()} AND {PURGEABLE}
            RETURNING id, turn""",
        (as_ids(ids),),
    )
    purged, theirs = as_ids([id for id, _ in rows]), among("intent")
    for table in ("msglife_long_parts", "msglife_fallbacks"):
        tx.execute(f"DELETE FROM {table} WHERE {theirs}", (purged,))
    tx.execute(
        f"""DELETE FROM msglife_blobs WHERE broadcast IS NULL
            AND id IN (SELECT blob FROM msglife_blob_uses WHERE {theirs})
            AND id NOT IN (SELECT blob FROM msglife_blob_uses
                           JOIN msglife_intents ON id = intent WHERE {HAS_BODY})
            AND id NOT IN (SELECT blob FROM msglife_links WHERE expires_at > ?)""",
        (purged, now),
    )
    tx.execute("DELETE FROM msglife_blob_uses WHERE blob NOT IN (SELECT id FROM msglife_blobs)")
    purge_turns(tx, [turn for _, turn in rows if turn])
    unguarded = "" if forget_keys else f"AND ({HAS_NO_KEY} OR settled_at < ?)"
    tx.execute(
        f"DELETE FROM msglife_intents WHERE {among()} {unguarded}",
        (purged,) if forget_keys else (purged, now - KEYS_KEPT),
    )
    return len(rows)


def purge_turns(tx: Transaction, ids: Sequence[int]) -> None:
    """Remove what finished turns have stored on their way."""
    # A dismissed turn can still be retried, and must not then repeat its steps.
    answered = f"SELECT id FROM msglife_turns WHERE {among()} AND coalesce(detail, '') <> ?"
    for table in ("msglife_steps", "msglife_questions", "msglife_runs"):
        tx.execute(f"DELETE FROM {table} WHERE turn IN ({answered})", (as_ids(ids), DISMISSED))


def purge_states(tx: Transaction, threads: Search) -> None:
    where = " AND ".join((*threads.sets, *threads.conditions))
    tx.execute(f"UPDATE msglife_threads SET state = NULL WHERE {where}", threads.values)


def forget_steps_in_doubt(tx: Transaction, turn: int) -> None:
    tx.execute("DELETE FROM msglife_steps WHERE turn = ? AND result IS NULL", (turn,))


def reopen_turn(tx: Transaction, turn: int, now: float) -> int:
    """Queue a dead or dismissed turn afresh, with its steps. Return how many events it has."""
    rows = tx.execute(
        """UPDATE msglife_turns SET state = 'queued', finished_at = NULL, failures = 0, crashes = 0,
               strikes = 0, is_interrupted = 0, due_at = 0, detail = NULL, opened_at = ?
           WHERE id = ? AND (state = 'dead' OR detail = ?)
           RETURNING account, conversation, thread""",
        (now, turn, DISMISSED),
    )
    if not rows:
        return 0
    sql = "UPDATE msglife_inbox SET state = 'taken', detail = NULL WHERE turn = ? AND detail = ?"
    tx.execute(sql, (turn, DISMISSED))
    turns.promote(tx, [Thread(*rows[0])], now)
    return _count_members(tx, turn)


def admit(tx: Transaction, account: str, id: int, event: Event, now: float) -> int:
    """Make a dropped event a turn, with no checks."""
    thread = Thread(account, event.conversation, inbox.search_columns(event)[0])
    inbox.sort(tx, [Sorted(id, id)])
    turns.save_new(tx, [NewTurn(id, thread)], now)
    turns.promote(tx, [thread], now)
    return 1


def dismiss(tx: Transaction, turn: int, now: float) -> int:
    """Hand a dead turn to retention, and return how many events it has."""
    sql = "UPDATE msglife_turns SET state = 'done', detail = ?, finished_at = ? WHERE id = ?"
    tx.execute(sql, (DISMISSED, now, turn))
    sql = "UPDATE msglife_inbox SET state = 'dropped', detail = ? WHERE turn = ? AND detail IS NULL"
    tx.execute(sql, (DISMISSED, turn))
    return _count_members(tx, turn)


def _count_members(tx: Transaction, turn: int) -> int:
    return sum(entry.detail != inbox.ANSWER for entry in inbox.of_turns(tx, [turn]))
