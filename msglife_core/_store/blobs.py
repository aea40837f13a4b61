"""Attachments, kept in chunks so that none is ever whole in memory."""

import secrets
from collections.abc import AsyncIterable, AsyncIterator, Iterable
from functools import partial

from .._model.errors import StoreError
from .._model.part import File
from . import codec
from .store import Store
from .work import Transaction

CHUNK_BYTES = 1024 * 1024
# The values of a link's `once` column.
_REUSABLE, _UNSPENT, _SPENT = 0, 1, 2


async def keep(store: Store, chunks: AsyncIterable[bytes], now: float) -> tuple[str, int]:
    """Return the blob's id and size. Retention removes a blob that no intent comes to name."""
    blob, size, number = secrets.token_hex(16), 0, 0
    gathered = bytearray()
    async for chunk in chunks:
        size += len(chunk)
        gathered += chunk
        if len(gathered) >= CHUNK_BYTES:
            await store.write(partial(_add, blob, number, bytes(gathered), now))
            number += 1
            gathered.clear()
    if gathered:
        await store.write(partial(_add, blob, number, bytes(gathered), now))
    return blob, size


async def read(store: Store, file: File) -> AsyncIterator[bytes]:
    number = size = 0
    while size < file.size:
        chunk = await store.read(partial(_chunk, file, number))
        number, size = number + 1, size + len(chunk)
        yield chunk


def remove(tx: Transaction, file: File) -> None:
    tx.execute("DELETE FROM msglife_blobs WHERE id = ?", (file.blob,))


def _add(blob: str, number: int, data: bytes, now: float, tx: Transaction) -> None:
    if number == 0:
        tx.execute("INSERT INTO msglife_blobs (id, created_at) VALUES (?, ?)", (blob, now))
    sql = "INSERT INTO msglife_chunks (blob, number, data) VALUES (?, ?, ?)"
    tx.execute(sql, (blob, number, data))


def _chunk(file: File, number: int, tx: Transaction) -> bytes:
    sql = "SELECT data FROM msglife_chunks WHERE blob = ? AND number = ?"
    if rows := tx.execute(sql, (file.blob, number)):
        return bytes(rows[0][0])
    raise StoreError(f"The store no longer holds the attachment {file.name}.")


def note_use(tx: Transaction, file: File, intent: int) -> None:
    """Keep the file's blob while the intent needs it. Sends of one rendering share their blobs."""
    if file.blob:
        sql = "INSERT INTO msglife_blob_uses (blob, intent) VALUES (?, ?) ON CONFLICT DO NOTHING"
        tx.execute(sql, (file.blob, intent))


def holds_all(tx: Transaction, files: Iterable[File]) -> bool:
    blobs = (file.blob for file in files if file.size)
    return all(tx.execute("SELECT 1 FROM msglife_blobs WHERE id = ?", (id,)) for id in blobs)


def add_link(
    tx: Transaction, token: str, account: str, file: File, expires_at: float, *, once: bool
) -> None:
    tx.execute(
        """INSERT INTO msglife_links (token, account, blob, file, once, expires_at)
           VALUES (?, ?, ?, ?, ?, ?)""",
        (token, account, file.blob, codec.dump(file), _UNSPENT if once else _REUSABLE, expires_at),
    )


def find_link(tx: Transaction, token: str, account: str, now: float) -> File | None:
    sql = f"""SELECT file FROM msglife_links
              WHERE token = ? AND account = ? AND expires_at > ? AND once <> {_SPENT}"""
    rows = tx.execute(sql, (token, account, now))
    return codec.load(rows[0][0], File) if rows else None


def use_link(tx: Transaction, token: str) -> bool:
    """Spend a link that is good for one fetch. Its row stays, to keep the blob while it is read."""
    sql = f"""UPDATE msglife_links SET once = CASE once WHEN {_UNSPENT} THEN {_SPENT} ELSE once END
              WHERE token = ? AND once <> {_SPENT}"""
    return bool(tx.change(sql, (token,)))
