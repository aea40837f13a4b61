"""msglife-web: sending over HTTP, and the console's requests on a large store."""

import asyncio
import gc
import json
import os
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime, timedelta
from multiprocessing import get_context
from urllib.parse import urlsplit

import aiohttp

from msglife_core import Host
from msglife_web import create_app, listening

from .common import CONVERSATIONS, TEXT, Figures, host_for, rate
from .operating import Instant, fill

_TOKEN = "benchmark-0123456789"
_TURNS, _SECONDS_A_TURN = 8, 0.5


async def api_send(url: str) -> Figures:
    """`POST /v1/messages` beside `host.send`, on one host. The clients are another process.

    The two take turns, so that a change in the machine's speed affects both.
    """

    async def directly(chat: int) -> None:
        (await host.send(f"telegram:{chat}", TEXT)).raise_for_status()

    direct, over_http, loop = [], [], asyncio.get_running_loop()
    with ProcessPoolExecutor(1, get_context("spawn")) as clients:
        async with (
            host_for(url) as host,
            listening(create_app(host, token=_TOKEN), "127.0.0.1:0") as api,
        ):
            for _ in range(_TURNS):
                direct.append(await rate(directly, _SECONDS_A_TURN))
                over_http.append(await loop.run_in_executor(clients, _post_for, api))
    return {"direct_rate": statistics.mean(direct), "rate": statistics.mean(over_http)}


async def api_send_tuned(url: str) -> Figures:
    """The same, with the garbage collector set for both as `msglife run` sets it."""
    gc.freeze()
    gc.set_threshold(20_000)
    return await api_send(url)


async def api_pages(url: str) -> Figures:
    """Milliseconds for all the requests of each of the console's pages, made together as it does.

    The stores are those of `benchmarks.operating`. Set `ROWS` for a smaller one.
    """
    rows, figures = int(os.environ.get("ROWS", 1_000_000)), Figures()
    for shape in ("history", "backlog"):
        store, accounts = f"{shape}.db", {"bot": Instant(), "quiet": Instant()}
        async with Host(store, accounts, worker=False) as host:
            await fill(store, shape, rows)
            sale = await host.broadcast((f"bot:{n}" for n in range(rows // 10)), TEXT, key="sale")
            await sale.cancel()
            # Or their owner would deliver the queue away.
            for name in accounts:
                await host.operator.pause(name)
        async with (
            Host(store, accounts, drain=0) as host,
            listening(create_app(host, token=_TOKEN), "127.0.0.1:0") as api,
            aiohttp.ClientSession(api, headers={"Authorization": f"Bearer {_TOKEN}"}) as client,
        ):
            for page, paths in _pages(rows, has_events=shape == "history").items():
                times = [await _load(client, paths) for _ in range(7)]
                wall, cpu = map(statistics.median, zip(*times, strict=True))
                figures |= {f"{shape}.{page}_ms": wall, f"{shape}.{page}_cpu_ms": cpu}
    return figures | {"worst_ms": max(ms for name, ms in figures.items() if "cpu" not in name)}


def _pages(rows: int, *, has_events: bool) -> dict[str, list[str]]:
    noon = f"{datetime.now(UTC) - timedelta(hours=12):%Y-%m-%dT%H:%M:%SZ}"
    trouble = ("messages?status=held", "events?status=dead", "messages?status=failed")
    console = {
        "overview": ["activity"],
        "attention": [f"{path}&limit=20" for path in trouble] + ["accounts"],
        "outbox": ["messages"],
        "queued": ["messages?status=queued"],
        "far_back": [f"messages?cursor={rows // 2}&limit=200"],
        "by_address": [f"messages?to=bot:busy&status=held&older_than={noon}"],
        "by_key": ["messages?key=key-777"],
        "no_match": ["messages?status=suppressed&to=quiet"],
        "message": ["messages/777"],
        "inbox": ["events"],
        "inbox_by_address": [f"events?source=bot:busy&older_than={noon}"],
        "inbox_done": ["events?status=done&source=quiet"],
        "trace": ["trace?limit=24"],
        "trace_at": [f"trace?limit=24&address=bot:busy&around={noon}"],
        "trace_account": [f"trace?limit=24&address=bot&around={noon}"],
        "trace_key": ["trace?limit=24&key=key-777", "messages?key=key-777&limit=1"],
        "broadcasts": ["broadcasts"],
        "broadcast": ["broadcasts/sale", "undelivered-recipients/sale"],
    }
    if has_events:
        console["event"] = ["events/777", f"trace?limit=8&address=bot:777&around={noon}"]
    pages = {page: [f"/v1/{path}" for path in own] for page, own in console.items()}
    return pages | {"metrics": ["/metrics"]}


async def _load(client: aiohttp.ClientSession, paths: list[str]) -> tuple[float, float]:
    async def get(path: str) -> None:
        async with client.get(path, raise_for_status=True) as answer:
            await answer.read()

    began, cpu = time.perf_counter(), time.process_time()
    await asyncio.gather(*map(get, paths))
    return (time.perf_counter() - began) * 1000, (time.process_time() - cpu) * 1000


def _post_for(api: str) -> float:
    """The rate for one turn. It is the least client, so that the server is timed."""

    async def post(chat: int) -> None:
        reader, writer = connections[chat - 1]
        body = json.dumps({"to": f"telegram:{chat}", "text": TEXT})
        writer.write(
            f"POST /v1/messages HTTP/1.1\r\nHost: {place.netloc}\r\n"
            f"Authorization: Bearer {_TOKEN}\r\nContent-Type: application/json\r\n"
            f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        head = await reader.readuntil(b"\r\n\r\n")
        length = int(head.partition(b"content-length: ")[2].partition(b"\r")[0])
        assert b'"status":"sent"' in await reader.readexactly(length)

    async def run() -> float:
        for _ in range(CONVERSATIONS):
            connections.append(await asyncio.open_connection(place.hostname, place.port))
        try:
            return await rate(post, _SECONDS_A_TURN)
        finally:
            for _, writer in connections:
                writer.close()

    place, connections = urlsplit(api), []
    return asyncio.run(run())
