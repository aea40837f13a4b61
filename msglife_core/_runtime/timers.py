"""Callbacks for later. The long ones share the event loop's timers."""

import asyncio
from collections.abc import Callable
from typing import Protocol

# Each send sets several timeouts that never fire, and a timer of the loop costs five times these.
_SHORTEST_SHARED, _LONGEST_SHARED = 5, 3600
_SLOTS_A_SECOND = 4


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
    """A wait of five seconds or more may end up to a quarter of a second late."""

    def __init__(self) -> None:
        self._slots: dict[tuple[asyncio.AbstractEventLoop, int], _Slot] = {}
        self._last_loop: asyncio.AbstractEventLoop | None = None

    def call_later(self, seconds: float, callback: Callable[[], object]) -> Timer:
        loop = asyncio.get_running_loop()
        if not _SHORTEST_SHARED <= seconds <= _LONGEST_SHARED:
            return loop.call_later(seconds, callback)
        key = loop, int((loop.time() + seconds) * _SLOTS_A_SECOND) + 1
        if (slot := self._slots.get(key)) is None:
            if loop is not self._last_loop:
                self._last_loop = loop
                self._forget_closed_loops()
            slot = self._slots[key] = {}
            loop.call_at(key[1] / _SLOTS_A_SECOND, self._end_slot, key)
        return _SharedTimer(callback, slot)

    def _forget_closed_loops(self) -> None:
        for key in list(self._slots):
            if key[0].is_closed():
                self._slots.pop(key, None)

    def _end_slot(self, key: tuple[asyncio.AbstractEventLoop, int]) -> None:
        def call_unless_cancelled(timer: _SharedTimer) -> None:
            if timer in timer.slot:
                timer.cancel()
                timer.callback()

        for timer in self._slots.pop(key):
            key[0].call_soon(call_unless_cancelled, timer)
