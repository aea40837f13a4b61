"""Our own server: the command, and the limits on connections. And mounting in another."""

import asyncio
import os
import signal
import sys
from contextlib import suppress

import httpx
import pytest
from fastapi import FastAPI
from playwright.async_api import expect

from msglife_core import ConfigError
from msglife_web import create_app, limits, listening, server


@pytest.fixture
async def connect(api):
    async def connect(sent=b""):
        reader, writer = await asyncio.open_connection(api.base_url.host, api.base_url.port)
        writers.append(writer)
        writer.write(sent)
        return reader

    writers = []
    yield connect
    for writer in writers:
        writer.close()


async def until_cut(reader):
    with suppress(ConnectionResetError):
        return await asyncio.wait_for(reader.read(), 10)
    return b""


async def test_a_stranger_is_refused_before_the_body_is_read(connect):
    for path in (b"/v1/messages", b"/v1/outbox/cancel"):
        reader = await connect(
            b"POST %s HTTP/1.1\r\nHost: bot\r\nContent-Length: 1000\r\n\r\n" % path
        )
        assert await asyncio.wait_for(reader.readline(), 10) == b"HTTP/1.1 401 Unauthorized\r\n"


async def test_a_head_that_never_ends_is_cut(connect, monkeypatch):
    endless = await connect(b"GET /healthz HTTP/1.1\r\nX: " + b"x" * limits.HEAD_BYTES)
    assert await until_cut(endless) == b""

    monkeypatch.setattr(limits, "HEAD_SECONDS", 0)
    assert await until_cut(await connect(b"GET /heal")) == b""


async def test_a_long_head_is_refused_even_if_it_comes_at_once(api):
    answer = await api.get("/healthz", headers={"Cookie": "x" * limits.HEAD_BYTES})

    assert answer.status_code == 431
    assert "16,384 bytes" in answer.json()["detail"]


async def test_a_post_may_ask_first_or_follow_another_without_waiting(connect, tokens):
    body = b'{"to": "bot:room", "text": "hello"}'
    head = b"POST /v1/messages HTTP/1.1\r\nHost: bot\r\n"
    head += b"Authorization: Bearer %s\r\n" % tokens["token"].encode()
    head += b"Content-Length: %d\r\n" % len(body)

    asking = await connect(head + b"Expect: 100-continue\r\n\r\n")
    assert await asyncio.wait_for(asking.readline(), 10) == b"HTTP/1.1 100 Continue\r\n"

    twice = await connect((head + b"\r\n" + body) * 2)
    await asyncio.wait_for(twice.readuntil(b'"status":"sent"'), 10)
    assert b"200 OK" in await asyncio.wait_for(twice.readuntil(b'"status":"sent"'), 10)


async def test_silent_connections_make_room_for_one_that_asks(api, connect, monkeypatch):
    monkeypatch.setattr(limits, "MOST_CONNECTIONS", 3)
    oldest, *_ = [await connect() for _ in range(3)]

    assert (await api.get("/healthz")).status_code == 200
    assert await until_cut(oldest) == b""


@pytest.mark.parametrize("address", ["8080", ":8080", "127.0.0.1", "127.0.0.1:99999"])
async def test_an_address_needs_a_host_and_a_port(host, tokens, address):
    with pytest.raises(ConfigError, match="HOST:PORT"):
        await listening(create_app(host, **tokens), address).__aenter__()


async def test_a_port_that_is_taken_is_named(api, host, tokens):
    taken = api.base_url.netloc.decode()

    with pytest.raises(ConfigError, match=f"Cannot listen on {taken}: Address already in use."):
        await listening(create_app(host, **tokens), taken).__aenter__()


async def test_it_works_under_a_path_of_another_app(host, tokens, chat, page):
    app = FastAPI()
    app.mount("/ops/chat", create_app(host, **tokens))
    headers = {"Authorization": f"Bearer {tokens['token']}"}

    async with (
        server.running(app, "127.0.0.1:0") as url,
        httpx.AsyncClient(base_url=f"{url}/ops/chat", headers=headers, trust_env=False) as api,
    ):
        await api.post("/v1/messages", json={"to": "bot:room", "text": "Mounted"})
        assert chat.texts() == ["Mounted"]
        assert (await api.get("/openapi.json")).json()["servers"] == [{"url": "/ops/chat"}]

        await page.goto(f"{url}/ops/chat#/messages")
        await page.get_by_label("Token").fill(tokens["token"])
        await page.keyboard.press("Enter")
        await expect(page.get_by_text("Mounted")).to_be_visible()


async def msglife_run(folder, **variables):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("MSGLIFE_")}
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "msglife_core", "run", "--deliver-only", "--api", "127.0.0.1:0"),
        cwd=folder,
        env=inherited | {"MSGLIFE_STORE": "bot.db"} | variables,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )


async def test_the_command_serves_until_it_is_stopped(tmp_path, tokens):
    process = await msglife_run(tmp_path, MSGLIFE_API_TOKEN=tokens["token"])
    try:
        url = (await process.stderr.readline()).split()[-1].decode()
        async with httpx.AsyncClient(base_url=url, trust_env=False, timeout=30) as api:
            await api.post(
                "/v1/messages",
                json={"to": "console:me", "text": "hello"},
                headers={"Authorization": f"Bearer {tokens['token']}"},
            )
    finally:
        process.send_signal(signal.SIGTERM)
        chat, log = await process.communicate()

    assert (process.returncode, chat) == (0, b"hello\n")
    assert b"Traceback" not in log


async def test_the_command_refuses_to_start_without_a_token(tmp_path):
    process = await msglife_run(tmp_path)
    _, log = await process.communicate()

    assert process.returncode == 2
    assert log.startswith(b"The API needs a token in MSGLIFE_API_TOKEN.")
    assert not list(tmp_path.iterdir())
