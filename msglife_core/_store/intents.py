"""Queries on outbound intents."""

from collections.abc import Sequence

from attrs import frozen

from .._model.errors import StoreError
from .._model.intent import UNSETTLED, Intent, Progress, Role, State
from .._model.options import OnUnknown
from .._model.part import Part
from . import blobs, codec
from .database import Blocked, Row, Transaction

# The predicates of partial indexes, which a query must repeat to the letter.
QUEUED = "settled_at IS NULL AND state <> 'scheduled'"
TROUBLED = "settled_at IS NOT NULL AND status <> 'sent'"

# SQLite rewrites a whole row to change one column, so long parts are kept apart.
_LONGEST_INLINE_PARTS = 8192
_RECENT_RECEIPTS = 200

_SELECT = """
    SELECT id, token, account, conversation, role, key, digest, preview, on_unknown,
           created_at, expires_at, revision, progress,
           coalesce(parts, (SELECT l.parts FROM msglife_long_parts l WHERE l.intent = id))
    FROM msglife_intents
"""
_INTO = """
    INSERT INTO msglife_intents (token, account, conversation, role, key, digest, preview,
        on_unknown, created_at, expires_at, state, status, underway, due_at, progress, parts)
    SELECT ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 'queued', ?, ?, ?, ?
"""
_UNLESS_KEY_IS_TAKEN = "ON CONFLICT (account, key) WHERE key IS NOT NULL DO NOTHING RETURNING id"
_INSERT = f"{_INTO} WHERE true {_UNLESS_KEY_IS_TAKEN}"
_INSERT_IF_FIRST = f"""{_INTO} WHERE NOT EXISTS (
    SELECT 1 FROM msglife_intents WHERE account = ? AND conversation = ? AND {QUEUED}
) {_UNLESS_KEY_IS_TAKEN}"""
# Matching `progress` too lets a write be repeated when it is unknown whether it committed.
_SAVE = """
    UPDATE msglife_intents
    SET state = ?, status = ?, underway = ?, due_at = ?, settled_at = ?, revision = ?, progress = ?
    WHERE id = ? AND (revision = ? OR progress = ?) RETURNING id
"""


class KeyInUse(StoreError):
    """Whether the key is taken is known only when somebody else's transaction ends."""


@frozen
class Inserted:
    id: int
    begun: bool = False
    """It was stored with its first attempt already claimed."""
    earlier: Intent | None = None
    """The intent that has this key. Nothing was stored."""


def insert(tx: Transaction, intent: Intent, begun: Intent | None = None) -> Inserted:
    """Store `begun` if nothing else is queued in the conversation, and otherwise `intent`."""
    try:
        return _insert_unless_repeated(tx, intent, begun)
    except Blocked:
        if intent.key is None:
            raise
    raise KeyInUse(f"The key {intent.key!r} is held by a transaction that is still open.")


def _insert_unless_repeated(tx: Transaction, intent: Intent, begun: Intent | None) -> Inserted:
    if begun and (id := _insert(tx, begun, _INSERT_IF_FIRST, intent.account, intent.conversation)):
        return Inserted(id, begun=True)
    if id := _insert(tx, intent, _INSERT):
        return Inserted(id)
    earlier = by_key(tx, intent.account, intent.key)
    if earlier is None:
        # Another process's retention has removed it since.
        return insert(tx, intent, begun)
    assert earlier.id
    return Inserted(earlier.id, earlier=earlier)


def _insert(tx: Transaction, intent: Intent, sql: str, *more: str) -> int | None:
    progress, parts = intent.progress, codec.dump(intent.parts)
    is_long = len(parts) > _LONGEST_INLINE_PARTS
    rows = tx.execute(
        sql,
        (
            *(intent.token, intent.account, intent.conversation, intent.role.value, intent.key),
            *(intent.digest, intent.preview, intent.on_unknown.value, intent.created_at),
            *(intent.expires_at, progress.state.value, _underway(progress), progress.due_at),
            *(codec.dump(progress), None if is_long else parts),
            *more,
        ),
    )
    if not rows:
        return None
    id: int = rows[0][0]
    if is_long:
        _save_long_parts(tx, id, parts)
    for part in intent.parts:
        for file in part.files:
            if file.blob:
                blobs.note_use(tx, file.blob, id)
    return id


def _underway(progress: Progress) -> int:
    return int(bool(progress.receipts or progress.attempts.count or progress.attempts.failure))


def save(
    tx: Transaction,
    intent: Intent,
    progress: Progress,
    now: float,
    parts: Sequence[Part] | None = None,
) -> bool:
    """Store new progress. False if somebody else has changed the intent since it was read."""
    text = codec.dump(progress)
    settled_at = None if progress.state in UNSETTLED else now
    columns = (progress.state.value, progress.status.value, _underway(progress), progress.due_at)
    guard = (intent.id, intent.revision, text)
    if not tx.execute(_SAVE, (*columns, settled_at, intent.revision + 1, text, *guard)):
        return False
    if parts is not None:
        tx.execute("UPDATE msglife_intents SET parts = NULL WHERE id = ?", (intent.id,))
        _save_long_parts(tx, intent.id, codec.dump(tuple(parts)))
    return True


