"""Turns on a host that does not own the account. The PostgreSQL package runs these too."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import UTC, datetime

import anyio
import pytest

from msglife_core import Message, RetryLater
from msglife_core._inbound.turn_acks import TurnAcks
from msglife_core.sdk import AckPolicy, PlatformError, Sent
from msglife_core.testing import FakeChat, crash, serving

OPTIONS = {"concurrency": 1, "interrupt": "/stop", "grace": 0.1}


@pytest.fixture
def soon(clock):
    """Waits in real time, as one host must for another."""
    return lambda condition: clock.until(condition, within=0)


@pytest.fixture
def two_hosts(start_host, soon):
    """The owner's only slot is taken, so `handler` runs on the other host."""

    @asynccontextmanager
    async def run(chat, handler, **settings):
        async def stay_busy(turn):
            is_busy.set()
            await anyio.sleep_forever()

        is_busy = anyio.Event()
        async with start_host(chat, handler=stay_busy, serve=OPTIONS, **settings) as owner:
            await chat.say("busy", "work")
            await soon(is_busy.is_set)
            async with start_host(chat, handler=handler, serve=OPTIONS, **settings) as other:
                yield owner, other

    return run


async def test_a_thread_keeps_its_order_and_state(two_hosts, chat, soon):
    async def count(turn):
        turn.state["count"] = turn.state.get("count", 0) + 1
        await turn.send(f"{turn.text} seen")
        return f"{turn.text} is {turn.state['count']}"

    async with two_hosts(chat, count):
        for text in "abc":
            await chat.say("room", text)
        await soon(lambda: len(chat.texts()) == 6)
    assert chat.texts() == ["a seen", "a is 1", "b seen", "b is 2", "c seen", "c is 3"]


@pytest.mark.parametrize("suspend", [False, True])
async def test_a_question_gets_its_answer(two_hosts, chat, soon, suspend):
    async def ask(turn):
        return f"Chose {await turn.ask('Go?', ['Yes', 'No'], suspend=suspend)}"

    async with two_hosts(chat, ask):
        await chat.say("room", "hi")
        await soon(chat.texts)
        await chat.click(chat.messages()[0], "No")
        await soon(lambda: chat.texts() == ["Go?\n\n→ No", "Chose No"])


async def test_an_interrupt_finds_the_turn(two_hosts, chat, soon):
    async def answer(turn):
        if turn.text != "/stop":
            await turn.send("Thinking")
            await anyio.sleep_forever()
        return "Stopped"

    async with two_hosts(chat, answer):
        await chat.say("room", "think")
        await soon(chat.texts)
        await chat.say("room", "/stop")
        await soon(lambda: chat.texts() == ["Thinking", "Stopped"])


async def test_the_owner_ends_a_wait_that_began_elsewhere(two_hosts, chat, soon):
    async def answer(turn):
        if turn.attempt == 1:
            raise RetryLater(0.2)
        await turn.sleep(0.2)
        return f"Run {turn.attempt}"

    async with two_hosts(chat, answer):
        await chat.say("room", "hi")
        await soon(chat.texts)
    assert chat.texts() in (["Run 2"], ["Run 3"])


@pytest.mark.parametrize("drafts", [False, True])
async def test_a_stream_shows_live(two_hosts, clock, soon, drafts):
    chat = FakeChat(clock, drafts=drafts, preview_interval=0.05)

    def shown():
        return chat.draft_in() if drafts else "".join(chat.texts())

    async def write(turn):
        for delta, so_far in (("one", "one"), (" two", "one two")):
            yield delta
            while shown() != so_far:
                await asyncio.sleep(0.01)
        yield " three"

    async with two_hosts(chat, write):
        await chat.say("room", "hi")
        await soon(lambda: chat.texts() == ["one two three"])
    assert bool(chat.messages()[0].earlier_texts) != drafts


async def test_a_stream_that_a_sender_writes_shows_live(start_host, chat, soon):
    async def words():
        yield "one"
        await soon(lambda: chat.texts() == ["one"])
        yield " two"

    async with start_host(chat) as owner:
        await owner.send("bot:other", "It is open.")
        async with start_host(chat) as other:
            await other.send(chat.address, words())
    assert [(m.text, m.earlier_texts[:1]) for m in chat.messages()] == [("one two", ["one"])]


async def test_typing_and_toasts_go_by_the_owner(two_hosts, chat, soon):
    async def answer(turn):
        was_shown = await turn.toast("Got it")
        await soon(lambda: ("room", None) in chat.typed_in)
        return f"Shown: {was_shown}"

    async with two_hosts(chat, answer) as (owner, _):
        await owner.send(chat.address, Message("Press", buttons=["Go"]))
        await chat.click(chat.messages()[0], "Go")
        await soon(lambda: chat.texts()[1:] == ["Shown: True"])


