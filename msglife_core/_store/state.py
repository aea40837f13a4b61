"""Queries on each account's small state. Its owner keeps a copy, in `state_cache.py`."""

import hashlib
import json
from collections.abc import Mapping
from enum import StrEnum

from attrs import define

from .._model.jsontype import Json
from . import codec
from .work import Row, Stage, Transaction, as_rows, batched, given

# PostgreSQL cannot index more than about 2,700 bytes.
_LONGEST_INDEXED_KEY = 1000

_KEYS = {"account": str, "kind": str, "key": str}
_PUT = f"""
    INSERT INTO msglife_state (account, space, key, long_key, value, expires_at)
    SELECT account, kind, key, long_key, text, expires_at
    FROM {given(**_KEYS, long_key=str, text=str, expires_at=float)} WHERE true
    ON CONFLICT (account, space, key)
    DO UPDATE SET value = excluded.value, expires_at = excluded.expires_at"""
_REMOVE = f"""
    DELETE FROM msglife_state
    WHERE (account, space, key) IN (SELECT account, kind, key FROM {given(**_KEYS)})"""


class Kind(StrEnum):
    """Whose state it is."""

    CHANNEL = "channel"
    COUNTER = "counter"
    COOLDOWN = "hold"
    ECHO = "echo"
    NOTICE = "notice"
    PREVIEW = "preview"
    LOOP = "loop"
    RESTORE = "restore"
    CRASH = "crash"
    SETTINGS = "settings"
    UPLOAD = "upload"
    RESPONSE = "response"


@define(eq=False)
class Change:
    """A key's new value as JSON, or None to remove the key."""

    account: str
    kind: Kind
    key: str
    value: str | None
    expires_at: float | None = None
    is_stored: bool = False


@batched(Stage.STATE)
def save(tx: Transaction, lists: list[list[Change]]) -> list[None]:
    # Each write carries all that is unsaved, so a change counts only where it first appears.
    changes = dict.fromkeys(c for changes in lists for c in changes if not c.is_stored)
    puts, removals = [], []
    for change in {(c.account, c.kind, c.key): c for c in changes}.values():
        key, long_key = _key_columns(change.key)
        if change.value is None:
            removals.append((change.account, change.kind, key))
        else:
            puts.append(
                (change.account, change.kind, key, long_key, change.value, change.expires_at)
            )
    for sql, rows in ((_PUT, puts), (_REMOVE, removals)):
        if rows:
            tx.execute(sql, (as_rows(rows),))
    return [None] * len(lists)


def load(tx: Transaction, account: str) -> list[Row]:
    sql = """SELECT space, coalesce(long_key, key), value, expires_at
             FROM msglife_state WHERE account = ?"""
    return tx.execute(sql, (account,))


def changes_for(account: str, values: Mapping[str, Json]) -> list[Change]:
    """Changes to a channel's state for one commit, after which `Namespace.apply` follows."""
    return [
        Change(account, Kind.CHANNEL, key, None if value is None else codec.to_json(value))
        for key, value in values.items()
    ]


def of_channel(tx: Transaction, account: str) -> dict[str, Json]:
    sql = "SELECT coalesce(long_key, key), value FROM msglife_state WHERE account = ? AND space = ?"
    rows = tx.execute(sql, (account, Kind.CHANNEL.value))
    return {json.loads(key): json.loads(value) for key, value in rows}


def get(tx: Transaction, account: str, kind: Kind, key: str) -> Json:
    """A value as the owner last stored it, for a process that has no `StateCache`."""
    sql = "SELECT value FROM msglife_state WHERE account = ? AND space = ? AND key = ?"
    rows = tx.execute(sql, (account, kind.value, _key_columns(key)[0]))
    return json.loads(rows[0][0]) if rows else None


def any_account_has(tx: Transaction, kind: Kind, key: str) -> bool:
    sql = """SELECT 1 FROM msglife_state
             WHERE account IN (SELECT name FROM msglife_accounts) AND space = ? AND key = ?"""
    return bool(tx.execute(sql, (kind.value, _key_columns(key)[0])))


def _key_columns(key: str) -> tuple[str, str | None]:
    # As ASCII JSON, because keys are made from chat text, which a database might refuse.
    text = json.dumps(key)
    if len(text) <= _LONGEST_INDEXED_KEY:
        return text, None
    return hashlib.sha256(text.encode()).hexdigest(), text
