import logging
import math
import threading
from datetime import UTC, datetime

import pytest
from attrs import astuple, evolve

from msglife_core import (
    AddressError,
    Attachment,
    Host,
    InvalidMessage,
    Message,
    Outbox,
    Suppress,
    hookimpl,
)
from msglife_core._store import retention
from msglife_core.sdk import Capability, FailureKind, Operation, Rate, RichText, Sent, not_posted
from msglife_core.testing import FakeChannel, FakeChat, Fault, crash

DAY = 24 * 60 * 60


def rooms(count, start=0):
    return [f"r{number}" for number in range(start, count)]


def addresses(count, start=0):
    return [f"bot:{room}" for room in rooms(count, start)]


def reached(chat, count):
    return [room for room in rooms(count) if chat.texts(room)]


def counts(progress):
    """Total, queued, sent, failed, held, cancelled."""
    return astuple(progress)[-6:]


def size_of(table, column):
    return lambda tx: tx.execute(f"SELECT coalesce(sum(length({column})), 0) FROM {table}")[0][0]


class Blockable(FakeChannel):
    @hookimpl
    async def send(self, call, context):
        if call.conversation.startswith("blocked"):
            raise not_posted("blocked", FailureKind.PERMISSION, recipient_gone=True)
        return await super().send(call, context)


@pytest.fixture
def paced(clock):
    return FakeChat(clock, rates=[Rate("all", 10, 1)])


async def test_everybody_gets_it_once_from_any_iterable(start_host, chat):
    async def slowly():
        for address in [*addresses(300), "bot:r7", " bot: r8 "]:
            yield address

    async with start_host(chat) as host:
        sale = await host.broadcast(slowly(), "Sale")
        assert counts(await sale.wait()) == (300, 0, 300, 0, 0, 0)
        assert [each.key async for each in host.broadcasts()] == [sale.key]
    assert all(chat.texts(room) == ["Sale"] for room in rooms(300))


async def test_a_repeated_call_adds_only_the_missing(start_host, chat):
    async with start_host(chat) as host:
        await (await host.broadcast(addresses(5), "Sale", key="sale")).wait()
        await host.broadcast(iter(addresses(8)), "Sale", key="sale")
        assert counts(await host.broadcast_named("sale").wait()) == (8, 0, 8, 0, 0, 0)
    assert all(chat.texts(room) == ["Sale"] for room in rooms(8))


async def test_it_goes_in_the_order_of_the_list(start_host, clock):
    chat, order = FakeChat(clock, calls_in_flight=1), rooms(300)[::-1]
    async with start_host(chat) as host:
        await host.send("bot:first", "This opens the account")
        sale = await host.broadcast((f"bot:{room}" for room in order), "Sale")
        await sale.wait()
    assert [room for _, room in chat.faults.requests[1:]] == order


@pytest.mark.parametrize("bad", ["nobody:1", "bot:two words", "", 7])
async def test_a_bad_address_is_named_and_nothing_is_stored(start_host, chat, bad):
    async with start_host(chat) as host:
        with pytest.raises(AddressError, match="Recipient 3,001: "):
            await host.broadcast([*addresses(3000), bad], "Sale", key="sale")
        with pytest.raises(InvalidMessage, match="no broadcast with the key 'sale'"):
            await host.broadcast_named("sale")
        with pytest.raises(AddressError, match="takes a list"):
            await host.broadcast("bot:r1", "Sale")
        await chat.idle(host)
    assert chat.faults.requests == []


async def test_those_who_did_not_get_it_are_listed_and_logged_in_one_line(
    start_host, clock, witness, caplog
):
    chat = FakeChat(clock, channel=Blockable)
    chat.faults.inject(Fault.NOT_FOUND, conversation="r1")
    chat.faults.inject(Fault.HANG_UP, conversation="r2")
    chat.faults.inject(Fault.RATE_LIMIT, conversation="r3", seconds=20)
    blocked = [f"bot:blocked{number}" for number in range(30)]
    async with start_host(chat, [witness]) as host:
        sale = await host.broadcast([*blocked, *addresses(10)], "Sale", key="sale")
        assert counts(await clock.run(sale.wait(), within=50)) == (40, 0, 8, 31, 1, 0)
        gone = {each.to: each.failure.recipient_gone async for each in sale.undelivered()}
        await chat.idle(host)
        await host.operator.outbox.retry_all(to="bot:r1")
        assert counts(await sale.wait()) == (40, 0, 9, 30, 1, 0)
    assert gone == dict.fromkeys(blocked, True) | {"bot:r1": False, "bot:r2": False}
    assert [result.broadcast for result in witness.undelivered] == ["sale"] * 32
    [line] = [record.message for record in caplog.records if record.levelno >= logging.WARNING]
    assert "30 blocked or gone" in line


