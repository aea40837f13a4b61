from contextlib import asynccontextmanager

import pytest

from msglife_discord.simulator import DiscordSimulator


async def repeat(turn):
    return f"re: {turn.text}"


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
        await clock.until(lambda: not simulator.gateway.connected)
        async with start_host(simulator, [witness], handler=handler, **settings) as host:
            if connects:
                await clock.until(lambda: simulator.gateway.connected)
                await clock.settle()
            yield host

    return serve


@pytest.fixture
def shows(simulator, clock):
    """Waits until the bot has posted as many messages as are expected, and compares them."""

    async def shows(conversation, texts):
        await clock.until(lambda: len(simulator.chats.texts(conversation)) >= len(texts))
        await clock.settle()
        assert simulator.chats.texts(conversation) == texts

    return shows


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
