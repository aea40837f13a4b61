"""Credentials that stay out of logs, reprs and the store."""

from collections import deque
from collections.abc import Iterable
from urllib.parse import quote

from attrs import frozen

# Replacing anything shorter would garble ordinary words.
_SHORTEST_SECRET = 4
_MOST_BRIEF_SPELLINGS = 2000


@frozen(repr=False)
class Secret:
    """A setting that must never be shown, made as `Secret("...")`. It is false when empty."""

    _value: str = ""

    def reveal(self) -> str:
        return self._value

    def __bool__(self) -> bool:
        return bool(self._value)

    def __repr__(self) -> str:
        return "Secret(***)"


class Redactor:
    """Removes known secrets from text, as typed and as they appear in a URL."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._spellings: list[str] = []
        self._brief: deque[str] = deque(maxlen=_MOST_BRIEF_SPELLINGS)
        for secret in secrets:
            self.add(secret)

    def add(self, secret: str, *, is_brief: bool = False) -> None:
        """Of brief secrets, which have no end, only the latest are kept."""
        if len(secret) < _SHORTEST_SECRET:
            return
        spellings = {secret, quote(secret, safe="")}
        if is_brief:
            self._brief += spellings
        else:
            self._spellings = sorted(spellings.union(self._spellings), key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for spelling in (*self._spellings, *self._brief):
            text = text.replace(spelling, "***")
        return text
