"""Telling a task that waits for the outside world from one that waits for time to pass.

It reads each task's chain of awaits, so it costs the engine nothing and sees every host.
"""

import asyncio
import gc
import inspect
from collections.abc import Iterator
from types import FrameType
from typing import Any

import anyio.to_thread

from .._model.clock import Clock
from .._plugins.channel import Channel

# These two last for as long as there is nothing to hear.
_LISTENING = ("receive", "handle_webhook")
_CALLS = {anyio.to_thread.run_sync.__code__, asyncio.to_thread.__code__} | {
    method.__code__
    for name, method in vars(Channel).items()
    if inspect.iscoroutinefunction(method) and name not in _LISTENING
}


def calls_in_progress() -> Iterator[FrameType]:
    """A frame for each task that waits in a thread's call, such as a commit, or in a hook."""
    # What a running coroutine awaits is undefined, and reading it can crash Python 3.12.
    for task in asyncio.all_tasks() - {asyncio.current_task()}:
        call = None
        for frame in _awaiting(task.get_coro()):
            code = frame.f_code
            if code is Clock.sleep.__code__:
                call = None
            elif code in _CALLS or (
                code.co_name == "open" and code.co_flags & inspect.CO_ASYNC_GENERATOR
            ):
                call = frame
        if call:
            yield call


async def loop_is_idle() -> bool:
    # Bytes written to loopback are readable at once, so a call between two ends in this
    # process keeps the loop's queue filled. asyncio has no public view of that queue.
    ready = getattr(asyncio.get_running_loop(), "_ready", ())
    for _ in range(3):
        await asyncio.sleep(0)
        if ready:
            return False
    return True


def _awaiting(awaited: Any) -> Iterator[FrameType]:
    while awaited is not None:
        if inspect.iscoroutine(awaited):
            frame, awaited = awaited.cr_frame, awaited.cr_await
        elif inspect.isasyncgen(awaited):
            frame, awaited = awaited.ag_frame, awaited.ag_await
        else:
            # A step of an async generator does not name its generator, but does refer to it.
            frame, awaited = None, next(filter(inspect.isasyncgen, gc.get_referents(awaited)), None)
        if frame:
            yield frame
