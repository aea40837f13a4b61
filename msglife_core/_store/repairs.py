"""Queries that only an operator makes: reopening, setting aside and purging."""

from collections.abc import Sequence

from .._model.part import Part
from .database import Transaction
from .intents import QUEUED, TROUBLED
from .journal import Entry, EventState
from .memory import Space
from .retention import KEYS_KEPT
from .search import DEAD_EVENT, OPEN_EVENT, among

PURGEABLE = """settled_at IS NOT NULL AND state <> 'held' AND NOT EXISTS (
    SELECT 1 FROM msglife_followups WHERE intent = id AND kind = 'after_commit')"""
HAS_BODY = "(parts IS NOT NULL OR id IN (SELECT intent FROM msglife_long_parts))"


def has_files_of(tx: Transaction, parts: Sequence[Part]) -> bool:
    """Whether the store still holds their attachments."""
    blobs = (file.blob for part in parts for file in part.files if file.blob and file.size)
    return all(tx.execute("SELECT 1 FROM msglife_blobs WHERE id = ?", (id,)) for id in blobs)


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
        f"UPDATE msglife_intents SET parts = NULL WHERE {among(ids)} AND {PURGEABLE} RETURNING id",
        ids,
    )
    if not (ids := [id for (id,) in rows]):
        return 0
    theirs = among(ids, "intent")
    tx.execute(f"DELETE FROM msglife_long_parts WHERE {theirs}", ids)
    tx.execute(
        f"""DELETE FROM msglife_blobs
            WHERE id IN (SELECT blob FROM msglife_blob_uses WHERE {theirs})
            AND id NOT IN (SELECT blob FROM msglife_blob_uses
                           JOIN msglife_intents ON id = intent WHERE {HAS_BODY})
            AND id NOT IN (SELECT blob FROM msglife_links WHERE expires_at > ?)""",
        (*ids, now),
    )
    tx.execute("DELETE FROM msglife_blob_uses WHERE blob NOT IN (SELECT id FROM msglife_blobs)")
    unguarded = "" if forget_keys else "AND (key IS NULL OR settled_at < ?)"
    tx.execute(
        f"DELETE FROM msglife_intents WHERE {among(ids)} {unguarded}",
        ids if forget_keys else (*ids, now - KEYS_KEPT),
    )
    return len(ids)


def reopen(tx: Transaction, entry: Entry) -> int:
    """Queue a dead turn, or a dropped event, afresh. Having a turn spares it admission."""
    turn = entry.id if entry.state is EventState.DROPPED else entry.turn
    assignments = """state = 'pending', finished_at = NULL, failures = 0, crashes = 0,
                     detail = NULL, turn = ?"""
    return _update_turn(tx, entry, assignments, turn)


def dismiss(tx: Transaction, entry: Entry, now: float) -> int:
    """Hand a dead turn to retention."""
    assignments = "state = 'dropped', detail = 'dismissed', finished_at = ?"
    return _update_turn(tx, entry, assignments, now)


def _update_turn(tx: Transaction, entry: Entry, assignments: str, value: object) -> int:
    if entry.state is EventState.DEAD and entry.turn:
        rows, values = f"{DEAD_EVENT} AND account = ? AND turn = ?", (entry.account, entry.turn)
    else:
        rows, values = "state = ? AND id = ?", (entry.state.value, entry.id)
    sql = f"UPDATE msglife_events SET {assignments} WHERE {rows} RETURNING id"
    return len(tx.execute(sql, (value, *values)))


def bury_open_events(tx: Transaction, now: float, why: str) -> int:
    sql = f"""UPDATE msglife_events SET state = 'dead', finished_at = ?, detail = ?
              WHERE {OPEN_EVENT} RETURNING id"""
    return len(tx.execute(sql, (now, why)))


def expire_failures(tx: Transaction, now: float) -> None:
    """Leave them to an operator: a change of configuration retries those that have not expired."""
    sql = f"""UPDATE msglife_intents SET expires_at = ?
              WHERE {TROUBLED} AND state = 'failed' AND expires_at > ?"""
    tx.execute(sql, (now, now))


def forget_what_was_live(tx: Transaction) -> None:
    """Owners, signals and previews. A preview may since have become the answer itself."""
    tx.execute("UPDATE msglife_accounts SET owner_host = NULL, owner_pid = NULL, owner_serves = 0")
    tx.execute("DELETE FROM msglife_signals")
    tx.execute("DELETE FROM msglife_memory WHERE space = ?", (Space.PREVIEW.value,))
    tx.execute(f"DELETE FROM msglife_intents WHERE {QUEUED} AND role <> 'message'")
