"""Tasks that end with the block that holds them."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from contextvars import Context, copy_context
from typing import Any, Self, TypeVar

from .._model.log import log
from .cancelling import is_stopped, stop

T = TypeVar("T")

_SECONDS_TO_CLEAN_UP = 5


class Tasks:
    """Leaving `async with` stops the tasks, and waits for them to end.

    Unlike in a task group, one task's failure cancels no other, and a task costs a tenth as much.

    Args:
        parent: Stopping it stops these at the same instant.
        on_crash: Called when a task that `keep` started fails. By default, the parent's.
    """

    def __init__(
        self, parent: Tasks | None = None, on_crash: Callable[[], object] | None = None
    ) -> None:
        self.is_stopped: bool = parent.is_stopped if parent else False
        self._parent = parent
        self._on_crash: Callable[[], object] | None = on_crash or (
            parent._on_crash if parent else None
        )
        self._context: Context = parent._context if parent else copy_context()
        self._loop = asyncio.get_running_loop()
        # Dicts keep their order, so that a simulated run can be repeated.
        self._running: dict[asyncio.Task[Any], Callable[[Any], object] | None] = {}
        self._children: dict[Tasks, None] = {}
        # Bound once, since each task would otherwise keep an object of its own for the collector.
        self._done_callback = self._on_done

    async def __aenter__(self) -> Self:
        if self._parent:
            self._parent._children[self] = None
        return self

    async def __aexit__(self, *_: object) -> None:
        self.stop()
        cancellation = None
        while self._running:
            try:
                await asyncio.wait(list(self._running))
            except asyncio.CancelledError as error:
                cancellation = error
        if self._parent:
            del self._parent._children[self]
        if cancellation:
            raise cancellation

    def start(
        self,
        coroutine: Coroutine[Any, Any, T],
        context: Context | None = None,
        then: Callable[[asyncio.Task[T]], object] | None = None,
    ) -> asyncio.Task[T]:
        """Run one piece of work, with `context` or else the host's context variables.

        `then` is given the ended task, unless it was stopped. Without it, a failure is logged.
        """
        if context is None:
            context = self._context.copy()
        task = self._loop.create_task(coroutine, context=context)
        self._running[task] = then
        task.add_done_callback(self._done_callback, context=context)
        if self.is_stopped:
            stop(task, _SECONDS_TO_CLEAN_UP)
        return task

    def keep(self, coroutine: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run a task that the others cannot do without."""
        return self.start(coroutine, then=self._check)

    def stop(self, grace: float = _SECONDS_TO_CLEAN_UP) -> None:
        self.is_stopped = True
        for child in self._children:
            child.stop(grace)
        for task in self._running:
            stop(task, grace)

    def _on_done(self, task: asyncio.Task[Any]) -> None:
        then = self._running.pop(task)
        if then and not self.is_stopped:
            then(task)
        elif not task.cancelled() and (error := task.exception()) and not self.is_stopped:
            log.error("A task failed.", exc_info=error)

    def _check(self, task: asyncio.Task[None]) -> None:
        if (failure := failure_of(task)) and not is_stopped(task):
            log.error("A task failed, so its work starts again.", exc_info=failure)
            if self._on_crash:
                self._on_crash()


def failure_of(task: asyncio.Task[Any]) -> BaseException | None:
    """What ended a task that is done, be that a cancellation."""
    try:
        return task.exception()
    except asyncio.CancelledError as cancellation:
        return cancellation
