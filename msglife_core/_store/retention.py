"""Forgetting what is finished. Nothing unfinished, held or dead-lettered is ever removed."""

from functools import partial

from .database import Database, Transaction

DAY = 24 * 60 * 60
BODIES_KEPT = 7 * DAY
KEYS_KEPT = 30 * DAY
# Each page is one short transaction, so that sends are not kept waiting.
_PAGE = 1000

_OLD_INTENT = """id BETWEEN ? AND ? AND settled_at < ? AND state <> 'held' AND NOT EXISTS (
    SELECT 1 FROM msglife_followups WHERE intent = id AND kind = 'after_commit')"""
_OLD_EVENT = "id BETWEEN ? AND ? AND finished_at < ? AND state <> 'dead'"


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
        await database.write(partial(_remove_blob, blob))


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
    rows = tx.execute(
        """SELECT b.id FROM msglife_blobs b LEFT JOIN msglife_blob_uses u ON u.blob = b.id
           LEFT JOIN msglife_intents i ON i.id = u.intent
           WHERE b.id NOT IN (SELECT blob FROM msglife_links WHERE expires_at > ?)
           AND CASE WHEN u.intent IS NULL THEN b.created_at < ?
                    ELSE i.id IS NULL OR i.state = 'sent'
                         OR (i.state <> 'held' AND i.settled_at < ?)
               END""",
        # An intent that lives only in memory names no blob, and expires within a day by default.
        (now, now - 2 * DAY, now - BODIES_KEPT),
    )
    return [blob for (blob,) in rows]


def _remove_blob(blob: str, tx: Transaction) -> None:
    tx.execute("DELETE FROM msglife_blobs WHERE id = ?", (blob,))
    tx.execute("DELETE FROM msglife_blob_uses WHERE blob = ?", (blob,))
