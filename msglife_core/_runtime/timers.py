"""Callbacks for later. Those that are due together share one of the event loop's timers."""

import asyncio
from collections.abc import Callable
from typing import Protocol

# Each send sets several timeouts that never fire, and a timer of the loop costs five times these.
_SHORTEST_SHARED, _LONGEST_SHARED = 0.05, 3600
_SHORTEST_LONG_WAIT = 5
_SHORT_SLOT, _LONG_SLOT = 1 / 1024, 1 / 4


class Timer(Protocol):
    """A callback that has yet to run."""

    def cancel(self) -> None: ...


class _SharedTimer:
    """One callback among those of a slot."""

    __slots__ = ("callback", "slot")

    def __init__(self, callback: Callable[[], object], slot: "_Slot") -> None:
        self.callback = callback
        self.slot = slot
        slot[self] = None

    def cancel(self) -> None:
        self.slot.pop(self, None)


_Slot = dict[_SharedTimer, None]


class Timers:
    """A wait of five seconds or more may end a quarter of a second late, others a millisecond."""

    def __init__(self) -> None:
        self._slots: dict[tuple[asyncio.AbstractEventLoop, float], _Slot] = {}
        self._last_loop: asyncio.AbstractEventLoop | None = None

    def call_later(self, seconds: float, callback: Callable[[], object]) -> Timer:
        loop = asyncio.get_running_loop()
        if not _SHORTEST_SHARED <= seconds <= _LONGEST_SHARED:
            return loop.call_later(seconds, callback)
        width = _SHORT_SLOT if seconds < _SHORTEST_LONG_WAIT else _LONG_SLOT
        key = loop, ((loop.time() + seconds) // width + 1) * width
        if (slot := self._slots.get(key)) is None:
            if loop is not self._last_loop:
                self._last_loop = loop
                self._forget_closed_loops()
            slot = self._slots[key] = {}
            loop.call_at(key[1], self._end_slot, key)
        return _SharedTimer(callback, slot)

    def _forget_closed_loops(self) -> None:
        for key in list(self._slots):
            if key[0].is_closed():
                self._slots.pop(key, None)

    def _end_slot(self, key: tuple[asyncio.AbstractEventLoop, float]) -> None:
        def call_unless_cancelled(timer: _SharedTimer) -> None:
            if timer in timer.slot:
                timer.cancel()
                timer.callback()

        for timer in self._slots.pop(key):
            key[0].call_soon(call_unless_cancelled, timer)
