import os
import shutil
from contextlib import asynccontextmanager

import httpx
import pytest
from playwright.async_api import async_playwright, expect

from msglife_core.testing import Fault
from msglife_web import create_app, listening

TOKENS = {
    "token": "operator-0123456789abcdef",
    "send_token": "sender-0123456789abcdef",
    "metrics_token": "scraper-0123456789abcdef",
}


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture
def tokens():
    return TOKENS


@pytest.fixture
def serve():
    """`async with serve(host) as api:` gives a client with the operator's token, over a socket."""

    @asynccontextmanager
    async def serve(host, **tokens):
        headers = {"Authorization": f"Bearer {TOKENS['token']}"}
        async with (
            listening(create_app(host, **TOKENS | tokens), "127.0.0.1:0") as url,
            httpx.AsyncClient(
                base_url=url, headers=headers, trust_env=False, verify=False, timeout=30
            ) as client,
        ):
            yield client

    return serve


class Bot:
    """Echoes, and fails for as long as `is_broken`."""

    is_broken = False

    async def __call__(self, turn):
        return await self.answer(turn)

    async def answer(self, turn):
        if self.is_broken:
            raise RuntimeError(f"no model for {turn.text}")
        return f"You said {turn.text}"


@pytest.fixture
def bot():
    return Bot()


@pytest.fixture
async def host(start_host, chat, bot):
    async with start_host(chat, handler=bot) as host:
        yield host


@pytest.fixture
def hold(host, chat, clock):
    """Sends a message that may not have arrived, and gives its id."""

    async def hold(text, *, arrives=False):
        chat.faults.inject(Fault.POST_THEN_HANG_UP if arrives else Fault.HANG_UP)
        result = await clock.run(host.send("bot:room", text, timeout=300), within=300)
        assert result.status == "unknown_after_send"
        return result.id

    return hold


@pytest.fixture
def dead_letter(host, chat, clock, bot):
    """Has somebody write what the handler fails on, mends the handler, and gives the event's id."""

    async def dead_letter(text, **options):
        async def dead():
            return [stored.id async for stored in host.operator.inbox.list(status="dead")]

        async def has_died():
            return len(await dead()) > before

        before, bot.is_broken = len(await dead()), True
        await chat.say("room", text, **options)
        await clock.until(has_died, within=60)
        await chat.idle(host)
        bot.is_broken = False
        return (await dead())[-1]

    return dead_letter


@pytest.fixture
async def api(serve, host):
    async with serve(host) as client:
        yield client


@pytest.fixture(scope="session")
async def browser(anyio_backend):
    """The system's Chromium, which can resolve no name but the loopback's."""
    path = shutil.which(os.environ.get("MSGLIFE_CHROMIUM", "chromium"))
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH.")
    flags = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-gpu",
        "--disable-quic",
        "--disable-sync",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    ]
    expect.set_options(timeout=20_000)
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=path, args=flags)


@pytest.fixture
async def page(browser):
    """A new browser profile's tab. A script's error, or a breach of the CSP, fails the test."""

    def on_console(message):
        # That is how Chromium reports any answer that is not a success.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            errors.append(message.text)

    errors = []
    async with await browser.new_context(locale="en-GB", timezone_id="Asia/Tokyo") as context:
        page = await context.new_page()
        page.on("console", on_console)
        page.on("pageerror", lambda error: errors.append(error.stack))
        yield page
    assert not errors
