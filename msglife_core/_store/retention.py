"""Forgetting what is finished. Nothing unfinished, held or dead-lettered is ever removed."""

from collections.abc import Iterable
from functools import partial

from . import broadcasts
from .store import Store
from .work import Row, Transaction, as_rows, given

DAY = 24 * 60 * 60
BODIES_KEPT = 7 * DAY
KEYS_KEPT = 30 * DAY
# An intent that lives only in memory names no blob, and expires within a day by default.
_UNUSED_BLOBS_KEPT = 2 * DAY
# Each page is one short transaction, so that sends are not kept waiting.
_PAGE = 1000

_TURN_MAY_RUN = "EXISTS (SELECT 1 FROM msglife_turns t WHERE t.id = turn AND t.state <> 'done')"
IS_FINISHED = f"""state <> 'held' AND NOT {_TURN_MAY_RUN} AND NOT EXISTS (
    SELECT 1 FROM msglife_followups WHERE intent = id AND kind = 'after_commit')
    AND (state = 'sent' OR NOT EXISTS (SELECT 1 FROM msglife_audiences a WHERE a.id = audience))"""
"""A condition on a settled intent: nothing needs it any more, not even a broadcast's counts."""
HAS_NO_KEY = "(key IS NULL AND (upsert_key IS NULL OR state = 'cancelled'))"

_OLD_INTENT = f"id BETWEEN ? AND ? AND settled_at < ? AND {IS_FINISHED}"
_OLD_EVENT = """id BETWEEN ? AND ? AND received_at < ? AND state <> 'new' AND NOT EXISTS (
    SELECT 1 FROM msglife_turns t WHERE t.id = turn AND (t.state <> 'done' OR finished_at >= ?))"""
_OLD_TURN = "id BETWEEN ? AND ? AND state = 'done' AND finished_at < ?"
_FORGET_THREADS = """
    DELETE FROM msglife_threads WHERE used_at < ? AND (account, conversation, thread) NOT IN (
        SELECT account, conversation, thread FROM msglife_turns WHERE state <> 'done')"""
_SPENT_BLOB = f"""b.broadcast IS NULL
    AND NOT EXISTS (SELECT 1 FROM msglife_links WHERE blob = b.id AND expires_at > ?)
    AND (b.created_at < ? OR EXISTS (SELECT 1 FROM msglife_blob_uses WHERE blob = b.id))
    AND NOT EXISTS (
        SELECT 1 FROM msglife_blob_uses u JOIN msglife_intents i ON i.id = u.intent
        WHERE u.blob = b.id AND (i.state <> 'sent'
            OR i.account NOT IN (SELECT name FROM {given(name=str)}) OR EXISTS (
            SELECT 1 FROM msglife_fallbacks f WHERE f.intent = i.id AND f.body IS NOT NULL))
        AND (i.settled_at IS NULL OR i.state = 'held' OR i.settled_at >= ?))"""


async def remove_old(store: Store, now: float) -> None:
    for broadcast in await store.read(partial(broadcasts.ended_before, moment=now - KEYS_KEPT)):
        forget = partial(broadcasts.forget_page, id=broadcast, before=now - KEYS_KEPT, limit=_PAGE)
        while await store.write(forget):
            pass
    for table, column, sweep in (
        ("msglife_intents", "created_at", _sweep_intents),
        ("msglife_inbox", "received_at", _sweep_events),
        ("msglife_turns", "opened_at", _sweep_turns),
    ):
        after = 0
        while page := await store.read(partial(_old_page, table, column, after, now)):
            await store.write(partial(sweep, page, now))
            after = page[1]
    await store.write(lambda tx: tx.execute(_FORGET_THREADS, (now - KEYS_KEPT,)))


async def remove_spent_blobs(store: Store, now: float, final_for: Iterable[str]) -> None:
    """`final_for` names the accounts that are known never to fail a message once it is sent."""
    accounts = as_rows([(account,) for account in final_for])
    spent = now, now - _UNUSED_BLOBS_KEPT, accounts, now - BODIES_KEPT
    for blob in await store.read(partial(_spent_blobs, spent)):
        await store.write(partial(_remove_blob, blob, spent))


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
        f"DELETE FROM msglife_intents WHERE {_OLD_INTENT} AND ({HAS_NO_KEY} OR settled_at < ?)",
        (*bodies, now - KEYS_KEPT),
    )
    for table in ("msglife_long_parts", "msglife_fallbacks"):
        old = f"SELECT id FROM msglife_intents WHERE {_OLD_INTENT}"
        tx.execute(f"DELETE FROM {table} WHERE intent IN ({old})", bodies)
    sql = f"UPDATE msglife_intents SET parts = NULL WHERE {_OLD_INTENT} AND parts IS NOT NULL"
    tx.execute(sql, bodies)


def _sweep_events(page: tuple[int, int], now: float, tx: Transaction) -> None:
    keys, bodies = now - KEYS_KEPT, now - BODIES_KEPT
    tx.execute(f"DELETE FROM msglife_inbox WHERE {_OLD_EVENT}", (*page, keys, keys))
    sql = f"UPDATE msglife_inbox SET body = NULL WHERE {_OLD_EVENT} AND body IS NOT NULL"
    tx.execute(sql, (*page, bodies, bodies))


def _sweep_turns(page: tuple[int, int], now: float, tx: Transaction) -> None:
    """A turn's steps and questions are deleted with it."""
    tx.execute(f"DELETE FROM msglife_turns WHERE {_OLD_TURN}", (*page, now - BODIES_KEPT))


def _spent_blobs(spent: Row, tx: Transaction) -> list[str]:
    rows = tx.execute(f"SELECT id FROM msglife_blobs AS b WHERE {_SPENT_BLOB}", spent)
    return [blob for (blob,) in rows]


def _remove_blob(blob: str, spent: Row, tx: Transaction) -> None:
    """Unless a retry or another send has come to need it since it was found."""
    sql = f"DELETE FROM msglife_blobs AS b WHERE id = ? AND {_SPENT_BLOB}"
    if tx.change(sql, (blob, *spent)):
        tx.execute("DELETE FROM msglife_blob_uses WHERE blob = ?", (blob,))
