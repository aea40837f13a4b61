"""Giving a coroutine context variables of its own, without the cost of a task."""

import types
from collections.abc import Callable, Coroutine, Generator
from contextvars import Context
from typing import Any, TypeVar

T = TypeVar("T")


@types.coroutine
def run_in_context(context: Context, coroutine: Coroutine[Any, Any, T]) -> Generator[Any, Any, T]:
    """As `await coroutine`, with each of its steps taken inside `context`."""
    resume: Callable[[Any], Any] = coroutine.send
    received = None
    while True:
        try:
            awaited = context.run(resume, received)
        except StopIteration as end:
            result: T = end.value
            return result
        try:
            resume, received = coroutine.send, (yield awaited)
        except BaseException as error:
            resume, received = coroutine.throw, error
