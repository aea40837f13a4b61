"""What one call of `serve` asks for, shared by all of its accounts."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextvars import Context, copy_context
from inspect import iscoroutinefunction, signature
from typing import TYPE_CHECKING, TypeAlias

import anyio
from attrs import field, frozen

from .._model.errors import ConfigError
from .._model.event import Event, EventKind
from .._model.log import log
from .._model.message import Content, Markdown
from .._model.receipt import Result

if TYPE_CHECKING:
    from .turn import Turn

Handler: TypeAlias = Callable[
    ["Turn"], Awaitable[Content | Result | None] | AsyncIterator[str | Markdown | None]
]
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
    context: Context = field(factory=copy_context)
    """The context variables of `serve`'s caller. Each run starts from a copy."""

    def __attrs_post_init__(self) -> None:
        # Found only when a message came, these would cost it its answer.
        try:
            signature(self.handler, follow_wrapped=False).bind("turn")
        except TypeError:
            raise ConfigError(
                "A handler must be an `async def` function that takes a turn."
            ) from None
        except ValueError:
            """It is compiled, and does not say what it takes."""
        if iscoroutinefunction(self.interrupt):
            raise ConfigError("A test for an interrupt must be a plain function, not `async def`.")

    def is_interrupt(self, event: Event) -> bool:
        if self.interrupt is None or event.kind is EventKind.EDIT:
            return False
        if callable(self.interrupt):
            try:
                return self.interrupt(event)
            except Exception:
                log.exception("The test for an interrupt failed, so event %s is none.", event.id)
                return False
        commands = [self.interrupt] if isinstance(self.interrupt, str) else self.interrupt
        # In groups, clients add the bot's name to a command: /stop@some_bot.
        return event.text.strip().partition("@")[0].casefold() in map(str.casefold, commands)
