"""One line in the log for many of a broadcast's recipients who did not get it."""

from collections import Counter

from .._model.intent import Intent, State
from .._model.log import log
from .._runtime.clock import Clock
from .._runtime.timers import Timer

_SECONDS_BETWEEN_LINES = 60


class Losses:
    """Counts by broadcast, until `report` is called or a minute has passed."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._counts: dict[str | None, Counter[str]] = {}
        self._examples: dict[str | None, str] = {}
        self._timer: Timer | None = None

    def add(self, intent: Intent) -> None:
        failure, how = intent.progress.attempts.failure, "failed"
        if intent.progress.state is State.HELD:
            how = "held for an operator"
        elif failure and failure.recipient_gone:
            how = "blocked or gone"
        if how != "blocked or gone":
            self._examples[intent.broadcast] = f" The latest: {intent.result()}."
        self._counts.setdefault(intent.broadcast, Counter())[how] += 1
        self._timer = self._timer or self._clock.call_later(_SECONDS_BETWEEN_LINES, self.report)

    def report(self) -> None:
        for key, counts in self._counts.items():
            listed = ", ".join(f"{count:,} {how}" for how, count in counts.most_common())
            log.warning(
                "Broadcast %r missed recipients: %s.%s", key, listed, self._examples.get(key, "")
            )
        if self._timer:
            self._timer.cancel()
        self._counts, self._examples, self._timer = {}, {}, None
