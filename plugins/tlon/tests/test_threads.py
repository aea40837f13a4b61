"""Once the bot has spoken in a group's thread, replies there need no mention.

A host that only sends sees no events, and a first `serve` skips history, so in most of
these only `after_commit` can have recorded the thread.
"""

import itertools

import pytest

from msglife_core import Message, Status
from msglife_core.sdk import DropReason
from msglife_core.testing import Fault, crash
from msglife_tlon import threads

HOUR = 3600


@pytest.fixture
def thread(ship, nest):
    return ship.post(nest, "top").id


@pytest.fixture
def is_heard_in(ship, bot, clock):
    async def is_heard_in(conversation, thread):
        text = f"unmentioned in {thread}"
        ship.post(conversation, text, thread=thread)

        def turns():
            return [turn for turn in bot.turns if turn.text == text]

        await clock.until(lambda: turns() or (text, DropReason.NOT_ADDRESSED) in bot.dropped)
        return bool(turns())

    return is_heard_in


@pytest.mark.parametrize("kind", ["channel", "club"])
async def test_a_thread_is_remembered_across_a_restart(ship, bot, is_heard_in, kind):
    ship.kind = kind
    group = await ship.new_conversation()
    joined, other = ship.post(group, "one").id, ship.post(group, "two").id
    async with bot.sending() as host:
        await host.send(f"bot:{group}", Message("hello", thread=joined.replace(".", "")))
    async with bot.serving():
        assert await is_heard_in(group, joined)
        assert not await is_heard_in(group, other)
        assert not await is_heard_in(group, None)


async def test_a_reply_that_never_showed_joins_nothing(ship, bot, nest, thread, is_heard_in):
    ship.faults.inject(Fault.NOT_FOUND)
    async with bot.sending() as host:
        result = await host.send(f"bot:{nest}", Message("hello", thread=thread))
    assert result.status is Status.FAILED
    async with bot.serving():
        assert not await is_heard_in(nest, thread)


@pytest.mark.parametrize("fault", [Fault.STALL, Fault.POST_THEN_STALL], ids=["resent", "found"])
async def test_a_recovered_reply_joins_its_thread(
    ship, bot, clock, nest, thread, is_heard_in, fault
):
    ship.faults.inject(fault)
    async with bot.sending() as host:
        queued = await host.enqueue(f"bot:{nest}", Message("hello", thread=thread))
        await clock.until(lambda: ship.faults.requests, within=0)
        await crash(host)
    async with bot.sending() as host:
        await clock.run(host.result(queued.id, wait=HOUR))
    assert ship.chats.texts(nest) == ["hello"]
    async with bot.serving():
        assert await is_heard_in(nest, thread)


async def test_a_kill_at_any_commit_still_leaves_the_thread(
    ship, bot, start_host, clock, nest, is_heard_in, monkeypatch
):
    store, record, recorded = start_host.store, threads.record, []

    def spy(state, conversation, thread, at):
        recorded.append(thread)
        record(state, conversation, thread, at)

    monkeypatch.setattr(threads, "record", spy)
    tried, cut_before_after_commit = [], []
    for write in itertools.count(1):
        tried.append(thread := ship.post(nest, "top").id)
        message = Message("hello", thread=thread)
        async with bot.sending() as host:
            await host.send(f"bot:{nest}", "warming up")
            await clock.settle()
            queued = await host.enqueue(f"bot:{nest}", message)
            store.crash_at(write, survives=True)
            await clock.until(lambda: store.crashed or message.thread in recorded)  # noqa: B023
            await clock.settle()
            store.heal()
        if not store.crashed:
            break
        asked, had_run = len(ship.faults.requests), thread in recorded
        ship.scries_to_fail = 1
        async with bot.sending() as host:
            await clock.run(host.result(queued.id, wait=HOUR))
        # With the receipt stored, the restart has nothing to ask of the ship.
        if not had_run and (len(ship.faults.requests), ship.scries_to_fail) == (asked, 1):
            cut_before_after_commit.append(thread)
        ship.scries_to_fail = 0

    assert cut_before_after_commit, "No kill fell between the receipt and `after_commit`."
    assert [m.thread for m in ship.chats.from_bot(nest) if m.thread] == tried
    async with bot.serving():
        for thread in tried:
            assert await is_heard_in(nest, thread)


async def test_an_answer_to_a_reply_that_has_no_receipt_yet_is_heard(
    ship, bot, clock, nest, thread
):
    ship.faults.inject(Fault.POST_THEN_STALL)
    async with bot.serving(timeout=60) as host:
        queued = await host.enqueue(f"bot:{nest}", Message("hello", thread=thread))
        await clock.until(lambda: ship.chats.texts(nest), within=0)
        ship.post(nest, "and then?", thread=thread)
        await clock.until(lambda: bot.turns or len(bot.dropped) > 1, within=0)
        assert [turn.text for turn in bot.turns] == ["and then?"]
        assert (await host.result(queued.id)).status is Status.QUEUED
        await crash(host)


def test_only_the_latest_threads_are_kept():
    state = {"heard_at": 0}
    for n in range(threads.MOST_THREADS):
        threads.record(state, "chat/~zod/a", str(n), at=n + 1)
    threads.record(state, "chat/~zod/a", "0", at=9998)
    threads.record(state, "chat/~zod/a", "new", at=9999)
    kept = [threads.has_joined(state, "chat/~zod/a", id) for id in ("0", "1", "2", "new")]
    assert (kept, len(state)) == ([True, False, True, True], threads.MOST_THREADS + 1)
