"""Cancelling a task, also when the code that it runs ignores that."""

import asyncio
import types
from collections.abc import Generator
from contextlib import suppress
from typing import Any
from weakref import WeakSet

from .._model.log import log

_SECONDS_TO_OBEY = 0.1

_stopped: WeakSet[asyncio.Task[Any]] = WeakSet()
_disobedient: WeakSet[asyncio.Task[Any]] = WeakSet()


class Interruption:
    """Cancels a task, cuts its clean-up short after `grace` seconds, and then gives up on it."""

    __slots__ = ("_grace", "_next", "_task", "cancellations")

    def __init__(self, task: asyncio.Task[Any], grace: float) -> None:
        self.cancellations = 0
        self._task = task
        self._grace = grace
        self._next: asyncio.Handle | None = None

    def begin(self) -> None:
        if not self.cancellations:
            self._cancel()

    def withdraw(self) -> None:
        """Let the task go on, once it has left the code that was interrupted."""
        if self._next:
            self._next.cancel()
            _disobedient.discard(self._task)
            for _ in range(self.cancellations):
                self._task.uncancel()

    def _cancel(self) -> None:
        if self._task.cancel():
            self.cancellations += 1
            if self.cancellations > 2:
                _disobedient.add(self._task)
            wait = self._grace if self.cancellations == 1 else _SECONDS_TO_OBEY
            self._next = self._task.get_loop().call_later(wait, self._cancel)


def stop(task: asyncio.Task[Any], grace: float) -> None:
    """Interrupt a task for good."""
    if task not in _stopped:
        _stopped.add(task)
        Interruption(task, grace).begin()


def is_stopped(task: asyncio.Task[Any]) -> bool:
    return task in _stopped


@types.coroutine
def abandonable(answer: Any) -> Generator[Any, Any, Any]:
    """As `await answer`, but never resumed once an `Interruption` has given up on it.

    A retry loop with a bare `except` would otherwise run for ever, and keep the process alive.
    An answer that cannot be awaited is returned as it is.
    """
    if not hasattr(answer, "__await__"):
        return answer
    steps = answer if isinstance(answer, types.CoroutineType) else answer.__await__()
    resume, received = steps.send, None
    while True:
        try:
            awaited = resume(received)
        except StopIteration as end:
            return end.value
        try:
            resume, received = steps.send, (yield awaited)
        except BaseException as error:
            if asyncio.current_task() not in _disobedient:
                resume, received = steps.throw, error
                continue
            log.error("Some code ignores its cancellation, so it is abandoned where it waits.")
            with suppress(Exception):
                steps.close()
            # Finalized after the loop has closed, a retry loop would spin with nothing to await.
            del answer, steps, resume, received
            raise
