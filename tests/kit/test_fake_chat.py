import subprocess
import sys

import pytest

from msglife_core import Message, Status
from msglife_core.sdk import DUPLICATE_MARK, InvalidMessage, Rate, StoreError
from msglife_core.testing import FakeChat, Fault, crash, serving


async def shout(turn):
    return turn.text.upper()


async def test_idle_waits_for_every_answer(start_host, chat):
    async with start_host(chat, handler=shout) as host:
        for text in ("one", "two", "three"):
            await chat.say("room", text)
        await chat.idle(host)

        assert chat.texts() == ["ONE", "TWO", "THREE"]


async def test_a_redelivered_message_is_acknowledged_again(start_host, chat):
    async with start_host(chat, handler=shout) as host:
        message = await chat.say("room", "once")
        await chat.idle(host)
        chat.redeliver(message)
        await chat.idle(host)

    assert chat.texts() == ["ONCE"]
    assert message.id in chat.acknowledged


async def test_other_senders_bots_and_groups(start_host, chat):
    async with start_host(chat, handler=shout, allow_from=["ann", "robot"]) as host:
        await chat.say("room", "stranger", sender="eve")
        await chat.say("room", "machine", sender="robot", is_bot=True)
        await chat.say("room", "aside", sender="ann", group=True, addressed=False)
        await chat.say("room", "question", sender="ann", group=True)
        await chat.idle(host)

    assert chat.texts() == ["QUESTION"]


async def test_an_album_brings_its_files(start_host, chat, clock):
    async def describe(turn):
        return f"{turn.text}: {[await file.read() for file in turn.attachments]}"

    async with start_host(chat, handler=describe):
        await chat.say_album("room", {"a.png": b"A", "b.png": b"B"}, "look")
        await clock.until(chat.texts)

    assert chat.texts() == ["look: [b'A', b'B']"]


async def test_a_click_answers_a_question(start_host, chat, clock):
    async def order(turn):
        return f"One {await turn.ask('Which?', ['tea', 'coffee'])}."

    async with start_host(chat) as host, serving(host, order):
        await chat.say("room", "a drink")
        await clock.until(chat.messages)
        (question,) = chat.messages()
        with pytest.raises(LookupError, match="no button 'milk'"):
            await chat.click(question, "milk")
        await chat.click(question, "tea")
        await chat.idle(host)

    assert chat.texts()[-1] == "One tea."


async def test_a_crash_leaves_the_send_in_doubt(start_host, clock):
    chat = FakeChat(clock, on_unknown="resend")
    chat.faults.inject(Fault.POST_THEN_STALL)
    async with start_host(chat) as host:
        queued = await host.enqueue(chat.address, "booked")
        await clock.until(chat.texts)
        await crash(host)

    async with start_host(chat) as host:
        await clock.run(host.result(queued.id, wait=3600))

    assert [DUPLICATE_MARK in text for text in chat.texts()] == [False, True]


async def test_an_offline_chat_gets_its_messages_later(start_host, chat, clock):
    chat.online = False
    async with start_host(chat) as host:
        await host.enqueue(chat.address, "patience")
        await clock.advance(600)
        assert chat.texts() == []
        chat.online = True
        await clock.until(chat.texts)

    assert chat.texts() == ["patience"]


async def test_rates_pace_each_conversation(start_host, clock):
    chat = FakeChat(clock, rates=[Rate("chat {conversation}", 1, per=600)])
    async with start_host(chat, pace=True) as host:
        for to in ("bot:room", "bot:room", "bot:other"):
            await host.enqueue(to, "tick")
        await clock.advance(300)
        assert (len(chat.texts()), len(chat.texts("other"))) == (1, 1)
        await clock.advance(600)
        assert len(chat.texts()) == 2


async def test_what_is_left_out_is_refused(start_host, clock):
    chat = FakeChat(clock, without=["silent", "edit"])
    async with start_host(chat) as host:
        with pytest.raises(InvalidMessage):
            await host.send(chat.address, Message("hush", silent=True))
        with pytest.raises(InvalidMessage):
            await host.edit(chat.address, "1", "changed")


async def test_a_full_disk_refuses_a_send_until_it_heals(start_host, chat):
    async with start_host(chat) as host:
        await host.send(chat.address, "before")
        start_host.store.fail_writes()
        with pytest.raises(StoreError):
            await host.send(chat.address, "refused")
        start_host.store.heal()
        assert (await host.send(chat.address, "after")).status is Status.SENT

    assert chat.texts() == ["before", "after"]


def test_the_plugin_loads_neither_aiohttp_nor_the_suite():
    script = "import sys, msglife_core.testing.plugin; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"aiohttp", "msglife_core.testing.conformance"} & set(loaded)