@pytest.mark.parametrize("stop", ["pause", "cancel"])
async def test_a_retry_sends_nothing_of_a_stopped_broadcast(start_host, chat, stop):
    chat.faults.inject(Fault.PERMISSION)
    async with start_host(chat) as host:
        sale = await host.broadcast(addresses(1), "Wrong price")
        await sale.wait()
        state = (await getattr(sale, stop)()).state
        [refusal] = (await host.operator.outbox.retry_all()).refusals.values()
        await chat.idle(host)
    assert refusal.endswith(f"is {state}.")
    assert not reached(chat, 1)


async def test_a_paused_broadcast_is_no_queue_that_wants_a_worker(tmp_path, caplog):
    async with Host(tmp_path / "bot.db", {"bot": {"plugin": "console"}}, worker=False) as host:
        await (await host.broadcast(addresses(3), "Sale")).pause()
        [status] = await host.operator.status()
    assert (status.queued, list(status.findings), caplog.messages) == (0, [], [])


async def test_a_reply_and_a_notice_go_among_the_next_five_calls(start_host, paced, clock):
    async def answer(turn):
        return "Hello"

    async with start_host(paced, pace=True, handler=answer) as host:
        await host.broadcast(addresses(5000), "Sale")
        await clock.advance(10)
        before = len(paced.faults.requests)
        await paced.say("customer", "help")
        await host.enqueue("bot:order", "Shipped")
        await clock.until(lambda: paced.texts("customer") and paced.texts("order"), within=2)
        await crash(host)
    assert {"customer", "order"} <= {room for _, room in paced.faults.requests[before:][:5]}


async def test_pausing_lasts_through_a_restart_and_loses_nobody(start_host, paced, clock):
    async with start_host(paced, pace=True) as host:
        sale = await host.broadcast(addresses(300), "Sale", key="sale")
        await clock.until(lambda: len(reached(paced, 300)) > 40)
        await sale.pause()
        await clock.settle()
        so_far = reached(paced, 300)
        await clock.advance(60)
    async with start_host(paced, pace=True) as host:
        await clock.advance(2 * DAY)
        sale = await host.broadcast_named("sale")
        progress = await sale.progress()
        assert (progress.state, progress.sent) == ("paused", len(so_far))
        assert 40 < len(so_far) == len(reached(paced, 300)) < 80
        await sale.resume()
        assert counts(await clock.run(sale.wait(), within=30)) == (300, 0, 300, 0, 0, 0)
    assert all(paced.texts(room) == ["Sale"] for room in rooms(300))


async def test_cancelling_touches_nothing_else(start_host, paced, clock):
    async with start_host(paced, pace=True) as host:
        sale = await host.broadcast(addresses(1200), "Sale")
        other = await host.broadcast(["bot:r1100"], "Other")
        await clock.advance(2)
        await host.enqueue("bot:r100", "Shipped")
        await sale.cancel()
        await clock.run(other.wait(), within=5)
        progress = await sale.wait()
        await clock.advance(300)
        missed = [result.to async for result in sale.undelivered()]
        with pytest.raises(InvalidMessage, match="cancelled"):
            await sale.resume()
    got = [room for room in rooms(1200) if "Sale" in paced.texts(room)]
    assert counts(progress) == (1200, 0, len(got), 0, 0, 1200 - len(got))
    assert len(got) < 40
    assert sorted(missed) == sorted(set(addresses(1200)) - {f"bot:{room}" for room in got})
    assert (paced.texts("r100"), paced.texts("r1100")) == (["Shipped"], ["Other"])


async def test_a_call_that_is_refused_as_it_is_cancelled_is_not_made_again(start_host, clock):
    class Slow(FakeChannel):
        @hookimpl
        async def send(self, call, context):
            await clock.sleep(5)
            return await super().send(call, context)

    chat = FakeChat(clock, channel=Slow)
    chat.faults.inject(Fault.RATE_LIMIT, conversation="r0")
    async with start_host(chat) as host:
        sale = await host.broadcast(addresses(2), "Sale")
        await clock.advance(1)
        assert (await sale.cancel()).queued == 2
        assert counts(await clock.run(sale.wait(), within=10)) == (2, 0, 1, 0, 0, 1)
        await clock.advance(60)
    assert reached(chat, 2) == ["r1"]


