"""Forgetting what is finished. Nothing unfinished, held or dead-lettered is ever removed."""

from functools import partial

from .database import Database, Transaction

DAY = 24 * 60 * 60
BODIES_KEPT = 7 * DAY
KEYS_KEPT = 30 * DAY
# An intent that lives only in memory names no blob, and expires within a day by default.
_UNUSED_BLOBS_KEPT = 2 * DAY
# Each page is one short transaction, so that sends are not kept waiting.
_PAGE = 1000

_OLD_INTENT = """id BETWEEN ? AND ? AND settled_at < ? AND state <> 'held' AND NOT EXISTS (
    SELECT 1 FROM msglife_followups WHERE intent = id AND kind = 'after_commit')"""
_OLD_EVENT = "id BETWEEN ? AND ? AND finished_at < ? AND state <> 'dead'"
_SPENT_BLOB = """b.id NOT IN (SELECT blob FROM msglife_links WHERE expires_at > ?)
    AND (b.created_at < ? OR EXISTS (SELECT 1 FROM msglife_blob_uses WHERE blob = b.id))
    AND NOT EXISTS (
        SELECT 1 FROM msglife_blob_uses u JOIN msglife_intents i ON i.id = u.intent
        WHERE u.blob = b.id AND i.state <> 'sent'
        AND (i.settled_at IS NULL OR i.state = 'held' OR i.settled_at >= ?))"""


async def remove_old(database: Database, now: float) -> None:
    for table, column, sweep in (
        ("msglife_intents", "created_at", _sweep_intents),
        ("msglife_events", "received_at", _sweep_events),
    ):
        after = 0
        while page := await database.read(partial(_old_page, table, column, after, now)):
            await database.write(partial(sweep, page, now))
            after = page[1]


async def remove_spent_blobs(database: Database, now: float) -> None:
    for blob in await database.read(partial(_spent_blobs, now)):
        await database.write(partial(_remove_blob, blob, now))


def _old_page(
    table: str, column: str, after: int, now: float, tx: Transaction
) -> tuple[int, int] | None:
    """The next range of ids, until one has nothing old: ids grow with time."""
    [(first, last, oldest)] = tx.execute(
        f"""SELECT min(id), max(id), min({column})
            FROM (SELECT id, {column} FROM {table} WHERE id > ? ORDER BY id LIMIT ?) AS page""",
        (after, _PAGE),
    )
    return (first, last) if first and oldest < now - BODIES_KEPT else None


def _sweep_intents(page: tuple[int, int], now: float, tx: Transaction) -> None:
    bodies = (*page, now - BODIES_KEPT)
    tx.execute(
        f"DELETE FROM msglife_intents WHERE {_OLD_INTENT} AND (key IS NULL OR settled_at < ?)",
        (*bodies, now - KEYS_KEPT),
    )
    tx.execute(
        f"""DELETE FROM msglife_long_parts
            WHERE intent IN (SELECT id FROM msglife_intents WHERE {_OLD_INTENT})""",
        bodies,
    )
    sql = f"UPDATE msglife_intents SET parts = NULL WHERE {_OLD_INTENT} AND parts IS NOT NULL"
    tx.execute(sql, bodies)


def _sweep_events(page: tuple[int, int], now: float, tx: Transaction) -> None:
    tx.execute(f"DELETE FROM msglife_events WHERE {_OLD_EVENT}", (*page, now - KEYS_KEPT))
    tx.execute(
        f"""UPDATE msglife_events SET body = NULL, notes = NULL
            WHERE {_OLD_EVENT} AND body IS NOT NULL""",
        (*page, now - BODIES_KEPT),
    )


def _spent_blobs(now: float, tx: Transaction) -> list[str]:
    rows = tx.execute(f"SELECT id FROM msglife_blobs AS b WHERE {_SPENT_BLOB}", _spent_at(now))
    return [blob for (blob,) in rows]


def _remove_blob(blob: str, now: float, tx: Transaction) -> None:
    """Unless a retry or another send has come to need it since it was found."""
    sql = f"DELETE FROM msglife_blobs AS b WHERE id = ? AND {_SPENT_BLOB} RETURNING id"
    if tx.execute(sql, (blob, *_spent_at(now))):
        tx.execute("DELETE FROM msglife_blob_uses WHERE blob = ?", (blob,))


def _spent_at(now: float) -> tuple[float, ...]:
    return now, now - _UNUSED_BLOBS_KEPT, now - BODIES_KEPT
