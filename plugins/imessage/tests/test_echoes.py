import signal
import sys

import anyio
import pytest

from msglife_core import Attachment, Message, Status
from msglife_core.sdk.simulator import Fault
from msglife_core.testing import crash

TEXT = "On my way"

DOOMED = """
import anyio, signal, sys
from msglife_core import Host
from msglife_core.sdk import hookimpl
from msglife_imessage import IMessageChannel

class Doomed(IMessageChannel):
    @hookimpl
    def after_commit(self):
        signal.raise_signal(signal.SIGKILL)

async def main(store, imsg, to, text):
    account = {"plugin": Doomed, "command": [imsg, "rpc"]}
    async with Host(store=store, accounts={"bot": account}) as host:
        await host.send(f"bot:{to}", text)

anyio.run(main, *sys.argv[1:])
"""


@pytest.fixture
async def myself(mac):
    return await mac.self_chat()


@pytest.fixture
def heard_so_far(mac, bot, clock):
    """What reached the handler, once all that is in the database has been through."""

    async def flush(conversation):
        await mac.say(conversation, "end")
        await clock.until(lambda: "end" in bot.heard, within=0)
        return bot.heard[:-1]

    return flush


@pytest.fixture
async def served_before(serve):
    """The store has a cursor, so that what is sent from now on comes back at the next start."""
    async with serve():
        pass


@pytest.mark.parametrize("how", ["flagged", "misflagged", "in the self-chat"])
async def test_an_echo_that_beats_the_answer_is_dropped(
    serve, any_mac, chat, myself, bot, clock, heard_so_far, how
):
    any_mac.quirks.misflags_own_rows = how == "misflagged"
    conversation = myself if how == "in the self-chat" else chat
    async with serve() as host:
        with any_mac.answers.held():
            await host.enqueue(f"bot:{conversation}", TEXT)
            await clock.until(lambda: (TEXT, "echo") in bot.dropped, within=0)
        assert await heard_so_far(conversation) == []


async def test_an_echo_behind_a_nul_20_seconds_later_is_dropped(
    serve, any_mac, chat, clock, heard_so_far
):
    async with serve() as host:
        await host.send(f"bot:{chat}", TEXT)
        await clock.advance(20)
        any_mac.reflect(any_mac.chats.from_bot(chat)[0])
        assert await heard_so_far(chat) == []


@pytest.mark.parametrize("content", [TEXT, Message(attachments=Attachment(b"x", name="map.png"))])
async def test_a_self_chat_echo_and_its_twin_are_dropped_a_day_after_a_restart(
    serve, start_host, any_mac, myself, bot, clock, served_before, heard_so_far, content
):
    async with start_host(any_mac) as host:
        await host.send(f"bot:{myself}", content)
    clock.jump(24 * 3600)
    async with serve():
        assert await heard_so_far(myself) == []
    assert len(bot.dropped) >= 2


@pytest.mark.parametrize("named", [True, False])
async def test_the_self_chat_works_as_a_conversation(serve, any_mac, myself, bot, clock, named):
    any_mac.quirks.received_rows_name_destination = named
    async with serve(bot.answer):
        for count, text in enumerate(["one", "one", "re: one"], 1):
            await any_mac.say(myself, text)
            await clock.until(lambda n=count: len(any_mac.chats.texts(myself)) == n, within=0)
            await clock.advance(2)
    assert bot.heard == ["one", "one", "re: one"]


@pytest.mark.parametrize("seconds", [0, 60])
@pytest.mark.parametrize("in_self_chat", [False, True])
async def test_a_person_who_says_what_the_bot_said_is_heard(
    serve, any_mac, chat, myself, clock, heard_so_far, in_self_chat, seconds
):
    conversation = myself if in_self_chat else chat
    async with serve() as host:
        await host.send(f"bot:{conversation}", "ok")
        await clock.advance(seconds)
        await any_mac.say(conversation, "ok")
        assert await heard_so_far(conversation) == ["ok"]


@pytest.mark.parametrize("in_self_chat", [False, True])
async def test_they_are_heard_even_if_the_bot_died_before_its_receipt(
    serve, start_host, stock_mac, chat, myself, clock, served_before, heard_so_far, in_self_chat
):
    conversation = myself if in_self_chat else chat
    # It stays unknown, so its GUID is never learnt.
    stock_mac.quirks.send_state = "pending"
    async with start_host(stock_mac) as host:
        await host.enqueue(f"bot:{conversation}", "ok")
        await clock.until(lambda: stock_mac.messages.rows, within=0)
        await crash(host)
    clock.jump(60)
    await stock_mac.say(conversation, "ok")
    async with serve():
        assert await heard_so_far(conversation) == ["ok"]


async def test_a_non_durable_send_fills_the_cache(serve, any_mac, myself, heard_so_far):
    async with serve() as host:
        result = await host.send(f"bot:{myself}", TEXT, durability="disabled")
        assert (result.status, result.durable) == (Status.SENT, False)
        any_mac.reflect(any_mac.chats.from_bot(myself)[0])
        assert await heard_so_far(myself) == []


@pytest.mark.parametrize("path", ["recovered", "reconciled", "reconciled after a crash"])
async def test_every_durable_path_fills_the_cache(
    serve, start_host, any_mac, myself, clock, served_before, heard_so_far, path
):
    to = f"bot:{myself}"
    any_mac.quirks.full_disk_access = path != "recovered"
    if path == "reconciled":
        any_mac.faults.inject(Fault.POST_THEN_HANG_UP)
    elif path == "reconciled after a crash":
        any_mac.faults.inject(Fault.POST_THEN_STALL)
    async with start_host(any_mac) as host:
        queued = await host.enqueue(to, TEXT)
        if path == "reconciled":
            await clock.run(host.result(queued.id, wait=60))
        elif path == "reconciled after a crash":
            await clock.until(lambda: any_mac.chats.texts(myself), within=0)
        await crash(host)
    any_mac.quirks.full_disk_access = True
    async with start_host(any_mac) as host:
        assert (await clock.run(host.result(queued.id, wait=600))).status is Status.SENT

    [sent] = any_mac.chats.from_bot(myself)
    any_mac.reflect(sent)
    async with serve():
        assert await heard_so_far(myself) == []


async def test_a_kill_between_the_receipt_and_after_commit_leaves_the_echo_entry(
    serve, any_mac, myself, bot, served_before, heard_so_far, msglife_store
):
    arguments = [str(msglife_store), str(any_mac.executable), myself, TEXT]
    killed = await anyio.run_process([sys.executable, "-c", DOOMED, *arguments], check=False)
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    async with serve():
        assert await heard_so_far(myself) == []
    assert bot.dropped[:2] == [(TEXT, "echo")] * 2
    assert any_mac.chats.texts(myself) == [TEXT]
