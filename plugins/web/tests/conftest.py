from contextlib import asynccontextmanager

import httpx
import pytest

from msglife_web import create_app, listening

TOKENS = {
    "token": "operator-0123456789abcdef",
    "send_token": "sender-0123456789abcdef",
    "metrics_token": "scraper-0123456789abcdef",
}


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def tokens():
    return TOKENS


@pytest.fixture
def serve():
    """`async with serve(host) as api:` gives a client with the operator's token, over a socket."""

    @asynccontextmanager
    async def serve(host):
        headers = {"Authorization": f"Bearer {TOKENS['token']}"}
        async with (
            listening(create_app(host, **TOKENS), "127.0.0.1:0") as url,
            httpx.AsyncClient(
                base_url=url, headers=headers, trust_env=False, verify=False, timeout=30
            ) as client,
        ):
            yield client

    return serve


@pytest.fixture
async def host(start_host, chat):
    async with start_host(chat) as host:
        yield host


@pytest.fixture
async def api(serve, host):
    async with serve(host) as client:
        yield client
