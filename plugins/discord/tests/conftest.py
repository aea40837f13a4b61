import json
import os
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from msglife_discord.simulator import DiscordSimulator

OPENAPI = "MSGLIFE_DISCORD_OPENAPI"


async def repeat(turn):
    return f"re: {turn.text}"


@pytest.fixture(scope="module")
def openapi():
    if not (path := os.environ.get(OPENAPI)):
        pytest.skip(f"Set {OPENAPI} to openapi.json from discord/discord-api-spec.")
    return json.loads(Path(path).read_text(encoding="utf-8"))


@pytest.fixture
async def simulator(clock):
    async with DiscordSimulator(clock).running() as simulator:
        yield simulator


@pytest.fixture
async def channel(simulator):
    return await simulator.new_conversation()


@pytest.fixture
def to(channel):
    return f"bot:{channel}"


@pytest.fixture
def serve(start_host, simulator, clock, witness):
    """Runs a bot, by default one that repeats what it is told, once it has connected."""

    @asynccontextmanager
    async def serve(handler=repeat, *, connects=True, **settings):
        await clock.until(lambda: not simulator.gateway.connected, within=0)
        async with start_host(simulator, [witness], handler=handler, **settings) as host:
            if connects:
                await clock.until(lambda: simulator.gateway.connected, within=600)
                await clock.settle()
            yield host

    return serve


@pytest.fixture
def shows(simulator, clock):
    """Waits until the bot has posted as many messages as are expected, and compares them."""

    async def shows(conversation, texts):
        await clock.until(
            lambda: len(simulator.chats.texts(conversation)) >= len(texts), within=600
        )
        await clock.settle()
        assert simulator.chats.texts(conversation) == texts

    return shows


@pytest.fixture
def heard(serve, clock):
    """Runs a bot that answers nothing, and gives the list of its turns."""

    @asynccontextmanager
    async def heard(count, **settings):
        async def record(turn):
            turns.append(turn)

        turns = []
        async with serve(record, **settings):
            yield turns
            await clock.until(lambda: len(turns) >= count, within=60)
            await clock.settle()
        assert len(turns) == count

    return heard


@pytest.fixture
def posts(simulator):
    """The JSON of every request to create a message so far."""
    route = ("POST", "/channels/{channel_id}/messages")
    return lambda: [r.form for r in simulator.requests if (r.method, r.route) == route]


@pytest.fixture
def stored(msglife_store):
    """Every byte in the store's folder. Read it only once the host has stopped."""
    folder = msglife_store.parent
    return lambda: b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
