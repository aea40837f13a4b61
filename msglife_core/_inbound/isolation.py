"""Giving a coroutine what a task of its own would, without the cost of one."""

import types
from collections.abc import Callable, Coroutine, Generator
from contextvars import Context
from typing import Any, TypeVar

T = TypeVar("T")


@types.coroutine
def run_in_context(
    context: Context, coroutine: Coroutine[Any, Any, T], on_throw: Callable[[], None]
) -> Generator[Any, Any, T]:
    """As `await coroutine`, with each of its steps taken inside `context`.

    `on_throw` is called just before an exception, such as a cancellation, is thrown into it.
    """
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
            on_throw()
            resume, received = coroutine.throw, error
