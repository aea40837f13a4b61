"""What one call of `serve` asks for, shared by all of its accounts."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from typing import TYPE_CHECKING, TypeAlias

import anyio
from attrs import frozen

from .._model.event import Event, EventKind
from .._model.message import Content, Markdown

if TYPE_CHECKING:
    from .turn import Turn

Handler: TypeAlias = Callable[["Turn"], Awaitable[Content | None] | AsyncIterator[str | Markdown]]
Interrupt: TypeAlias = str | Collection[str] | Callable[[Event], bool]

FAILURE_NOTICE_TEXT = "Sorry, something went wrong and I could not answer that."


class Seats:
    """Caps how many handlers run at once. One that must run alone takes every seat."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._free = anyio.Semaphore(count, fast_acquire=True)
        self._one_gathering = anyio.Lock()

    async def take(self, *, alone: bool) -> int:
        """Return how many were taken."""
        if not alone:
            await self._free.acquire()
            return 1
        taken = 0
        try:
            async with self._one_gathering:
                while taken < self._count:
                    await self._free.acquire()
                    taken += 1
        except BaseException:
            self.give_back(taken)
            raise
        return taken

    def give_back(self, count: int) -> None:
        for _ in range(count):
            self._free.release()


@frozen(eq=False)
class Service:
    handler: Handler
    seats: Seats
    interrupt: Interrupt | None
    attempts: int
    timeout: float
    debounce: float
    prefix: str
    failure_notice: str
    grace: float

    def is_interrupt(self, event: Event) -> bool:
        if self.interrupt is None or event.kind is EventKind.EDIT:
            return False
        if callable(self.interrupt):
            return self.interrupt(event)
        commands = [self.interrupt] if isinstance(self.interrupt, str) else self.interrupt
        # In groups, clients add the bot's name to a command: /stop@some_bot.
        return event.text.strip().partition("@")[0].casefold() in map(str.casefold, commands)
