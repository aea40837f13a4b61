"""Keeping within a platform's published limits, and within what it has asked for since."""

from collections import deque
from collections.abc import Sequence

from .._model.clock import Clock
from .._model.profile import Rate
from .._store.memory import Shelf


class Pacer:
    def __init__(self, clock: Clock, stored_holds: Shelf) -> None:
        self._clock = clock
        self._stored_holds = stored_holds
        # Each entry is the moment at which one call stops counting.
        self._recent: dict[str, deque[float]] = {}
        # Capped at the length asked for, in case the clock has gone back since.
        self._holds = {
            scope: clock.monotonic() + min(until - clock.now(), seconds)
            for scope, (until, seconds) in stored_holds.items()
        }

    @property
    def has_holds(self) -> bool:
        return bool(self._holds)

    def hold(self, scope: str, seconds: float) -> None:
        if seconds > self.held_for(scope):
            self._holds[scope] = self._clock.monotonic() + seconds
            until = self._clock.now() + seconds
            self._stored_holds.put(scope, (until, seconds), expires_at=until)

    def held_for(self, scope: str) -> float:
        until = self._holds.get(scope)
        return max(until - self._clock.monotonic(), 0) if until else 0

    def longest_hold(self, scopes: Sequence[str], rates: Sequence[Rate]) -> float:
        if not self._holds:
            return 0
        return max(map(self.held_for, (*scopes, *(rate.key for rate in rates))))

    def delay(self, rate: Rate, *, spare: bool = False) -> float:
        """How long until a call fits. With `spare`, a quarter of the limit is left for others."""
        recent = self._recent.get(rate.key)
        if not recent or not rate.calls:
            return 0
        allowed = rate.calls - rate.calls // 4 if spare else rate.calls
        return max(recent[-allowed] - self._clock.monotonic(), 0) if len(recent) >= allowed else 0

    def count(self, rates: Sequence[Rate]) -> None:
        for rate in rates:
            if rate.calls:
                recent = self._recent.setdefault(rate.key, deque(maxlen=rate.calls))
                recent.append(self._clock.monotonic() + rate.per)

    def forget_expired(self) -> None:
        now = self._clock.monotonic()
        self._recent = {key: ends for key, ends in self._recent.items() if ends[-1] > now}
        self._holds = {scope: until for scope, until in self._holds.items() if until > now}
