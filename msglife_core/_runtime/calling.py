"""Calling a function that may or may not be async."""

import inspect
from collections.abc import Callable
from typing import Any

import anyio


async def maybe_await(answer: Any) -> Any:
    return await answer if inspect.isawaitable(answer) else answer


async def call_without_blocking(function: Callable[[], Any]) -> Any:
    """A plain function runs in a thread, which a cancellation leaves behind."""
    if inspect.iscoroutinefunction(function):
        return await function()
    # A plain function may still give an awaitable, as a lambda around an async client does.
    return await maybe_await(await anyio.to_thread.run_sync(function, abandon_on_cancel=True))
