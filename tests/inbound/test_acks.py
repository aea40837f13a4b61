import asyncio

import anyio
import pytest

from msglife_core import hookimpl
from msglife_core.sdk import Event, Sender
from msglife_core.testing import FakeChannel, FakeChat, Fault, serving


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("after_receive_record", [True, True, True, True]),
        ("after_agent_dispatch", [False, True, True, True]),
        ("after_durable_send", [False, False, False, True]),
        ("manual", [False, False, False, False]),
    ],
)
async def test_the_platform_is_told_when_the_policy_says(start_host, chat, clock, policy, expected):
    async def handler(turn):
        await clock.sleep(10)
        return None if turn.text == "ahead" else "answer"

    chat.faults.inject(Fault.RATE_LIMIT, seconds=10)
    await chat.say("room", "ahead")
    message = await chat.say("room", "hi")
    seen = []
    async with start_host(chat, handler=handler, ack=policy):
        # Journalled and waiting; in the handler; reply stored; reply sent.
        for seconds in (5, 10, 10, 10):
            await clock.advance(seconds)
            seen.append(message.id in chat.acknowledged)
    assert seen == expected


async def test_a_handler_acks_by_hand_and_a_nack_cannot_undo_it(start_host, chat):
    async def handler(turn):
        await turn.ack()
        await turn.nack(RuntimeError())

    message = await chat.say("room", "hi")
    async with start_host(chat, handler=handler, ack="manual") as host:
        await chat.idle(host)
    assert chat.acknowledged == {message.id}


async def test_a_turn_that_is_nacked_without_a_reply_runs_again(start_host, chat, clock):
    async def handler(turn):
        if turn.attempt == 1:
            return await turn.nack(RuntimeError("not now"))
        return "second time"

    await chat.say("room", "hi")
    async with start_host(chat, handler=handler, ack="manual"):
        await clock.until(chat.texts, within=60)
    assert chat.texts() == ["second time"]


async def test_concurrent_acks_tell_the_platform_once(start_host, clock, echo):
    class Manual(FakeChannel):
        @hookimpl
        async def receive(self, inbox):
            async def tell():
                await anyio.lowlevel.checkpoint()
                told.append("ack")

            event = Event(id="1", conversation="room", sender=Sender("person"), text="hi")
            received = await inbox.accept([event], on_ack=tell)
            await asyncio.gather(received.ack(), received.ack(), received.nack(RuntimeError()))
            told.append(await received.wait())

    told = []
    async with start_host(FakeChat(clock, channel=Manual), ack="manual") as host:
        await host.serve(echo)
    assert told == ["ack", True]


async def test_nothing_is_acknowledged_while_the_journal_cannot_be_written(
    start_host, chat, clock, echo
):
    async with start_host(chat, handler=echo) as host:
        await chat.idle(host)
        start_host.store.fail_writes()
        await chat.say("room", "hi")
        await clock.advance(30)
        assert not chat.acknowledged
        start_host.store.heal()
        await clock.until(chat.texts)
    assert chat.texts() == ["re: hi"]


async def test_a_cursor_moves_only_with_its_events(start_host, clock, echo):
    class WithCursor(FakeChannel):
        @hookimpl
        async def receive(self, inbox, context):
            cursors.append(context.state.get("offset"))
            event = Event(id="1", conversation="room", sender=Sender("person"), text="hi")
            await inbox.accept([event], state={"offset": 2})

    cursors = []
    chat = FakeChat(clock, channel=WithCursor)
    start_host.store.fail_writes(1, containing="person")
    for _ in range(2):
        async with start_host(chat) as host:
            await clock.run(host.serve(echo))
    assert (cursors, chat.texts()) == ([None, None, 2], ["re: hi"])


@pytest.mark.parametrize("policy", ["after_receive_record", "after_durable_send"])
async def test_a_webhook_taken_by_another_process_is_answered_by_the_owner(
    start_host, clock, echo, policy
):
    chat = FakeChat(clock, webhook=True)
    request = chat.webhook_for(await chat.say("room", "hi"))
    async with (
        start_host(chat, ack=policy) as owner,
        serving(owner, echo),
        start_host(chat, ack=policy) as web,
    ):
        assert (await web.handle_webhook("bot", request.body, request.headers)).status == 200
        assert echo.turns or policy == "after_receive_record"
        await clock.until(lambda: chat.texts() == ["re: hi"], within=0)
        assert (await web.handle_webhook("bot", bytes(5_000_000), request.headers)).status == 413
