"""What a backlog, or other chats' rate limits, cost everybody else."""

import asyncio
import logging
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime, timedelta
from multiprocessing import get_context
from typing import Any

import psutil

from msglife_core import Host, Result, Turn, hookimpl

from . import server
from .common import TEXT, Figures, enqueue_for, host_for, latency_ms, reply_place, until

_QUEUED, _THROTTLED, _SCHEDULED = 100_000, 20_000, 10_000
_FIRST_OTHER = 1000


def _enqueue(url: str, chats: list[int], options: dict[str, Any]) -> None:
    logging.disable(logging.WARNING)
    asyncio.run(enqueue_for(url, chats, **options))


async def _enqueue_elsewhere(url: str, count: int, each: int = 1, **options: Any) -> None:
    """In another process, so that its memory is not counted."""
    chats = [*range(_FIRST_OTHER, _FIRST_OTHER + count)] * each
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        await asyncio.wrap_future(process.submit(_enqueue, url, chats, options))


async def reply_behind_backlog(url: str) -> Figures:
    async def answer(turn: Turn) -> str:
        return "A reply"

    await _enqueue_elsewhere(url, _QUEUED)
    places = []
    async with host_for(url, pace=True) as host:
        serving = asyncio.create_task(host.serve(answer))
        for _ in range(10):
            await asyncio.sleep(1.3)
            places.append(await reply_place(url))
    await serving
    return {"worst_place": max(places), "place": statistics.median(places)}


async def _idle_latency_ms(host: Host) -> float:
    """Each send is to another chat, so that none is paced."""
    chats = iter(range(1, _FIRST_OTHER))
    return await latency_ms(lambda _: host.send(f"telegram:{next(chats)}", TEXT), 300)


async def _beside(url: str, each: int, **settings: object) -> Figures:
    async with host_for(url, **settings) as host:
        usual_ms = await _idle_latency_ms(host)
    await _enqueue_elsewhere(url, _THROTTLED, each)
    async with host_for(url, **settings) as host:
        await asyncio.sleep(25)
        slowdown = await _idle_latency_ms(host) / usual_ms
        megabytes = psutil.Process().memory_info().rss / 1e6
        return {"slowdown": slowdown, "tasks": len(asyncio.all_tasks()), "mb": megabytes}


async def throttled(url: str) -> Figures:
    """The platform answers each of the other chats with a long rate limit."""
    server.tell(url, "throttle", _FIRST_OTHER)
    return await _beside(url, 1)


async def paced(url: str) -> Figures:
    """Each of the other chats has spent a rate of its own, and has another message to send."""
    from msglife_core.sdk import Rate
    from msglife_telegram import TelegramChannel

    class Channel(TelegramChannel):
        @hookimpl
        def rates(self, conversation: str) -> list[Rate]:
            return [Rate(conversation, 1, 3600)] if int(conversation) >= _FIRST_OTHER else []

    return await _beside(url, 2, plugin=Channel, pace=True)


async def scheduled(url: str) -> Figures:
    async def rate_of(first: int) -> float:
        async with host_for(url):
            await asyncio.to_thread(server.tell, url, "until", first)
            began = time.perf_counter()
            await asyncio.to_thread(server.tell, url, "until", first + _SCHEDULED - 1)
            return _SCHEDULED / (time.perf_counter() - began)

    await _enqueue_elsewhere(url, _SCHEDULED)
    queued_rate = await rate_of(1)
    await _enqueue_elsewhere(url, _SCHEDULED, send_at=datetime.now(UTC) + timedelta(seconds=6))
    return {"queued_rate": queued_rate, "rate": await rate_of(_SCHEDULED + 1)}


async def expiry(url: str) -> Figures:
    class Observer:
        @hookimpl
        def message_undelivered(self, result: Result) -> None:
            told_at.append(time.perf_counter())

    told_at: list[float] = []
    await _enqueue_elsewhere(url, _THROTTLED)
    async with host_for(url, Observer(), pace=True) as host:
        await asyncio.sleep(2)
        expires_at = time.perf_counter() + 7
        # Each waits behind a message that is itself at the back of the queue.
        last = _FIRST_OTHER + _THROTTLED - 1
        await asyncio.gather(
            *(host.enqueue(f"telegram:{last - n}", TEXT, ttl=7) for n in range(200))
        )
        await until(lambda: len(told_at) == 200)
    return {"late_seconds": max(told_at) - expires_at}
