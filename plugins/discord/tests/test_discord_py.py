"""The simulator as an independent client finds it, and msglife beside that client."""

import asyncio
import io
from contextlib import asynccontextmanager
from datetime import timedelta

import discord
import pytest
import yarl
from discord import app_commands

from msglife_core import Message, Status
from msglife_discord import commands, content
from msglife_discord.shard import Shard


@pytest.fixture(autouse=True)
def on_loopback(simulator, monkeypatch):
    monkeypatch.setattr(discord.http.Route, "BASE", simulator.account()["api_url"])
    gateway = yarl.URL(f"{simulator.gateway.url}/")
    monkeypatch.setattr(discord.gateway.DiscordWebSocket, "DEFAULT_GATEWAY", gateway)


@asynccontextmanager
async def connected(kind, simulator):
    async with kind(intents=discord.Intents.default(), guild_ready_timeout=0.2) as client:
        await client.login(simulator.gateway.token)
        connection = asyncio.create_task(client.connect())
        await asyncio.wait_for(client.wait_until_ready(), 30)
        yield client
    await connection


@pytest.fixture
async def client(simulator, channel):
    async with connected(discord.Client, simulator) as client:
        yield client


def next_event(client, name):
    return client.wait_for(name, timeout=30)


async def test_discord_py_logs_in_receives_and_sends(client, simulator, channel):
    arriving = next_event(client, "message")
    await simulator.say(channel, "hello", files=[("note.txt", b"inbound")])
    message = await arriving
    assert (message.clean_content, message.author.name) == ("@bot hello", "person")
    assert await message.attachments[0].read() == b"inbound"

    await message.channel.typing()
    reply = await message.reply("**draft**", file=discord.File(io.BytesIO(b"out"), "out.txt"))
    await reply.edit(content="**final**")
    await reply.add_reaction("👍")
    thread = await message.create_thread(name="more")
    poll = discord.Poll("Tea?", timedelta(hours=1)).add_answer(text="yes").add_answer(text="no")
    await thread.send(poll=poll, silent=True)
    await (await message.channel.send("gone")).delete()
    await message.author.send("direct")

    answer, asked = simulator.chats.from_bot(channel)
    assert (answer.text, answer.earlier_texts, answer.reactions) == ("final", ["draft"], ["👍"])
    assert (answer.reply_to, answer.files) == (str(message.id), [("out.txt", b"out")])
    assert (asked.thread, asked.silent, asked.poll.options) == (str(thread.id), True, ("yes", "no"))
    assert simulator.chats.texts(simulator.direct_conversation) == ["direct"]
    assert [found.id async for found in message.channel.history()] == [reply.id, message.id]


async def test_discord_py_reads_forwards_stickers_and_cards_as_we_do(client, simulator, channel):
    sticker = simulator.cdn.new_sticker("Wave", b"")
    arriving = next_event(client, "message")
    await simulator.say(channel, "hello", files=[("a.txt", b"1")], sticker_ids=[sticker])
    original = await arriving
    (snapshot,) = (await original.forward(original.channel)).message_snapshots
    assert (snapshot.content, snapshot.stickers[0].name) == (original.content, "Wave")
    assert await snapshot.attachments[0].read() == b"1"

    view = discord.ui.LayoutView().add_item(discord.ui.TextDisplay("Done"))
    view.add_item(discord.ui.File("attachment://b.txt"))
    card = await original.channel.send(view=view, file=discord.File(io.BytesIO(b"2"), "b.txt"))
    text, (file,) = content.read(simulator.messages.describe(simulator.chats.from_bot(channel)[-1]))
    assert (text, file.ref["url"]) == (card.components[0].content, card.components[1].media.url)


async def test_discord_py_registers_a_command_as_we_do_and_answers_it(client, simulator, channel):
    tree, answered = app_commands.CommandTree(client), asyncio.Event()

    @tree.command(description="Order a meal")
    @app_commands.describe(text="Anything to add")
    async def order(interaction, text: str = ""):
        await interaction.response.defer(ephemeral=True)
        assert (await interaction.original_response()).flags.loading
        await interaction.edit_original_response(content=f"one {text}")
        await interaction.followup.send("two", ephemeral=True)
        await interaction.followup.send("three")
        answered.set()

    await tree.sync()
    (ours,), (theirs,) = commands.menu(simulator.menu), simulator.interactions.commands
    assert ours.items() <= theirs.items()

    await simulator.use_command(channel, "order", "tea")
    await asyncio.wait_for(answered.wait(), 30)
    person = simulator.guild.person["id"]
    shown = [(message.text, message.only_for) for message in simulator.chats.from_bot(channel)]
    assert shown == [("one tea", person), ("two", person), ("three", None)]


