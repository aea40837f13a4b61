"""One run of one turn: its handler's slot, its timeout, and what can end it early."""

from __future__ import annotations

import asyncio
import math
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from enum import Enum, auto
from typing import Any

from .._runtime.cancelling import Interruption, is_stopped
from .._runtime.clock import Clock
from .._runtime.timers import Timer
from .._store import inbox
from .._store.claims import Claim
from .handler_limit import HandlerLimit
from .options import ServeOptions


class Ending(Enum):
    """Why a handler is being cancelled."""

    INTERRUPTED = auto()
    TIMED_OUT = auto()
    SUSPENDED = auto()


class Run:
    """Holds one of the limit's slots, from its claim until `pass_slot_on`."""

    def __init__(
        self,
        claim: Claim,
        options: ServeOptions,
        limit: HandlerLimit,
        pass_slots_on: Callable[[int], None],
        clock: Clock,
    ) -> None:
        self.claim = claim
        self.events = [entry.event for entry in claim.entries if entry.detail is None]
        self.identities = [e.event.id for e in claim.entries if e.detail != inbox.ANSWER]
        self.address = f"{claim.thread.account}:{claim.thread.conversation}"
        self.timeout = self._usual_timeout = options.timeout
        self.ending = Ending.INTERRUPTED if claim.is_interrupted else None
        self.has_slot = True
        self.is_over = False
        """The handler has ended, though tasks that it started may still hold its `Turn`."""
        self.was_cut = False
        """The handler has ended because the host cancelled it."""
        self.has_asked = self.is_waiting_for_a_person = False
        self.is_acked = False
        self.nack_error: BaseException | None = None
        """What the handler gave `Turn.nack`."""
        self.wakes_at = math.inf
        self.awaits: tuple[str, ...] = ()
        """If it is suspended: when it resumes, and the questions whose answer resumes it sooner."""
        self.on_over: list[Callable[[], object]] = []
        self.on_waiting: Callable[[], object] | None = None
        """Called once, when the run next waits for a person."""
        self.on_resumed: list[Callable[[], object]] = []
        """Each is called once, when the run's present wait for a person has ended."""
        self._grace = options.grace
        self._limit = limit
        self._clock = clock
        self._pass_slots_on = pass_slots_on
        self._task: asyncio.Task[Any] | None = None
        self._timer: Timer | None = None
        self._deadline = -math.inf

    @property
    def is_ending(self) -> bool:
        """The handler is over, or is being cancelled by the host rather than by its own code."""
        return bool(self.is_over or self.ending or (self._task and is_stopped(self._task)))

    def begin(self, task: asyncio.Task[Any]) -> None:
        self._task = task

    def end(self) -> None:
        self.was_cut, self.is_over = self.is_ending, True
        self._stop_timeout()
        # The task and the callbacks refer to this run, and a cycle would wait for the collector.
        callbacks, self.on_over, self._task, self.on_waiting = self.on_over, [], None, None
        for callback in callbacks:
            callback()

    def pass_slot_on(self) -> None:
        """Also if it holds none, since the write that comes next may make another turn ready."""
        self._pass_slots_on(int(self.has_slot))
        self.has_slot = False

    def cancel(self, ending: Ending) -> None:
        """An interrupt overrides any other ending, since the person wants no rerun."""
        is_first = self.ending is None
        if is_first or ending is Ending.INTERRUPTED:
            self.ending = ending
        if is_first and self._task:
            Interruption(self._task, self._grace).begin()

    def restart_timeout(self, seconds: float | None = None) -> None:
        """Let the handler run for `seconds` from now, or for the usual time, if that is longer."""
        if self.is_over or self.is_waiting_for_a_person:
            return
        seconds = self._usual_timeout if seconds is None else seconds
        if (deadline := self._clock.monotonic() + seconds) > self._deadline:
            self._stop_timeout()
            self.timeout, self._deadline = seconds, deadline
            self._timer = self._clock.call_later(seconds, lambda: self.cancel(Ending.TIMED_OUT))

    @asynccontextmanager
    async def waiting_for_a_person(self) -> AsyncIterator[None]:
        """Meanwhile the turn holds no slot and shows no typing. Its timeout then starts again."""
        self.is_waiting_for_a_person = True
        if on_waiting := self.on_waiting:
            self.on_waiting = None
            on_waiting()
        self._stop_timeout()
        self.pass_slot_on()
        try:
            with self._clock.activity.waiting():
                yield
        finally:
            self.is_waiting_for_a_person = False
            try:
                if not self.is_ending:
                    with self._clock.activity.waiting():
                        await self._limit.resume(self.claim.thread.account)
                    self.has_slot = True
                    if self.is_over:
                        self.pass_slot_on()
                    else:
                        while self.on_resumed:
                            self.on_resumed.pop()()
            finally:
                # Also if the handler cancelled only the question, and goes on.
                self.restart_timeout()

    def _stop_timeout(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer, self._deadline = None, -math.inf