async def test_an_attachment_comes_through_the_store(two_hosts, chat, soon):
    data = bytes(range(256)) * 5000

    async def answer(turn):
        try:
            return f"Whole: {await turn.attachments[0].read() == data}"
        except PlatformError:
            return "It is gone"

    async with two_hosts(chat, answer):
        await chat.say("room", "", files={"large.bin": data})
        await soon(chat.texts)
        await chat.say("room", "", files={"gone.bin": b"x"})
        chat.uploads.clear()
        await soon(lambda: chat.texts() == ["Whole: True", "It is gone"])


@pytest.mark.parametrize("ack", [AckPolicy.AFTER_AGENT_DISPATCH, AckPolicy.AFTER_DURABLE_SEND])
async def test_a_late_ack_reaches_the_platform(two_hosts, chat, soon, ack):
    async def answer(turn):
        return "Done"

    async with two_hosts(chat, answer, ack=ack):
        said = await chat.say("room", "hi")
        await soon(lambda: said.id in chat.acknowledged and chat.texts() == ["Done"])


async def test_a_lost_manual_ack_is_made_up_for_when_a_host_joins(
    start_host, two_hosts, chat, soon, monkeypatch
):
    async def answer(turn):
        await turn.ack()
        return "Done"

    # As on a host that has yet to learn that it has lost the account.
    monkeypatch.setattr(TurnAcks, "_may_be_awaited", lambda *_: False)
    async with two_hosts(chat, answer, ack=AckPolicy.MANUAL):
        said = await chat.say("room", "hi")
        await soon(lambda: chat.texts() == ["Done"])
        async with start_host(chat, handler=answer, serve=OPTIONS, ack=AckPolicy.MANUAL):
            await soon(lambda: said.id in chat.acknowledged)


async def test_a_turn_with_a_callback_waits_for_the_owner(two_hosts, chat, soon):
    async def callback(call):
        return Sent("1")

    async def answer(turn):
        return turn.text

    async with two_hosts(chat, answer) as (owner, _):
        await chat.say("tied", "for the owner", callback=callback)
        await chat.say("room", "for anybody")
        await soon(chat.texts)
        [status] = await owner.operator.status()
        assert (status.unanswered, chat.texts("tied")) == (2, [])


async def test_a_killed_hosts_turn_goes_on_from_its_steps(start_host, chat, soon):
    calls, is_free = [], anyio.Event()

    async def answer(turn):
        if turn.text == "work":
            await turn.send("Busy")
            return await is_free.wait()
        await turn.step("plan", calls.append, turn.attempt)
        await turn.status("Planned")
        if turn.attempt == 1:
            await anyio.sleep_forever()
        return "Done"

    async with start_host(chat, handler=answer, serve=OPTIONS):
        await chat.say("busy", "work")
        await soon(lambda: chat.texts("busy"))
        async with start_host(chat, handler=answer, serve=OPTIONS) as other:
            await chat.say("room", "plan")
            await soon(chat.texts)
            await crash(other)
        is_free.set()
        await soon(lambda: chat.texts() == ["Done"])
    assert calls == [1]


async def test_in_a_rolling_deploy_a_turn_finishes_where_it_is(start_host, chat, soon):
    may_finish = anyio.Event()

    async def old(turn):
        await turn.send("Begun")
        await may_finish.wait()
        return f"Old, run {turn.attempt}"

    async def new(turn):
        return "New"

    async with start_host(chat) as host, AsyncExitStack() as old_serving:
        await old_serving.enter_async_context(serving(host, old, grace=60))
        await chat.say("room", "first")
        await soon(chat.texts)
        async with start_host(chat, handler=new):
            stopping = asyncio.ensure_future(host._runtime.stop())
            await chat.say("room", "second")
            await chat.say("other", "hi")
            await soon(lambda: chat.texts("other") == ["New"])
            assert (chat.texts(), stopping.done()) == (["Begun"], False)
            may_finish.set()
            await stopping
            await soon(lambda: len(chat.texts()) == 3)
    assert chat.texts() == ["Begun", "Old, run 1", "New"]


async def test_a_stopping_owner_says_that_the_other_host_delivers(start_host, chat, soon, caplog):
    async def answer(turn):
        return "Done"

    async def both_serve():
        [status] = await owner.operator.status()
        return len(status.hosts) == 2

    async with start_host(chat, handler=answer) as owner:
        await owner.enqueue(chat.address, "Later", send_at=datetime(2999, 1, 1, tzinfo=UTC))
        async with start_host(chat, handler=answer):
            await soon(both_serve)
            await owner._runtime.stop()
            assert "still queued for account bot; another process is delivering" in caplog.text
