"""The library's logger."""

import logging
import math
import time

log = logging.getLogger("msglife")

_SECONDS_BETWEEN_WARNINGS = 60


class RareWarning:
    """For what a stranger or an outage can cause over and over. It logs once a minute at most.

    Keep one for each kind of warning, and call it as you would `logging.warning`.
    """

    def __init__(self) -> None:
        self._logged_at = -math.inf
        self._left_out = 0

    def __call__(self, message: str, *arguments: object) -> None:
        if time.monotonic() - self._logged_at < _SECONDS_BETWEEN_WARNINGS:
            self._left_out += 1
            return
        more = f" ({self._left_out:,} more like it were not logged.)" if self._left_out else ""
        self._logged_at, self._left_out = time.monotonic(), 0
        log.warning("%s%s", message % arguments, more)
