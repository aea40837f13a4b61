"""Accepting, watching and delivering a broadcast."""

import asyncio
import random
import resource
import subprocess
import time
from collections.abc import Awaitable, Iterator
from pathlib import Path

from msglife_core import Host, Turn

from . import server
from .common import TEXT, Figures, host_for, reply_place, write_config
from .processes import MSGLIFE

_ACCEPTED, _DELIVERED = 1_000_000, 20_000
_FIRST = 1000
_PACED_RATE = 30


def addresses(count: int) -> Iterator[str]:
    """Distinct, and in no order, as a real list's are."""
    step, span = random.Random(0).randrange(10**9, 2 * 10**9), 8_589_934_583
    return (f"telegram:{_FIRST + number * step % span}" for number in range(count))


async def _seconds(step: Awaitable[object]) -> float:
    began = time.perf_counter()
    await step
    return time.perf_counter() - began


async def accept_and_cancel(host: Host) -> Figures:
    taken = await _seconds(host.broadcast(addresses(_ACCEPTED), TEXT, key="sale"))
    sale = host.broadcast_named("sale")
    if (total := (await sale.progress()).total) != _ACCEPTED:
        raise RuntimeError(f"{total} recipients were stored.")
    return {
        "rate": _ACCEPTED / taken,
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000,
        "progress_s": await _seconds(sale.progress()),
        "cancel_s": await _seconds(sale.cancel()),
    }


async def broadcast_accept(url: str) -> Figures:
    """In a host that begins to deliver it meanwhile, at the platform's pace."""
    async with host_for(url, pace=True) as host:
        return await accept_and_cancel(host)


def broadcast_file(url: str) -> Figures:
    """`msglife broadcast`, as a whole process, until a spreadsheet's rows are stored."""
    write_config(url)
    with Path("list.csv").open("w", encoding="utf-8-sig") as file:
        file.write("Name;Chat ID;City\r\n")
        for number, address in enumerate(addresses(_ACCEPTED)):
            file.write(f"Customer {number};{address.removeprefix('telegram:')};Köln\r\n")
    command = [MSGLIFE, "broadcast", "list.csv", TEXT, "--wait", "0", "--json"]
    began = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True)
    taken = time.perf_counter() - began
    if f'"total": {_ACCEPTED}' not in done.stdout:
        raise RuntimeError(done.stdout + done.stderr)
    peak_mb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000
    return {"rate": _ACCEPTED / taken, "peak_mb": peak_mb}


async def broadcast_unpaced(url: str) -> Figures:
    """From the call to the last receipt."""
    async with host_for(url) as host:
        await host.send("telegram:1", TEXT)
        began = time.perf_counter()
        progress = await (await host.broadcast(addresses(_DELIVERED), TEXT)).wait()
        return {"rate": progress.sent / (time.perf_counter() - began)}


async def broadcast_paced(url: str) -> Figures:
    """Its share of the platform's rate, and the place of a reply and a notice among its calls."""

    async def answer(turn: Turn) -> str:
        return "A reply"

    async def calls() -> int:
        return await asyncio.to_thread(server.tell, url, "count")

    replies, notices = [], []
    async with host_for(url, pace=True) as host:
        serving = asyncio.create_task(host.serve(answer))
        sale = await host.broadcast(addresses(_ACCEPTED), TEXT)
        before, began = await sale.progress(), time.perf_counter()
        await asyncio.sleep(20)
        rate = ((await sale.progress()).sent - before.sent) / (time.perf_counter() - began)
        for chat in range(1, 11):
            await asyncio.sleep(1.1)
            replies.append(await reply_place(url))
            earlier = await calls()
            await host.send(f"telegram:{chat + 500}", TEXT)
            notices.append(await calls() - earlier)
    await serving
    return {"share": rate / _PACED_RATE, "reply_place": max(replies), "notice_place": max(notices)}
