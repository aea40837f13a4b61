"""Small state that an account's owner reads from memory, and stores with its next commit."""

import hashlib
import json
from collections.abc import Iterator, Mapping, MutableMapping
from enum import StrEnum
from typing import Any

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
    """Changes to a channel's state for one chosen commit, after which `apply` shows them."""
    return [
        Change(account, Kind.CHANNEL, key, None if value is None else codec.to_json(value))
        for key, value in values.items()
    ]


def of_channel(tx: Transaction, account: str) -> dict[str, Json]:
    sql = "SELECT coalesce(long_key, key), value FROM msglife_state WHERE account = ? AND space = ?"
    rows = tx.execute(sql, (account, Kind.CHANNEL.value))
    return {json.loads(key): json.loads(value) for key, value in rows}


def get(tx: Transaction, account: str, kind: Kind, key: str) -> Json:
    """As the account's owner last stored it, for a process that has no `StateCache`."""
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


class Namespace(MutableMapping[str, Json]):
    """The values of one kind."""

    def __init__(self, account: str, kind: Kind, unsaved: dict[tuple[Kind, str], Change]) -> None:
        self._account = account
        self._kind = kind
        self._unsaved = unsaved
        self._values: dict[str, Json] = {}
        self._expiries: dict[str, float] = {}

    def put(self, key: str, value: Json, *, expires_at: float | None = None) -> None:
        """It is forgotten some time after `expires_at`, not at once."""
        change = Change(self._account, self._kind, key, codec.to_json(value), expires_at)
        self._unsaved[self._kind, key] = change
        self.restore(key, value, expires_at)

    def restore(self, key: str, value: Json, expires_at: float | None = None) -> None:
        self._values[key] = value
        if expires_at is not None:
            self._expiries[key] = expires_at

    def reload(self, stored: dict[str, Json]) -> None:
        """Show what the store has, except where a change is still on its way there."""
        unsaved = {key for kind, key in self._unsaved if kind is self._kind}
        kept = {key: self._values[key] for key in unsaved & self._values.keys()}
        self._values = {key: value for key, value in stored.items() if key not in unsaved} | kept

    def apply(self, values: Mapping[str, Json]) -> None:
        for key, value in values.items():
            if value is None:
                self._values.pop(key, None)
            else:
                self._values[key] = value

    def forget_expired(self, now: float) -> list[Change]:
        expired = [key for key, expires_at in self._expiries.items() if expires_at <= now]
        for key in expired:
            del self[key]
        return [self._unsaved.pop((self._kind, key)) for key in expired]

    def get(self, key: str, default: Any = None) -> Json:
        return self._values.get(key, default)

    def __getitem__(self, key: str) -> Json:
        return self._values[key]

    def __setitem__(self, key: str, value: Json) -> None:
        self.put(key, value)

    def __delitem__(self, key: str) -> None:
        del self._values[key]
        self._expiries.pop(key, None)
        self._unsaved[self._kind, key] = Change(self._account, self._kind, key, None)

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


class StateCache:
    """All of one account's state, as `load` gave it, and the changes that are not yet stored."""

    def __init__(self, account: str, rows: list[Row]) -> None:
        self.unsaved: dict[tuple[Kind, str], Change] = {}
        self._namespaces = {kind: Namespace(account, kind, self.unsaved) for kind in Kind}
        for kind, key, value, expires_at in rows:
            self._namespaces[kind].restore(json.loads(key), json.loads(value), expires_at)

    def __getitem__(self, kind: Kind) -> Namespace:
        return self._namespaces[kind]

    def mark_stored(self, changes: list[Change]) -> None:
        for change in changes:
            change.is_stored = True
            if self.unsaved.get((change.kind, change.key)) is change:
                del self.unsaved[change.kind, change.key]

    def forget_expired(self, now: float) -> list[Change]:
        """Return the removals. They may be many, so not every write carries them until stored."""
        return [each for space in self._namespaces.values() for each in space.forget_expired(now)]
