"""Nobody waits behind somebody else's backlog."""

import asyncio
import math
import threading
from collections import Counter
from datetime import UTC, datetime

import pytest

from msglife_core import InvalidMessage, Markdown, hookimpl
from msglife_core.sdk import FailureKind, PlatformError, Posted, Rate
from msglife_core.testing import FakeChannel, FakeChat, Fault, crash, serving

PACED = [Rate("all", 30, 1), Rate("chat {conversation}", 1, 1)]


async def fill(host, prefix, chats, each=1, **options):
    rooms = [f"bot:{prefix}{n}" for _ in range(each) for n in range(chats)]
    await asyncio.gather(*(host.enqueue(room, "news", **options) for room in rooms))


def calls(chat):
    return [room for operation, room in chat.faults.requests if operation == "send"]


@pytest.mark.parametrize("restarts", [False, True])
async def test_a_reply_is_among_the_next_calls_behind_a_newsletter(
    start_host, clock, echo, restarts
):
    async def say_and_count(host):
        await clock.advance(2)
        before = len(calls(chat))
        await chat.say("room", "hello")
        await clock.until(chat.texts, within=1)
        assert calls(chat).index("room") - before < 5
        await crash(host)

    chat = FakeChat(clock, rates=PACED)
    async with start_host(chat, handler=echo, pace=True) as host:
        await fill(host, "reader", 1500)
        await (crash(host) if restarts else say_and_count(host))
    if restarts:
        async with start_host(chat, handler=echo, pace=True) as host:
            await say_and_count(host)


async def test_each_lower_priority_keeps_a_tenth_of_the_calls(start_host, clock):
    chat = FakeChat(clock, calls_in_flight=1)
    async with start_host(chat) as host:
        await host.operator.pause("bot")
        for priority in ("bulk", "normal", "urgent"):
            await fill(host, f"{priority}-", 100, priority=priority)
        await host.operator.resume("bot")
        await chat.idle(host)
    shares = Counter(room.partition("-")[0] for room in calls(chat)[:100])
    assert shares == {"urgent": 80, "normal": 10, "bulk": 10}
    assert len(calls(chat)) == 300


async def test_an_urgent_message_hurries_its_conversation_and_keeps_its_place(start_host, clock):
    chat = FakeChat(clock, rates=[Rate("all", 1, 1)])
    async with start_host(chat, pace=True) as host:
        await fill(host, "reader", 600, priority="bulk")
        await host.enqueue(chat.address, "newsletter", priority="bulk")
        await host.enqueue(chat.address, "alarm", priority="urgent")
        await clock.until(lambda: len(chat.texts()) == 2, within=4)
        await crash(host)
    assert chat.texts() == ["newsletter", "alarm"]


async def test_an_unknown_priority_is_refused(start_host, chat):
    async with start_host(chat) as host:
        with pytest.raises(InvalidMessage, match="urgent, normal, bulk"):
            await host.send(chat.address, "hi", priority="high")


async def test_long_queues_take_turns_with_a_short_one(start_host, clock):
    chat = FakeChat(clock)
    async with start_host(chat) as host:
        await host.operator.pause("bot")
        await fill(host, "busy", 700, each=6)
        await host.enqueue("bot:quiet", "one line")
        await host.operator.resume("bot")
        await chat.idle(host)
    assert calls(chat).index("quiet") < 2 * 700
    assert len(calls(chat)) == 6 * 700 + 1


@pytest.mark.parametrize("throttle", ["own rate", "own cooldown", "shared cooldown"])
async def test_throttled_chats_hold_no_tasks_and_stall_no_idle_one(start_host, clock, throttle):
    class Throttling(FakeChannel):
        @hookimpl
        def rates(self, conversation):
            if throttle == "own rate":
                return [Rate(conversation, 1, 3600)]
            return [Rate("bucket")] if conversation != "room" else []

        @hookimpl
        async def send(self, call, context):
            if throttle == "own rate" or call.conversation == "room":
                return await super().send(call, context)
            scope = call.conversation if throttle == "own cooldown" else "bucket"
            raise PlatformError(
                FailureKind.RATE_LIMIT, "wait", posted=Posted.NO, retry_after=3600, scope=scope
            )

    chat = FakeChat(clock, channel=Throttling)
    async with start_host(chat, pace=True) as host:
        await fill(host, "throttled", 1200, each=2)
        await clock.advance(1)
        tasks = len(asyncio.all_tasks())
        await host.enqueue(chat.address, "hello")
        await clock.until(chat.texts, within=0, timeout=5)
        await crash(host)
    assert tasks < 30


async def test_a_flood_wait_on_every_chat_stops_the_account_and_says_so(start_host, clock, witness):
    chat = FakeChat(clock, rates=PACED)
    chat.faults.inject(Fault.RATE_LIMIT, seconds=300, times=math.inf)
    async with start_host(chat, [witness], pace=True) as host:
        await fill(host, "reader", 600)
        await clock.advance(30)
        assert len(calls(chat)) < 100
        assert witness.state == "unreachable"
        chat.faults.clear()
        await clock.until(lambda: len(witness.sent) == 600, within=400, timeout=60)
        assert witness.state == "ready"


