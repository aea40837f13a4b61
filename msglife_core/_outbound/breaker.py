"""Noticing an outage, so that it does not turn a whole queue into unknown sends."""

from .._model.clock import Clock
from .._model.failure import Failure, FailureKind, Posted
from .._rules.backoff import backoff

_FAILURES_TO_TRIP = 5
# With fewer, the trouble may be those conversations' own, and the others carry on.
_CONVERSATIONS_TO_BLAME_THE_PLATFORM = 3
_LONGEST_WAIT_AFTER_PROBE = 30
_LONGEST_WAIT_AFTER_CALL = 300
_SIGNS_OF_OUTAGE = (FailureKind.TRANSIENT, FailureKind.UNKNOWN, FailureKind.CANCELLED)


class Breaker:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._failures = 0
        self._failed_trials = 0
        self._suspects: set[str] = set()
        self._try_at = 0.0

    @property
    def is_tripped(self) -> bool:
        return self._failures >= _FAILURES_TO_TRIP

    @property
    def wait(self) -> float:
        """Seconds until the next trial."""
        return max(self._try_at - self._clock.monotonic(), 0)

    def stops(self, conversation: str) -> bool:
        if self._failures < _FAILURES_TO_TRIP:
            return False
        is_general = len(self._suspects) >= _CONVERSATIONS_TO_BLAME_THE_PLATFORM
        return is_general or conversation in self._suspects

    def note_call(self, conversation: str, failure: Failure | None, *, was_trial: bool) -> None:
        if failure is None or failure.kind not in _SIGNS_OF_OUTAGE:
            # Even a refusal shows that the platform is there.
            if self._failures and (failure is None or failure.posted is Posted.NO):
                self._failures = self._failed_trials = 0
                self._suspects.clear()
            return
        if failure.scope == conversation:
            # The channel knows that it is not the platform's, as with a person's own server.
            return
        self._failures += 1
        if len(self._suspects) < _CONVERSATIONS_TO_BLAME_THE_PLATFORM:
            self._suspects.add(conversation)
        if was_trial or self._failures == _FAILURES_TO_TRIP:
            cost_nothing = failure.posted is Posted.NO
            self._wait_longer(
                _LONGEST_WAIT_AFTER_PROBE if cost_nothing else _LONGEST_WAIT_AFTER_CALL
            )

    def note_failed_probe(self) -> None:
        self._wait_longer(_LONGEST_WAIT_AFTER_PROBE)

    def _wait_longer(self, longest: float) -> None:
        self._failed_trials += 1
        seconds = backoff(self._failed_trials, self._clock.jitter(), first=1, longest=longest)
        self._try_at = self._clock.monotonic() + seconds
