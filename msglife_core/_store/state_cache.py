"""An account's small state, which its owner reads from memory and stores with its next commit."""

import json
from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any

from .._model.jsontype import Json
from . import codec
from .state import Change, Kind
from .work import Row


class Namespace(MutableMapping[str, Json]):
    """The values of one kind."""

    def __init__(self, account: str, kind: Kind, unsaved: dict[tuple[Kind, str], Change]) -> None:
        self._account = account
        self._kind = kind
        self._unsaved = unsaved
        self._values: dict[str, Json] = {}
        self._expiries: dict[str, float] = {}

    def put(self, key: str, value: Json, *, expires_at: float | None = None) -> None:
        """The key is forgotten some time after `expires_at`, not at once."""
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
    """One account's state, as `state.load` gave it, and the changes that are not yet stored."""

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