async def test_a_new_message_is_tried_at_once_although_others_are_refused(start_host, chat, clock):
    chat.faults.inject(Fault.RATE_LIMIT, seconds=3600, times=math.inf)
    async with start_host(chat) as host:
        await fill(host, "throttled", 600)
        await clock.advance(20)
        chat.faults.clear()
        await host.enqueue(chat.address, "hello")
        await clock.until(chat.texts, within=0, timeout=5)


async def test_expiry_behind_a_backlog_is_reported_within_a_second(start_host, clock, witness):
    chat = FakeChat(clock, rates=[Rate("all", 1, 1)])
    async with start_host(chat, [witness], pace=True) as host:
        await fill(host, "reader", 900)
        alert = await host.enqueue(chat.address, "Disk full", ttl=2)
        await clock.until(lambda: witness.undelivered, within=3, timeout=5)
        await crash(host)
    assert [result.id for result in witness.undelivered] == [alert.id]


async def test_scheduled_messages_come_due_in_shared_commits(start_host, chat, clock, commits):
    async with start_host(chat) as host:
        await fill(host, "reader", 500, send_at=datetime.fromtimestamp(clock.now() + 20, UTC))
        commits.clear()
        await clock.until(lambda: len(calls(chat)) == 500, within=21)
    assert len(commits) < 150


async def test_concurrency_is_not_capped_below_what_was_asked(start_host, chat, clock):
    async def handler(turn):
        running.append(turn)
        await clock.sleep(math.inf)

    running = []
    async with start_host(chat) as host, serving(host, handler, concurrency=600, grace=0):
        for n in range(610):
            await chat.say(f"room{n}", "hi")
        await clock.until(lambda: len(running) >= 600, within=0, timeout=60)
        await clock.settle()
    assert len(running) == 600


async def test_one_accounts_slow_turns_hold_up_no_others(start_host, chat, clock):
    async def handler(turn):
        await clock.sleep(100 if turn.account == "bot" else 0)
        return "answer"

    other = FakeChat(clock)
    accounts = {"other": {**other.account(), "allow_from": ["*"]}}
    async with (
        start_host(chat, accounts=accounts) as host,
        serving(host, handler, concurrency=8, grace=0),
    ):
        for n in range(30):
            await chat.say(f"room{n}", "hi")
        await clock.advance(1)
        await other.say("room", "hi")
        await clock.until(other.texts, within=0, timeout=5)


async def test_turns_that_crashes_cut_hold_up_nobody(start_host, chat, clock):
    async def handler(turn):
        await clock.sleep(3)
        return "answer"

    for n in range(20):
        await chat.say(f"cut{n}", "hi")
    for _ in range(2):
        async with start_host(chat, handler=handler) as host:
            await clock.advance(0.5)
            await crash(host)
    async with start_host(chat, handler=handler):
        await clock.advance(3)
        await chat.say("room", "hi")
        await clock.until(chat.texts, within=3.5, timeout=5)
        await clock.until(lambda: all(chat.texts(f"cut{n}") for n in range(20)), within=5)


async def test_chatter_beside_a_question_costs_the_same_however_much_came(
    start_host, chat, clock, rows_read
):
    async def handler(turn):
        return await turn.ask("Sure?", ["Yes", "No"]) if turn.text == "go" else None

    async def cost_of_one_more():
        await chat.idle(host)
        rows_read.clear()
        await chat.say("room", "chatter", sender="other", group=True)
        await chat.idle(host)
        return sum(rows_read)

    async with start_host(chat, handler=handler) as host:
        await chat.say("room", "go", group=True)
        few = await cost_of_one_more()
        for _ in range(300):
            await chat.say("room", "chatter", sender="other", group=True)
        assert await cost_of_one_more() <= few + 5
        await crash(host)


async def test_long_texts_are_parsed_one_at_a_time(start_host, clock):
    class Counting(FakeChannel):
        @hookimpl
        def decorate(self, text):
            with lock:
                inside.append(1)
                peaks.append(len(inside))
            threading.Event().wait(0.02)
            inside.pop()

    lock, inside, peaks = threading.Lock(), [], []
    chat = FakeChat(clock, channel=Counting)
    async with start_host(chat) as host:
        long = Markdown("word " * 5000)
        await asyncio.gather(*(host.send(chat.address, long, dry_run=True) for _ in range(8)))
    assert peaks == [1] * 8


async def test_new_settings_retry_forbidden_sends_a_page_at_a_time(
    start_host, chat, clock, rows_read
):
    chat.faults.inject(Fault.PERMISSION, times=1200)
    async with start_host(chat) as host:
        await fill(host, "reader", 1200)
        await chat.idle(host)
    rows_read.clear()
    async with start_host(chat, token="another-token") as host:
        await chat.idle(host)
    assert all(chat.texts(f"reader{n}") == ["news"] for n in range(1200))
    assert max(rows_read) <= 500