def _save_long_parts(tx: Transaction, id: int | None, parts: str) -> None:
    tx.execute(
        """INSERT INTO msglife_long_parts (intent, parts) VALUES (?, ?)
           ON CONFLICT (intent) DO UPDATE SET parts = excluded.parts""",
        (id, parts),
    )


def extend(tx: Transaction, id: int | None, expires_at: float) -> None:
    tx.execute("UPDATE msglife_intents SET expires_at = ? WHERE id = ?", (expires_at, id))


def remove(tx: Transaction, id: int | None) -> None:
    tx.execute("DELETE FROM msglife_intents WHERE id = ?", (id,))


def select(tx: Transaction, clause: str, *parameters: object) -> list[Intent]:
    """`clause` is what follows WHERE, and holds no user's text."""
    return [_intent(row) for row in tx.execute(f"{_SELECT} WHERE {clause}", parameters)]


def by_id(tx: Transaction, id: int | None) -> Intent | None:
    return next(iter(select(tx, "id = ?", id)), None)


def by_key(tx: Transaction, account: str, key: str | None) -> Intent | None:
    return next(iter(select(tx, "account = ? AND key = ?", account, key)), None)


def settled_among(tx: Transaction, ids: Sequence[int]) -> list[Intent]:
    return select(tx, f"id IN ({', '.join('?' * len(ids))}) AND settled_at IS NOT NULL", *ids)


def head(tx: Transaction, account: str, conversation: str) -> Intent | None:
    """The intent whose turn it is. One that is underway keeps it from any that appears later.

    A lower id appears later when a caller's own transaction commits, or a `send_at` comes due.
    """
    clause = f"account = ? AND conversation = ? AND {QUEUED} ORDER BY underway DESC, id LIMIT 1"
    return next(iter(select(tx, clause, account, conversation)), None)


def has_more_than_one(tx: Transaction, account: str, conversation: str) -> bool:
    sql = f"""SELECT 1 FROM msglife_intents WHERE account = ? AND conversation = ? AND {QUEUED}
              LIMIT 1 OFFSET 1"""
    return bool(tx.execute(sql, (account, conversation)))


def conversations_waiting(tx: Transaction, account: str) -> list[str]:
    """The one that has waited longest comes first."""
    rows = tx.execute(
        f"""SELECT conversation FROM msglife_intents WHERE account = ? AND {QUEUED}
            GROUP BY conversation ORDER BY min(id)""",
        (account,),
    )
    return [conversation for (conversation,) in rows]


def count_unsettled(tx: Transaction, account: str) -> int:
    [(count,)] = tx.execute(
        f"""SELECT (SELECT count(*) FROM msglife_intents WHERE account = ? AND {QUEUED})
                 + (SELECT count(*) FROM msglife_intents WHERE account = ? AND state = 'scheduled')
        """,
        (account, account),
    )
    return int(count)


def has_unfinished(tx: Transaction, account: str) -> bool:
    return bool(count_unsettled(tx, account) or troubled(tx, account, State.HELD))


def next_scheduled(tx: Transaction, account: str, limit: int) -> list[Intent]:
    clause = "account = ? AND state = 'scheduled' ORDER BY due_at LIMIT ?"
    return select(tx, clause, account, limit)


def overdue(tx: Transaction, account: str, now: float, limit: int) -> list[Intent]:
    clause = f"account = ? AND {QUEUED} AND state = 'pending' AND expires_at <= ? LIMIT ?"
    return select(tx, clause, account, now, limit)


def troubled(
    tx: Transaction, account: str, state: State, conversation: str | None = None
) -> list[Intent]:
    """Intents that settled in a state other than sent."""
    clause = f"account = ? AND state = ? AND {TROUBLED}"
    if conversation is None:
        return select(tx, clause, account, state.value)
    return select(tx, f"{clause} AND conversation = ?", account, state.value, conversation)


def previews_in_use(tx: Transaction, account: str, conversation: str) -> set[str]:
    """The previews that a queued intent will finalize or remove."""
    rows = tx.execute(
        f"""SELECT preview FROM msglife_intents WHERE account = ? AND conversation = ?
            AND {QUEUED} AND preview IS NOT NULL AND role <> 'draft'""",
        (account, conversation),
    )
    return {preview for (preview,) in rows}


def receipted_ids(tx: Transaction, account: str, conversation: str) -> set[str]:
    rows = tx.execute(
        """SELECT progress FROM msglife_intents
           WHERE account = ? AND conversation = ? AND revision > 0 ORDER BY id DESC LIMIT ?""",
        (account, conversation, _RECENT_RECEIPTS),
    )
    receipts = (part for (text,) in rows for part in codec.load(text, Progress).receipts)
    return {id for receipt in receipts for id in receipt.platform_message_ids}


def _intent(row: Row) -> Intent:
    id, token, account, conversation, role, key, digest, preview, on_unknown = row[:9]
    created_at, expires_at, revision, progress, parts = row[9:]
    return Intent(
        id=id,
        token=token,
        account=account,
        conversation=conversation,
        role=Role(role),
        key=key,
        digest=digest,
        preview=preview,
        on_unknown=OnUnknown(on_unknown),
        created_at=created_at,
        expires_at=expires_at,
        revision=revision,
        is_watched=True,
        progress=codec.load(progress, Progress),
        # Retention removes the parts long before the row.
        parts=codec.load(parts or "[]", tuple[Part, ...]),
    )
