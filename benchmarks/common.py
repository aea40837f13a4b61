"""What the measurements share. Each runs in a new process and folder, with a server of its own."""

import asyncio
import contextlib
import inspect
import json
import logging
import pkgutil
import statistics
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterable
from itertools import islice
from pathlib import Path
from typing import Any

from msglife_core import Host

from . import server

CONVERSATIONS = 64
TEXT = "Backup done"
Figures = dict[str, float]
Send = Callable[[int], Awaitable[object]]


async def rate(send: Send, seconds: float = 3, senders: int = CONVERSATIONS) -> float:
    """Sends a second, with each sender waiting for its last before the next."""

    async def keep_sending(chat: int, until: float) -> int:
        sent = 0
        while time.perf_counter() < until:
            await send(chat)
            sent += 1
        return sent

    await asyncio.gather(*(send(chat + 1) for chat in range(senders)))
    began = time.perf_counter()
    counts = await asyncio.gather(*(keep_sending(n + 1, began + seconds) for n in range(senders)))
    return sum(counts) / (time.perf_counter() - began)


async def latency_ms(send: Send, times: int = 1000) -> float:
    taken = []
    for _ in range(times):
        began = time.perf_counter()
        await send(1)
        taken.append(time.perf_counter() - began)
    return statistics.median(taken) * 1000


def median_ms(action: Callable[[], object], times: int) -> float:
    taken = []
    for _ in range(times):
        began = time.perf_counter()
        action()
        taken.append(time.perf_counter() - began)
    return statistics.median(taken) * 1000


async def think(number: int) -> dict[str, object]:
    """A step that costs nothing but its storing."""
    return {"number": number, "text": TEXT}


def host_for(url: str, *observers: object, **settings: object) -> Host:
    return Host("bot.db", {"telegram": server.account(url) | settings}, observers, drain=0)


async def until(condition: Callable[[], object], every: float = 0.01) -> None:
    while not condition():
        await asyncio.sleep(every)


async def reply_place(url: str) -> int:
    """Have somebody write, and say which of the calls from then on is the text "A reply"."""
    await asyncio.to_thread(server.tell, url, "feed", 1, 500)
    while (before := await asyncio.to_thread(server.tell, url, "replied")) < 0:
        await asyncio.sleep(0.05)
    return before + 1


async def enqueue_for(url: str, chats: Iterable[int], **options: Any) -> None:
    """From a host that does not deliver."""
    async with Host("bot.db", {"telegram": server.account(url)}, worker=False) as host:
        chats = iter(chats)
        while some := list(islice(chats, 500)):
            await asyncio.gather(
                *(host.enqueue(f"telegram:{chat}", TEXT, **options) for chat in some)
            )


def write_config(url: str) -> None:
    lines = [f"{key} = {json.dumps(value)}" for key, value in server.account(url).items()]
    Path("msglife.toml").write_text("\n".join(['store = "bot.db"', "[channels.telegram]", *lines]))


def measure(measurement: str, url: str) -> Figures:
    # Leaving a backlog behind is worth a warning, but here it is the plan.
    logging.disable(logging.WARNING)
    function = pkgutil.resolve_name(measurement)
    # Not in the system's temporary folder, which may be in memory, where fsync is free.
    with (
        tempfile.TemporaryDirectory(prefix=".benchmark", dir=Path.cwd()) as folder,
        contextlib.chdir(folder),
    ):
        is_async = inspect.iscoroutinefunction(function)
        return dict(asyncio.run(function(url)) if is_async else function(url))