async def test_a_call_in_doubt_that_is_proved_absent_after_a_cancel_is_not_made_again(
    start_host, clock
):
    chat = FakeChat(clock, reconciles=True)
    chat.faults.inject(Fault.HANG_UP)
    async with start_host(chat) as host:
        sale = await host.broadcast(addresses(1), "Sale")
        await clock.settle()
        await sale.cancel()
        progress = await clock.run(sale.wait(), within=600)
    assert (progress.cancelled, len(chat.faults.requests)) == (1, 1)


async def test_ttl_counts_from_each_recipient_s_first_attempt(start_host, clock):
    chat = FakeChat(clock, rates=[Rate("all", 1, 3600)])
    chat.faults.inject(Fault.RATE_LIMIT, conversation="r0", times=math.inf)
    async with start_host(chat, pace=True) as host:
        sale = await host.broadcast(addresses(30), "Sale", ttl=60)
        assert counts(await clock.run(sale.wait(), within=2 * DAY)) == (30, 0, 29, 1, 0, 0)


async def test_one_for_later_waits_through_a_restart(start_host, chat, clock):
    async with start_host(chat) as host:
        later = datetime.fromtimestamp(clock.now() + 600, UTC)
        await host.broadcast(addresses(3), "Sale", send_at=later)
    async with start_host(chat) as host:
        await clock.advance(590)
        assert reached(chat, 3) == []
        [status] = await host.operator.status()
        assert status.queued == 3
        await clock.until(lambda: len(reached(chat, 3)) == 3, within=11)


async def test_crashes_lose_nobody_and_repeat_nothing(start_host, clock):
    chat = FakeChat(clock, rates=[Rate("all", 50, 1)], idempotent_for=math.inf)
    chat.faults.at_random({Fault.POST_THEN_STALL: 0.05, Fault.RATE_LIMIT: 0.05}, seed=3)
    for _ in range(5):
        async with start_host(chat, pace=True) as host:
            await host.broadcast(addresses(400), "Sale", key="sale")
            await clock.advance(1)
            await crash(host)
    chat.faults.clear()
    async with start_host(chat) as host:
        progress = await clock.run(host.broadcast_named("sale").wait(), within=120)
    assert counts(progress) == (400, 0, 400, 0, 0, 0)
    assert all(chat.texts(room) == ["Sale"] for room in rooms(400))


class Uploading(FakeChannel):
    @hookimpl
    async def send(self, call, context):
        [file], uploads = call.part.files, self.chat.uploads
        if (id := file.upload_id) is None:
            uploads[id := f"{call.conversation}'s"] = b"".join(
                [c async for c in context.read(file)]
            )
        elif id not in uploads:
            raise not_posted("no such upload", FailureKind.INVALID_PAYLOAD)
        sent = await super().send(call, context)
        return Sent(sent.ids, upload_ids=[id])


async def test_content_and_files_are_stored_once_and_uploaded_once(start_host, clock):
    chat, photo = FakeChat(clock, channel=Uploading), b"x" * 50_000
    chat.faults.inject(Fault.NOT_FOUND, conversation="r0")
    message = Message("w" * 1000, attachments=Attachment(photo, name="a.jpg"))
    async with start_host(chat, accounts={"other": chat.account()}) as host:
        for count in (100, 200):
            await (await host.broadcast(addresses(count), message, key="sale")).wait()
        assert list(chat.uploads) == ["r0's", "r1's"]
        await (await host.broadcast(["bot:a", "other:b"], message)).wait()
        read = host._runtime.store.read
        assert await read(size_of("msglife_chunks", "data")) == 2 * len(photo)
        assert await read(size_of("msglife_intents", "parts")) == 0

        chat.uploads.clear()
        await (await host.broadcast(addresses(201), message, key="sale")).wait()
        await (await host.broadcast(addresses(210), message, key="sale")).wait()
        assert list(chat.uploads) == ["r200's"]
    assert all(chat.messages(room)[0].files == [("a.jpg", photo)] for room in rooms(210, 1))


