"""Passing a growing text to a `Previewer`, as fast as it can take it and no faster."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from contextvars import copy_context
from enum import StrEnum
from typing import Protocol

from .._model.errors import StoreError
from .._model.log import log
from .._model.message import Message
from .._model.part import Part
from .._runtime.clock import Clock
from .._runtime.tasks import Tasks
from .._runtime.wakeup import Wakeup

_SHORTEST_PAUSE = 0.1
_SHARE_OF_LIFE_BEFORE_RENEWAL = 2 / 3


class Phase(StrEnum):
    """Where a live preview stands."""

    IDLE = "idle"
    PREVIEWING = "previewing"
    FINALIZING = "finalizing"
    FINALIZED = "finalized"
    CANCELLED = "cancelled"


class Previewer(Protocol):
    """One way to show one unfinished answer. Its final is always an ordinary, durable message."""

    @property
    def tasks(self) -> Tasks | None:
        """Where its updates can run. None if it can show nothing here."""

    @property
    def can_finalize_in_place(self) -> bool: ...

    @property
    def lasts(self) -> float:
        """Seconds for which a draft shows, unless it is sent again."""

    async def ready(self) -> bool:
        """Wait until a draft would show at once. False if none will show any more."""

    async def open(self, draft: Part) -> bool:
        """Show the first draft. False if it is worth offering the same one again."""

    async def update(self, draft: Part) -> bool:
        """Show a later draft in place of the last. It answers as `open` does."""

    async def finish(self) -> str | None:
        """The final is about to be stored. Return the key by which it takes the preview's place."""

    async def abort(self) -> None:
        """Take away whatever is shown, be it by an earlier run."""


class PreviewStream:
    """Updates are coalesced: whenever the previewer can take one, it gets the newest text.

    Args:
        make_draft: Gives what to show of a message and a status line, or None for nothing.
    """

    def __init__(
        self,
        previewer: Previewer,
        make_draft: Callable[[Message | None, Message | None], Awaitable[Part | None]],
        clock: Clock,
        interval: float,
    ) -> None:
        self.phase = Phase.IDLE
        self.previewer = previewer
        self._make_draft = make_draft
        self._clock = clock
        self._interval = interval
        self._newest: Callable[[], Message] | None = None
        self._status: Message | None = None
        self._must_move_down = False
        self._updating: asyncio.Task[None] | None = None
        self._changed = Wakeup()

    def update(self, newest: Callable[[], Message]) -> None:
        """Returns at once. Where there can be no preview, nothing is shown."""
        self._newest, self._status = newest, None
        self._note_change()

    def show_status(self, status: Message) -> None:
        """Put a line under the text so far, until more text comes."""
        self._status = status
        self._note_change()

    def move_down(self) -> None:
        """Have the next update replace the preview by one at the bottom of the chat."""
        self._must_move_down = True

    def stop(self, phase: Phase) -> None:
        self.phase, self._newest, self._status = phase, None, None
        if self._updating:
            self._updating.cancel()
            self._updating = None

    def finish(self) -> Awaitable[str | None]:
        self.stop(Phase.FINALIZING)
        return self.previewer.finish()

    async def abort(self) -> None:
        self.stop(Phase.CANCELLED)
        await self.previewer.abort()

    def _note_change(self) -> None:
        if self._updating:
            self._changed.notify()
        elif tasks := self.previewer.tasks:
            self.phase = Phase.PREVIEWING
            self._updating = tasks.start(self._keep_showing(), copy_context())

    async def _keep_showing(self) -> None:
        shown, is_open, renew_at = None, False, math.inf
        while await self.previewer.ready():
            if self._clock.monotonic() >= renew_at:
                shown, renew_at = None, math.inf
            if self._must_move_down:
                self._must_move_down, shown, is_open = False, None, False
                await self.previewer.abort()
                continue
            seen = self._changed.count
            try:
                draft = await self._make_draft(self._newest and self._newest(), self._status)
                is_new = draft is not None and draft != shown
                is_current = True
                if draft and is_new:
                    show = self.previewer.update if is_open else self.previewer.open
                    is_current, is_open = await show(draft), True
                    shown = draft if is_current else None
                    life = self.previewer.lasts * _SHARE_OF_LIFE_BEFORE_RENEWAL
                    renew_at = self._clock.monotonic() + life
            except StoreError:
                is_new, is_current = True, False
            except Exception:
                log.exception("A preview was stopped; its final is not affected.")
                return
            await self._clock.sleep(
                self._interval if is_new else min(self._interval, _SHORTEST_PAUSE)
            )
            if is_current:
                await self._wait_for_change(seen, renew_at)

    async def _wait_for_change(self, seen: int, renew_at: float) -> None:
        if renew_at < math.inf:
            with self._clock.timeout(renew_at - self._clock.monotonic()):
                await self._changed.wait(seen)
            # A draft that a later message has ended, a question say, comes back only with news.
            if not self._must_move_down:
                return
        await self._changed.wait(seen)
