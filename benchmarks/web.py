"""msglife-web: sending over HTTP, and the console's requests on a large store."""

import asyncio
import json
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from urllib.parse import urlsplit

from msglife_web import create_app, listening

from .common import CONVERSATIONS, TEXT, Figures, host_for, rate

_TOKEN = "benchmark-0123456789"


async def api_send(url: str) -> Figures:
    """`POST /v1/messages` beside `host.send`, on one host. The clients are another process."""

    async def directly(chat: int) -> None:
        nonlocal sent
        (await host.send(f"telegram:{chat}", TEXT)).raise_for_status()
        sent += 1

    sent, loop = 0, asyncio.get_running_loop()
    with ProcessPoolExecutor(1, get_context("spawn")) as clients:
        await loop.run_in_executor(clients, _post_for, "", 0)
        async with (
            host_for(url) as host,
            listening(create_app(host, token=_TOKEN), "127.0.0.1:0") as api,
        ):
            began = time.process_time()
            direct_rate = await rate(directly)
            between = time.process_time()
            http_rate, posted = await loop.run_in_executor(clients, _post_for, api, 3)
            return {
                "direct_rate": direct_rate,
                "rate": http_rate,
                "direct_cpu_us": (between - began) / sent * 1e6,
                "cpu_us": (time.process_time() - between) / posted * 1e6,
            }


def _post_for(api: str, seconds: float) -> tuple[float, int]:
    """The rate, and how many were sent. It is the least client, so that the server is timed."""

    async def post(chat: int) -> None:
        nonlocal posted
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
        posted += 1

    async def run() -> float:
        for _ in range(CONVERSATIONS):
            connections.append(await asyncio.open_connection(place.hostname, place.port))
        return await rate(post, seconds)

    place, posted, connections = urlsplit(api), 0, []
    return (asyncio.run(run()) if seconds else 0), posted
