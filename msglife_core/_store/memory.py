"""Small state that an account's owner reads from memory, and stores with its next commit."""

import hashlib
import json
from collections.abc import Iterator, Mapping, MutableMapping
from enum import StrEnum
from typing import Any

from attrs import define

from .._model.clock import Clock
from .._model.jsontype import Json
from . import codec
from .database import Row, Transaction

# PostgreSQL cannot index more than about 2,700 bytes.
_LONGEST_INDEXED_KEY = 1000


class Space(StrEnum):
    CHANNEL = "channel"
    COUNTER = "counter"
    HOLD = "hold"
    ECHO = "echo"
    NOTICE = "notice"
    PREVIEW = "preview"
    LOOP = "loop"
    RESTORE = "restore"


@define(eq=False)
class Change:
    space: Space
    key: str
    value: str | None
    expires_at: float | None = None
    written_in: Transaction | None = None
    is_stored: bool = False

    def write(self, tx: Transaction, account: str) -> None:
        # Each write carries all that is unsaved, so its neighbours often did the work.
        if self.is_stored or self.written_in is tx:
            return
        self.written_in = tx
        key, long_key = _key_columns(self.key)
        where = (account, self.space.value, key)
        if self.value is None:
            sql = "DELETE FROM msglife_memory WHERE account = ? AND space = ? AND key = ?"
            tx.execute(sql, where)
        else:
            tx.execute(
                """INSERT INTO msglife_memory (account, space, key, long_key, value, expires_at)
                   VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (account, space, key)
                   DO UPDATE SET value = excluded.value, expires_at = excluded.expires_at""",
                (*where, long_key, self.value, self.expires_at),
            )


def _key_columns(key: str) -> tuple[str, str | None]:
    # As JSON, because keys are made from chat text, which a database might refuse.
    text = codec.to_json(key)
    if len(text) <= _LONGEST_INDEXED_KEY:
        return text, None
    return hashlib.sha256(text.encode()).hexdigest(), text


def load(tx: Transaction, account: str) -> list[Row]:
    sql = """SELECT space, coalesce(long_key, key), value, expires_at
             FROM msglife_memory WHERE account = ?"""
    return tx.execute(sql, (account,))


def any_account_has(tx: Transaction, space: Space, key: str) -> bool:
    sql = """SELECT 1 FROM msglife_memory
             WHERE account IN (SELECT name FROM msglife_accounts) AND space = ? AND key = ?"""
    return bool(tx.execute(sql, (space.value, _key_columns(key)[0])))


class Memory:
    def __init__(self, rows: list[Row], clock: Clock) -> None:
        self.unsaved: dict[tuple[Space, str], Change] = {}
        self._shelves = {space: Shelf(space, self.unsaved, clock) for space in Space}
        for space, key, value, expires_at in rows:
            self._shelves[space].restore(json.loads(key), json.loads(value), expires_at)

    def __getitem__(self, space: Space) -> "Shelf":
        return self._shelves[space]

    def mark_stored(self, changes: list[Change]) -> None:
        for change in changes:
            change.is_stored = True
            if self.unsaved.get((change.space, change.key)) is change:
                del self.unsaved[change.space, change.key]

    def forget_expired(self) -> None:
        for shelf in self._shelves.values():
            shelf.forget_expired()


class Shelf(MutableMapping[str, Json]):
    """The values of one space."""

    def __init__(
        self, space: Space, unsaved: dict[tuple[Space, str], Change], clock: Clock
    ) -> None:
        self._space = space
        self._unsaved = unsaved
        self._clock = clock
        self._values: dict[str, Json] = {}
        self._expiries: dict[str, float] = {}

    def put(self, key: str, value: Json, *, expires_at: float | None = None) -> None:
        """It is forgotten some time after `expires_at`, not at once."""
        change = Change(self._space, key, codec.to_json(value), expires_at)
        self._unsaved[self._space, key] = change
        self.restore(key, value, expires_at)

    def restore(self, key: str, value: Json, expires_at: float | None = None) -> None:
        self._values[key] = value
        if expires_at is not None:
            self._expiries[key] = expires_at

    def changes_for(self, values: Mapping[str, Json]) -> list[Change]:
        """Changes to write in one chosen commit, after which `apply` shows them."""
        return [
            Change(self._space, key, None if value is None else codec.to_json(value))
            for key, value in values.items()
        ]

    def apply(self, values: Mapping[str, Json]) -> None:
        for key, value in values.items():
            if value is None:
                self._values.pop(key, None)
            else:
                self._values[key] = value

    def forget_expired(self) -> None:
        now = self._clock.now()
        for key in [key for key, expires_at in self._expiries.items() if expires_at <= now]:
            del self[key]

    def get(self, key: str, default: Any = None) -> Json:
        return self._values.get(key, default)

    def __getitem__(self, key: str) -> Json:
        return self._values[key]

    def __setitem__(self, key: str, value: Json) -> None:
        self.put(key, value)

    def __delitem__(self, key: str) -> None:
        del self._values[key]
        self._expiries.pop(key, None)
        self._unsaved[self._space, key] = Change(self._space, key, None)

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)
