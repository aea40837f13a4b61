"""Keeping within a platform's published limits, and within what it has asked for since."""

from collections.abc import Sequence

from .._model.profile import Rate
from .._runtime.clock import Clock
from .._store.state_cache import Namespace


class Pacer:
    """Counts the calls that each of a channel's rates limits."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        # For each key, the moments at which its latest calls stop counting.
        self._recent: dict[str, list[float]] = {}

    def delay(self, rate: Rate, *, spare: bool = False) -> float:
        """How long until a call fits. With `spare`, a quarter of the limit is left for others."""
        recent = self._recent.get(rate.key)
        if not recent or not rate.calls:
            return 0
        allowed = rate.calls - rate.calls // 4 if spare else rate.calls
        return max(recent[-allowed] - self._clock.monotonic(), 0) if len(recent) >= allowed else 0

    def count(self, rates: Sequence[Rate]) -> float:
        """Return the moment at which it was counted, for `refund`."""
        now = self._clock.monotonic()
        for rate in rates:
            if rate.calls:
                recent = self._recent.setdefault(rate.key, [])
                recent.append(now + rate.per)
                del recent[: -rate.calls]
        return now

    def refund(self, rates: Sequence[Rate], counted_at: float) -> None:
        for rate in rates:
            if (ends_at := counted_at + rate.per) in (recent := self._recent.get(rate.key, [])):
                recent.remove(ends_at)

    def forget_expired(self) -> None:
        now = self._clock.monotonic()
        self._recent = {key: ends for key, ends in self._recent.items() if ends and ends[-1] > now}


class Cooldowns:
    """The waits that the platform has asked for, by scope. They outlast a restart."""

    def __init__(self, clock: Clock, stored: Namespace) -> None:
        self._clock = clock
        self._stored = stored
        # Capped at the length asked for, in case the clock has gone back since.
        self._ends = {
            scope: clock.monotonic() + min(until - clock.now(), seconds)
            for scope, (until, seconds) in stored.items()
        }

    def __bool__(self) -> bool:
        return bool(self._ends)

    def start(self, scope: str, seconds: float) -> None:
        if seconds > self.left(scope):
            self._ends[scope] = self._clock.monotonic() + seconds
            until = self._clock.now() + seconds
            self._stored.put(scope, (until, seconds), expires_at=until)

    def end(self, scope: str) -> None:
        self._ends.pop(scope, None)
        self._stored.pop(scope, None)

    def left(self, scope: str) -> float:
        until = self._ends.get(scope)
        return max(until - self._clock.monotonic(), 0) if until else 0

    def forget_expired(self) -> None:
        now = self._clock.monotonic()
        self._ends = {scope: until for scope, until in self._ends.items() if until > now}
