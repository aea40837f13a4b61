"""A bot in so many servers that the Gateway demands shards."""

import pytest

from msglife_core.sdk import AccountState
from msglife_core.testing import crash
from msglife_discord.shard import all_shards

COUNT = 3


@pytest.fixture
def gateway(simulator):
    # On the second of three shards, apart from the direct messages.
    guild = simulator.guild
    guild.id = str((int(guild.id) >> 22) // COUNT * COUNT - COUNT + 1 << 22)
    return simulator.gateway


@pytest.fixture
def all_connect(gateway, clock):
    async def all_connect(count=COUNT):
        shards = {(shard.index, shard.count) for shard in all_shards(count)}
        await clock.until(lambda: gateway.connected_shards == shards, within=600)
        await clock.settle()

    return all_connect


async def test_shards_are_started_apart_and_each_resumes_its_own_session(
    gateway, serve, simulator, channel, shows, all_connect, witness
):
    gateway.shards, direct = COUNT, simulator.direct_conversation
    async with serve() as host:
        await all_connect()
        for chat in (channel, direct):
            await simulator.say(chat, "one")
            await shows(chat, ["re: one"])
        await crash(host)
    for chat in (channel, direct):
        await simulator.say(chat, "two")
    async with serve():
        await all_connect()
        for chat in (channel, direct):
            await shows(chat, ["re: one", "re: two"])
    assert (gateway.identifies, gateway.resumes, gateway.hasty_identifies) == (1 + COUNT, COUNT, 0)
    assert AccountState.UNREACHABLE not in [state for state, _ in witness.states]


async def test_shards_of_different_buckets_start_together(gateway, serve, clock, all_connect):
    gateway.shards = gateway.max_concurrency = COUNT
    async with serve():
        await clock.until(lambda: len(gateway.connected_shards) == COUNT, within=5)
    assert not gateway.hasty_identifies


async def test_nothing_is_missed_while_a_growing_bot_reshards(
    gateway, serve, simulator, channel, shows, all_connect
):
    direct, answers = simulator.direct_conversation, []
    async with serve():
        for count in (1, 2, COUNT):
            if count > 1:
                gateway.shards = count
                gateway.disconnect(4011)
                gateway.sessions.clear()
            answers.append(f"re: {count}")
            for chat in (channel, direct):
                await simulator.say(chat, str(count))
            await all_connect(count)
            for chat in (channel, direct):
                await shows(chat, answers)


async def test_a_shard_that_is_down_delays_no_other_and_catches_up(
    gateway, serve, simulator, channel, clock, shows, all_connect, caplog
):
    gateway.shards, direct = COUNT, simulator.direct_conversation
    async with serve():
        await all_connect()
        gateway.unavailable_shards.add(1)
        gateway.disconnect(4009, shard=1)
        await simulator.say(channel, "missed")
        # Longer than a gap's overlap, so that the first shard has heard far beyond it.
        await clock.advance(150)
        await simulator.say(direct, "live")
        await clock.until(lambda: simulator.chats.texts(direct), within=1)
        gateway.unavailable_shards.clear()
        await shows(channel, ["re: missed"])
    assert gateway.resumes == 0
    assert "Shard 1 of account bot is reconnecting" in caplog.text


async def test_the_account_is_unreachable_when_every_shard_is(
    gateway, serve, clock, all_connect, witness
):
    gateway.shards = COUNT
    async with serve():
        await all_connect()
        gateway.unavailable_shards.update(range(COUNT))
        gateway.disconnect(4000)
        await clock.until(lambda: witness.states[-1][0] is AccountState.UNREACHABLE, within=600)
        gateway.unavailable_shards.clear()
        await all_connect()
