"""Webhook mode, with the simulator delivering over HTTP to core's listener."""

import socket

import anyio
import pytest

from msglife_core import Message
from msglife_telegram.simulator import TelegramSimulator

SECRET_HEADER = "X-Telegram-Bot-Api-Secret-Token"


@pytest.fixture
def hook():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"127.0.0.1:{listener.getsockname()[1]}"
    return {"listen": address, "public_url": f"http://{address}"}


async def test_messages_arrive_and_history_does_not(
    telegram, chat, start_host, echo, clock, shows, hook
):
    await telegram.say(chat, "old")
    await clock.advance(5)
    async with start_host(telegram, handler=echo, **hook):
        await telegram.say(chat, "new")
        await shows(chat, "re: new")

    await telegram.say(chat, "while it was down")
    await clock.advance(600)
    async with start_host(telegram, handler=echo, **hook):
        await shows(chat, "re: new", "re: while it was down")

    assert telegram.token.partition(":")[2] not in telegram.updates.webhook["secret_token"]


async def test_a_click_is_answered_in_the_response(
    telegram, chat, to, start_host, echo, clock, shows, hook
):
    async with start_host(telegram, handler=echo, **hook) as host:
        await host.send(to, Message("Go on?", buttons=["Yes"]))
        await telegram.click(telegram.chats.from_bot(chat)[0], "Yes")
        await shows(chat, "Go on?", "re: Yes")
        await clock.until(lambda: telegram.answered_clicks)


@pytest.mark.parametrize(
    ("ack", "steps"),
    [
        ("after_receive_record", 0),
        ("after_agent_dispatch", 0),
        ("manual", 1),
        ("after_durable_send", 2),
    ],
)
async def test_telegram_is_answered_when_the_policy_says(
    telegram, chat, start_host, clock, shows, hook, ack, steps
):
    started, may_ack, may_reply = anyio.Event(), anyio.Event(), anyio.Event()

    async def answer(turn):
        started.set()
        await may_ack.wait()
        if ack == "manual":
            await turn.ack()
        await may_reply.wait()
        return "done"

    async with start_host(telegram, handler=answer, ack=ack, **hook):
        message = await telegram.say(chat, "hello")
        await clock.until(started.is_set)
        for gate in [may_ack, may_reply][:steps]:
            await clock.settle()
            assert message.id not in telegram.acknowledged
            gate.set()
        await clock.until(lambda: message.id in telegram.acknowledged, within=0)
        may_ack.set()
        may_reply.set()
        await shows(chat, "done")


async def test_only_a_genuine_request_is_journalled(start_host, echo, clock):
    simulator = TelegramSimulator(clock, public_url="https://bot.invalid")
    async with simulator.running() as telegram, start_host(telegram, handler=echo) as host:
        chat = await telegram.new_conversation()
        forged = telegram.webhook_for(await telegram.say(chat, "forged"))
        genuine = telegram.webhook_for(await telegram.say(chat, "genuine"))
        attempts = [
            (forged.body, {}, 401),
            (forged.body, {SECRET_HEADER: ""}, 401),
            (forged.body, {SECRET_HEADER: "wrong é"}, 401),
            (b"not json", genuine.headers, 400),
            (b"[" * 100_000, genuine.headers, 400),
            (b"[]", genuine.headers, 400),
            (b'{"update_id": 1, "poll": {}}', genuine.headers, 200),
            (genuine.body, genuine.headers, 200),
            (genuine.body, genuine.headers, 200),
        ]
        for body, headers, status in attempts:
            assert (await host.handle_webhook("bot", body, headers)).status == status
        await clock.until(lambda: telegram.chats.texts(chat))
        await clock.settle()

    assert [turn.text for turn in echo.turns] == ["genuine"]


async def test_a_webhook_that_telegram_cannot_reach_shows_in_health(
    telegram, chat, start_host, echo, witness, clock, hook
):
    hook["public_url"] += "/mistyped"

    async with start_host(telegram, [witness], handler=echo, **hook):
        await telegram.say(chat, "hello")
        await clock.until(lambda: "cannot deliver to public_url" in witness.detail)


async def test_a_webhook_that_was_removed_is_set_again(
    telegram, chat, start_host, echo, clock, shows, hook
):
    async with start_host(telegram, handler=echo, **hook):
        await clock.until(lambda: telegram.updates.webhook)
        telegram.updates.delete_webhook({})
        await telegram.say(chat, "hello")
        await shows(chat, "re: hello")


async def test_going_back_to_polling_loses_nothing(
    telegram, chat, start_host, echo, clock, shows, hook
):
    async with start_host(telegram, handler=echo, **hook):
        await clock.until(lambda: telegram.updates.webhook)
    await telegram.say(chat, "in between")
    await clock.advance(60)

    async with start_host(telegram, handler=echo):
        await shows(chat, "re: in between")