async def test_discord_py_hears_reactions_votes_deletions_and_membership(
    client, simulator, channel
):
    async def heard(name, act):
        arriving = next_event(client, name)
        await act
        return await arriving

    said, person = await simulator.say(channel, "hello"), int(simulator.guild.person["id"])
    added = await heard("raw_reaction_add", simulator.leave_reaction(said, "wave:7"))
    assert (str(added.emoji), added.member.id) == ("<:wave:7>", person)
    taken = await heard("raw_reaction_remove", simulator.leave_reaction(said, "👍", remove=True))
    assert (str(taken.emoji), taken.user_id, taken.message_id) == ("👍", person, int(said.id))
    vote = await heard("raw_poll_vote_add", simulator.do_something_else(channel))
    assert (vote.user_id, vote.channel_id) == (person, int(channel))
    assert (await heard("raw_message_delete", simulator.unsend(said))).message_id == int(said.id)
    await heard("guild_remove", simulator.change_membership(channel, remove=True))
    joined = await heard("guild_join", simulator.change_membership(channel))
    assert joined.system_channel.id == int(channel)


async def test_discord_py_finds_the_server_on_the_shard_that_we_do(simulator, channel, clock):
    class Sharded(discord.AutoShardedClient):
        async def before_identify_hook(self, shard_id, *, initial=False):
            clock.skew(5)

    simulator.gateway.shards = 3
    async with connected(Sharded, simulator) as client:
        assert simulator.gateway.connected_shards == {(0, 3), (1, 3), (2, 3)}
        (guild,) = client.guilds
        assert Shard(guild.shard_id, 3).holds(simulator.guild.id)


async def test_discord_py_resumes_and_gets_what_it_missed(client, simulator, channel):
    arriving = next_event(client, "message")
    simulator.gateway.disconnect(4000)
    await simulator.say(channel, "meanwhile")
    assert (await arriving).content.endswith("meanwhile")
    assert (simulator.gateway.identifies, simulator.gateway.resumes) == (1, 1)


async def test_discord_py_pages_history_both_ways(client, simulator, channel):
    said = [int((await simulator.say(channel, str(number))).id) for number in range(150)]
    history = client.get_channel(int(channel)).history
    assert [found.id async for found in history(limit=None, oldest_first=True)] == said
    assert [found.id async for found in history(limit=None)] == said[::-1]


async def test_discord_py_works_out_the_same_history_permission(client, simulator, channel):
    simulator.channel(channel).history_readable = False
    guild = client.guilds[0]
    before, after = client.get_channel(int(channel)), await client.fetch_channel(int(channel))
    assert before.permissions_for(guild.me).read_message_history
    assert not after.permissions_for(guild.me).read_message_history


async def test_beside_discord_py_there_is_one_session_and_embeds_pass_through(
    client, start_host, simulator, channel, to
):
    embed = discord.Embed(title="Deploy", colour=0x00FF00).add_field(name="Build", value="*42*")
    view = discord.ui.View().add_item(discord.ui.Button(label="Undo", custom_id="undo"))
    native = {"embeds": [embed.to_dict()], "components": view.to_components()}

    arriving = next_event(client, "message")
    async with start_host(simulator) as host:
        result = await host.send(to, Message(native=native))
        assert result.status is Status.SENT
        assert [found.to_dict() for found in (await arriving).embeds] == [embed.to_dict()]

        clicking = next_event(client, "interaction")
        await simulator.click(simulator.chats.from_bot(channel)[0], "Undo")
        assert (await clicking).data["custom_id"] == "undo"
    assert simulator.gateway.connections == 1


async def test_a_serving_host_can_leave_the_gateway_to_discord_py(
    client, start_host, simulator, channel, to, clock
):
    async def never(turn):
        raise AssertionError(turn)

    async with start_host(simulator, handler=never, gateway=False) as host:
        await host.send(to, "hello")
        await clock.advance(60)
    assert (simulator.chats.texts(channel), simulator.gateway.connections) == (["hello"], 1)
