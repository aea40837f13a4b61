"""A chat that is throttled, broken or slow holds up no other."""

import asyncio
import math
import threading
from datetime import UTC, datetime

import pytest

from msglife_core import Host, hookimpl
from msglife_core._store import signals
from msglife_core._store.signals import Signal, Topic
from msglife_core.sdk import FailureKind, Operation, PlatformError, Posted, Rate
from msglife_core.testing import FakeChannel, FakeChat, Fault, serving


@pytest.mark.parametrize("limited", ["reactions", "groups"])
async def test_a_shared_rate_holds_up_only_those_that_it_limits(start_host, clock, limited):
    class Channel(FakeChannel):
        @hookimpl
        def rates(self, operation, conversation):
            is_reaction, is_group = operation is Operation.REACT, conversation.startswith("group")
            return [Rate(limited, 50, 60)] if (is_reaction, is_group)[limited == "groups"] else []

    chat = FakeChat(clock, channel=Channel)
    async with start_host(chat, pace=True) as host:
        for number in range(600):
            if limited == "groups":
                await host.enqueue(f"bot:group{number}", "news")
            else:
                said = await chat.say(f"group{number}", "hi")
                await host.react(f"bot:group{number}", said.id, "👍", timeout=0)
        await asyncio.gather(*(host.enqueue("bot:idle", text) for text in "abc"))
        await clock.until(lambda: len(chat.texts("idle")) == 3, within=1)


@pytest.mark.parametrize("how", ["send", "ask"])
async def test_one_throttled_chat_cannot_take_every_slot(start_host, chat, clock, how):
    async def handler(turn):
        running.append(turn)
        most.append(len(running))
        await (turn.send("On it") if how == "send" else turn.ask("Sure?", ["Yes"], timeout=40))
        running.remove(turn)

    running, most = [], []
    chat.faults.inject(Fault.RATE_LIMIT, conversation="busy", seconds=20)
    async with start_host(chat) as host, serving(host, handler, concurrency=16):
        for number in range(300):
            await chat.say("busy", "hi", thread=f"thread{number}")
        await clock.advance(1)
        await chat.say("idle", "hi")
        await clock.until(lambda: chat.texts("idle"), within=0.1)
        assert max(most) == 15
        await clock.until(lambda: len(chat.texts("busy")) >= 300, within=30, timeout=60)


@pytest.mark.parametrize(
    ("broken", "posted"), [(3, Posted.NO), (10, Posted.MAYBE), (40, Posted.MAYBE)]
)
async def test_broken_chats_do_not_take_a_healthy_one_s_trial(start_host, clock, broken, posted):
    class Channel(FakeChannel):
        @hookimpl
        async def send(self, call, context):
            if call.conversation.startswith("broken"):
                raise PlatformError(FailureKind.TRANSIENT, "HTTP 500", posted=posted)
            return await super().send(call, context)

    chat = FakeChat(clock, channel=Channel, on_unknown="resend")
    async with start_host(chat) as host:
        for number in range(broken):
            await host.enqueue(f"bot:broken{number}", "hi")
        for room in ("one", "two", "three"):
            await clock.advance(120)
            await host.enqueue(f"bot:{room}", "hi")
            await clock.until(lambda room=room: chat.texts(room), within=2)


async def test_a_slow_acknowledgement_holds_up_no_admission(start_host, clock, echo):
    class Channel(FakeChannel):
        async def accept(self, event, inbox):
            await inbox.accept([event], on_ack=lambda: clock.sleep(20))

    chat = FakeChat(clock, channel=Channel)
    async with start_host(chat, handler=echo, ack="after_durable_send"):
        await chat.say("group", "chatter", group=True, addressed=False)
        await clock.advance(1)
        await chat.say("room", "hi")
        await clock.until(chat.texts, within=1)


async def test_a_long_text_is_not_parsed_after_a_huge_one(start_host, clock):
    class Channel(FakeChannel):
        @hookimpl
        def validate(self, part, conversation):
            if conversation == "huge":
                has_begun.set()
                assert may_go_on.wait(60)

    has_begun, may_go_on = threading.Event(), threading.Event()
    chat = FakeChat(channel=Channel)
    async with start_host(chat) as host:
        huge = asyncio.create_task(host.enqueue("bot:huge", "word " * 20_000))
        await asyncio.to_thread(has_begun.wait)
        await host.enqueue("bot:room", "word " * 1000)
        assert not huge.done()
        may_go_on.set()
        await huge


async def test_any_number_of_signals_is_read(start_host, chat, clock, msglife_store, monkeypatch):
    monkeypatch.setattr(signals, "PAGE", 1)
    async with start_host(chat) as host:
        await host.send(chat.address, "first")
        async with Host(msglife_store, {"bot": chat.account()}, worker=False, clock=clock) as other:
            many = [Signal("bot", Topic.OUTBOX, f"room{number}") for number in range(1200)]
            await other._runtime.store.write(lambda tx: signals.leave(tx, many))
            await other.enqueue(chat.address, "last")
        await clock.until(lambda: len(chat.texts()) == 2, within=1, timeout=60)


async def test_an_unstored_message_expires_behind_a_blocked_one(start_host, chat, clock):
    chat.faults.inject(Fault.RATE_LIMIT, seconds=600)
    async with start_host(chat) as host:
        await host.enqueue(chat.address, "stored")
        await host.enqueue(chat.address, "patient", durability="disabled")
        brief = host.send(chat.address, "brief", durability="disabled", ttl=2)
        result = await clock.run(brief, within=3)
        await clock.until(lambda: len(chat.texts()) == 2, within=700)
    assert (result.status, chat.texts()) == ("failed", ["stored", "patient"])


async def test_scheduled_messages_that_are_due_together_keep_their_times_order(
    start_host, chat, clock
):
    async with start_host(chat) as host:
        for minutes in (3, 1, 4, 2):
            at = datetime.fromtimestamp(clock.now() + 60 * minutes, UTC)
            await host.enqueue(chat.address, str(minutes), send_at=at)
    await clock.advance(600)
    async with start_host(chat):
        await clock.until(lambda: len(chat.texts()) == 4, within=1)
    assert chat.texts() == ["1", "2", "3", "4"]


@pytest.mark.parametrize(
    "asked",
    [{"retry_after": wait} for wait in (0, -1, "30", 0.001, math.nan)]
    + [{"retry_after": 30, "scope": "a bucket that no rate names"}],
)
async def test_no_retry_after_causes_a_burst_of_calls(start_host, clock, asked):
    class Channel(FakeChannel):
        @hookimpl
        async def send(self, call):
            calls.append(call)
            assert len(calls) < 100
            raise PlatformError(FailureKind.RATE_LIMIT, "429", posted=Posted.NO, **asked)

    calls, chat = [], FakeChat(clock, channel=Channel)
    async with start_host(chat) as host:
        await host.enqueue(chat.address, "hi")
        await clock.advance(60)
    assert 2 <= len(calls) < 15


async def test_a_busy_chat_s_turn_runs_once_another_account_frees_slots(start_host, chat, clock):
    async def handler(turn):
        await clock.sleep(float(turn.text))
        return "done"

    other = FakeChat(clock)
    accounts = {"other": other.account() | {"allow_from": ["*"]}}
    async with start_host(chat, accounts=accounts) as host, serving(host, handler, concurrency=16):
        await chat.say("room", "300", thread="long")
        await clock.advance(1)
        for number in range(13):
            await other.say(f"room{number}", "5")
        await clock.advance(1)
        await chat.say("room", "0", thread="short")
        await clock.until(chat.texts, within=5)
