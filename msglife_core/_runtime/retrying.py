"""Pausing between the tries of something that keeps failing."""

from .._rules.backoff import backoff
from .clock import Clock


async def back_off(clock: Clock, failures: int, **limits: float) -> None:
    """Sleep for as long as `backoff` says. `limits` are its `first` and `longest`."""
    await clock.sleep(backoff(failures, clock.jitter(), **limits))