async def test_observers_and_channels_see_each_recipient(start_host, clock):
    class Personal:
        @hookimpl
        def message_sending(self, to, message):
            if to == "bot:r1":
                raise Suppress
            return evolve(message, text=f"{message.text}, {to}") if to < "bot:r3" else None

    class Varied(FakeChannel):
        @hookimpl
        def lacks(self, conversation):
            return [Capability.BUTTONS] if conversation == "r4" else []

        @hookimpl
        def decorate(self, text, conversation):
            return text + RichText("!") if conversation == "r5" else text

    chat = FakeChat(clock, channel=Varied, fallbacks={Capability.BUTTONS})
    async with start_host(chat, [Personal()]) as host:
        for start in (2, 0):
            sale = await host.broadcast(addresses(7, start), Message("Hi", buttons=["A"]), key="k")
            await sale.wait()
        assert (await sale.progress()).total == 6
    texts = [chat.texts(room) for room in rooms(7)]
    assert texts == [["Hi, bot:r0"], [], ["Hi, bot:r2"], ["Hi"], ["Hi\n\n1. A"], ["Hi!"], ["Hi"]]


async def test_it_is_counted_until_retention_forgets_it_whole(start_host, clock):
    chat, tables = FakeChat(clock, channel=Blockable), ("recipients", "broadcasts", "blobs")
    async with start_host(chat) as host:
        store = host._runtime.store
        sale = await host.broadcast(["bot:blocked", *addresses(1500)], Message(attachments=b"x"))
        await sale.pause()
        await retention.remove_old(store, clock.now() + 90 * DAY)
        await retention.remove_spent_blobs(store, clock.now() + 90 * DAY, ["bot"])
        await sale.resume()
        await clock.until(lambda: chat.messages("r3"))
        await sale.cancel()
        before = await sale.wait()
        await host.operator.outbox.purge(forget_keys=True)
        await retention.remove_old(store, clock.now() + 29 * DAY)
        assert (await sale.progress(), before.failed) == (before, 1)

        await retention.remove_old(store, clock.now() + 31 * DAY)
        await retention.remove_spent_blobs(store, clock.now() + 31 * DAY, ["bot"])
        for table in (*tables, "intents"):
            assert (
                await store.read(lambda tx, t=table: tx.execute(f"SELECT 1 FROM msglife_{t}")) == []
            )


async def test_another_bot_s_credentials_do_not_deliver_it(start_host, chat, clock, witness):
    async with start_host(chat) as host:
        await host.send("bot:room", "hello")
        await host.broadcast(
            addresses(3), "Sale", send_at=datetime.fromtimestamp(clock.now() + 9, UTC)
        )
    chat.bot_id = "another"
    async with start_host(chat, [witness], token="another-token"):
        await clock.advance(60)
    assert witness.was_told("unfinished work")
    assert reached(chat, 3) == []


async def test_a_restore_pauses_it_and_marks_what_may_have_gone(
    start_host, chat, clock, msglife_store
):
    accounts = {"bot": chat.account()}
    async with Host(msglife_store, accounts, worker=False) as host:
        await host.broadcast(addresses(2), "Sale", key="sale")
    await Host(msglife_store, accounts).operator.restore(None)
    async with start_host(chat) as host:
        await chat.idle(host)
        assert chat.faults.requests == []
        await host.broadcast_named("sale").resume()
        await host.broadcast_named("sale").wait()
    assert chat.texts("r1") == ["Sale\n(may be a duplicate)"]


def test_an_outbox_reads_addresses_in_its_caller_s_thread_and_delivers_while_it_waits(
    msglife_store,
):
    def from_a_cursor():
        for address in [*addresses(150), "bot:blocked"]:
            assert threading.current_thread() is threading.main_thread()
            yield address

    chat = FakeChat(channel=Blockable)
    with Outbox(msglife_store, {"bot": chat.account()}) as outbox:
        sale = outbox.broadcast(from_a_cursor(), "Sale", key="sale")
        assert sale.pause().queued == sale.resume().queued == 151
        assert counts(sale.wait(60)) == (151, 0, 150, 1, 0, 0)
        assert [result.to for result in outbox.broadcast_named("sale").undelivered()] == [
            "bot:blocked"
        ]
        assert list(outbox.broadcasts()) == [sale.progress()]
    assert chat.faults.requests.count((Operation.SEND, "r0")) == 1
