import math
from datetime import UTC, datetime, timedelta

import pytest

from msglife_core import AddressError, Attachment, Host, Message, hookimpl
from msglife_core.operations import Refused
from msglife_core.sdk import DUPLICATE_MARK
from msglife_core.testing import FakeChannel, FakeChat, Fault

DAY = 24 * 60 * 60


async def test_a_held_send_that_is_retried_goes_out_marked(start_host, beside, chat, send_held):
    async with start_host(chat) as bot, beside() as other:
        id = await send_held(bot, fault=Fault.POST_THEN_HANG_UP)
        await other.operator.outbox.retry(id)
        await chat.idle(bot)
        story = [line.text for line in (await other.operator.outbox.show(id)).story]

    assert chat.texts() == ["Booked.", f"Booked.\n{DUPLICATE_MARK}"]
    assert story[0] == "accepted"
    assert story[1].startswith("maybe posted")
    assert story[2:] == [
        "held for an operator",
        "retried by an operator",
        f"sent as {chat.messages()[1].id}, marked as a possible duplicate",
    ]


async def test_a_part_with_no_room_for_the_mark_is_split_and_each_piece_marked(
    start_host, clock, send_held
):
    chat = FakeChat(clock, text_limit=60)
    words = [f"w{n:02}" for n in range(15)]
    async with start_host(chat) as bot:
        await bot.operator.outbox.retry(await send_held(bot, " ".join(words), on=chat))
        await chat.idle(bot)

    assert len(chat.texts()) > 1
    assert all(text.endswith(DUPLICATE_MARK) for text in chat.texts())
    assert " ".join(chat.texts()).replace(DUPLICATE_MARK, "").split() == words


async def test_a_file_that_cannot_carry_the_mark_is_not_retried(start_host, clock, send_held):
    chat = FakeChat(clock, captions=False)
    async with start_host(chat) as bot:
        id = await send_held(bot, Message(attachments=[Attachment(b"x", name="a.txt")]), on=chat)
        with pytest.raises(Refused, match=f"resolve {id} --not-sent"):
            await bot.operator.outbox.retry(id)
        await bot.operator.outbox.resolve(id, sent=False)
        await chat.idle(bot)

    assert [message.files for message in chat.messages()] == [[("a.txt", b"x")]]


async def test_a_refused_copy_does_not_clear_the_doubt(start_host, chat, send_held):
    async with start_host(chat) as bot:
        id = await send_held(bot, fault=Fault.POST_THEN_HANG_UP)
        chat.faults.inject(Fault.PERMISSION)
        await bot.operator.outbox.retry(id)
        await chat.idle(bot)
        assert (await bot.operator.outbox.show(id)).state == "held"


async def test_one_found_not_sent_goes_out_unmarked_even_after_marked_tries(start_host, clock):
    chat = FakeChat(clock, on_unknown="resend")
    chat.faults.inject(Fault.HANG_UP, times=4)
    async with start_host(chat) as bot:
        held = await clock.run(bot.send(chat.address, "Booked.", timeout=3600))
        await bot.operator.outbox.resolve(held.id, sent=False)
        await clock.until(chat.texts)

    assert chat.texts() == ["Booked."]


async def test_one_found_sent_gets_its_receipt_its_hook_and_its_other_parts(
    start_host, beside, clock, send_held
):
    committed = []

    class Committing(FakeChannel):
        @hookimpl
        def after_commit(self, receipt):
            committed.append(receipt.platform_message_ids)

    chat = FakeChat(clock, channel=Committing)
    async with start_host(chat) as bot, beside(chat) as other:
        whole = await send_held(bot, "alone", Fault.POST_THEN_HANG_UP, on=chat)
        partway = await send_held(bot, ["one", "two"], Fault.POST_THEN_HANG_UP, on=chat)
        await other.operator.outbox.resolve(whole, sent=True, message_ids=["41"])
        await other.operator.outbox.resolve(partway, sent=True, message_ids=["42"])
        await chat.idle(bot)
        result = await bot.result(whole)

    assert (result.status, result.receipt.primary_id) == ("sent", "41")
    assert chat.texts() == ["alone", "one", "two"]
    assert sorted(committed) == [("41",), ("42", chat.messages()[2].id)]


async def test_a_retry_outlives_the_ttl_and_resumes_at_the_failed_part(start_host, chat, clock):
    chat.faults.inject(Fault.PERMISSION, skip=1)
    async with start_host(chat) as bot:
        result = await bot.send(chat.address, ["one", "two"], ttl=60)
        assert result.status == "partial_failed"
        await clock.advance(120)
        tally = await bot.operator.outbox.retry_all()
        await chat.idle(bot)

    assert tally.changed == 1
    assert chat.texts() == ["one", "two"]


async def test_an_observer_is_not_told_of_trouble_that_is_mended(
    start_host, chat, send_held, witness
):
    async with start_host(chat) as bot:
        await bot.operator.outbox.resolve(await send_held(bot), sent=True)
    async with start_host(chat, [witness]) as bot:
        await chat.idle(bot)

    assert witness.undelivered == []


async def test_a_call_in_flight_is_never_touched(start_host, beside, chat, clock):
    chat.faults.inject(Fault.POST_THEN_STALL)
    async with start_host(chat) as bot, beside() as other:
        queued = await bot.enqueue(chat.address, "on its way")
        await clock.until(chat.texts, within=0)
        for action in (other.operator.outbox.cancel, other.operator.outbox.retry):
            with pytest.raises(Refused, match="is sending"):
                await action(queued.id)
        tally = await other.operator.outbox.cancel_all()
        await clock.run(bot.result(queued.id, wait=3600))

    assert (tally.changed, list(tally.refusals)) == (0, [queued.id])


async def test_a_cancelled_message_never_goes_and_frees_those_behind_it(start_host, beside, chat):
    async with start_host(chat) as bot, beside() as other:
        await other.operator.pause("bot")
        first = await bot.enqueue(chat.address, "oops")
        second = await bot.enqueue(chat.address, "fine")
        await chat.idle(bot)
        await other.operator.outbox.cancel(first.id)
        await other.operator.resume("bot")
        await bot.result(second.id, wait=10)
        assert (await bot.result(first.id)).status == "suppressed"

    assert chat.texts() == ["fine"]


async def test_a_cancelled_held_send_stays_unknown(start_host, chat, send_held):
    async with start_host(chat) as bot:
        message = await bot.operator.outbox.cancel(await send_held(bot))

    assert (message.status, message.state) == ("unknown_after_send", "abandoned")


async def test_the_queue_of_an_account_that_was_removed_can_be_cancelled(
    beside, msglife_store, chat
):
    async with beside() as host:
        await host.enqueue(chat.address, "orphan")
    async with Host(msglife_store, worker=False) as host:
        [status] = await host.operator.status()
        tally = await host.operator.outbox.cancel_all(to="bot")
        assert await host.operator.status() == []

    assert "outbox cancel --to bot" in status.findings[0].remedy
    assert tally.changed == 1


async def test_filters(start_host, chat, clock, send_held, listed):
    async with start_host(chat) as bot:
        await bot.send("bot:other", "old", key="k")
        await clock.advance(3600)
        await send_held(bot, "held")
        chat.faults.inject(Fault.NOT_FOUND)
        await bot.send(chat.address, "failed")
        later = datetime.now(UTC) + timedelta(days=9)
        await bot.enqueue(chat.address, "later", send_at=later, ttl=math.inf)

        async def texts(**where):
            return [message.text for message in await listed(bot.operator.outbox, **where)]

        assert await texts() == ["old", "held", "failed", "later"]
        assert await texts(last=2) == ["failed", "later"]
        assert await texts(status="held") == await texts(status="unknown_after_send") == ["held"]
        assert await texts(status="queued") == await texts(status="scheduled") == ["later"]
        assert await texts(status="failed", to="bot") == ["failed"]
        assert await texts(status="failed", to="bot:other") == []
        assert await texts(key="k") == await texts(older_than=timedelta(minutes=59)) == ["old"]
        assert await texts(newer_than=3000, status="sent") == []
        with pytest.raises(ValueError, match="did you mean 'held'"):
            await texts(status="hold")
        with pytest.raises(AddressError, match="did you mean 'bot'"):
            await texts(to="bto")
        with pytest.raises(Refused, match="no message"):
            await bot.operator.outbox.show(2**70)


async def test_long_work_is_paged_and_reports_its_progress(beside, chat, listed, monkeypatch):
    monkeypatch.setattr("msglife_core._operations.paging._PAGE", 4)
    monkeypatch.setattr("msglife_core._store.search.ROWS_PER_STEP", 8)
    progress = []
    async with beside() as host:
        for n in range(18):
            await host.enqueue(f"bot:room{n % 3}", str(n))
        texts = [m.text for m in await listed(host.operator.outbox, status="queued")]
        await host.operator.outbox.cancel_all(on_progress=lambda *told: progress.append(told))
        assert await host.operator.outbox.count(status="suppressed") == 18

    assert texts == [str(n) for n in range(18)]
    assert progress == [(4, 18), (8, 18), (12, 18), (16, 18), (18, 18)]


async def test_flush_ends_a_backoff(start_host, beside, chat, monkeypatch):
    monkeypatch.setattr("msglife_core._rules.outcomes.backoff", lambda *_: 3600)
    async with start_host(chat) as bot, beside() as other:
        await bot.send(chat.address, "first")
        chat.online = False
        await bot.enqueue(chat.address, "second")
        await chat.idle(bot)
        chat.online = True
        flushed = await other.operator.outbox.flush(wait=10)

    assert (flushed.remaining, flushed.undelivered) == (0, 0)
    assert chat.texts() == ["first", "second"]


async def test_flush_counts_failures_and_does_not_wait_for_a_paused_account(beside, chat):
    async with beside() as host:
        chat.faults.inject(Fault.NOT_FOUND)
        chat.faults.inject(Fault.AUTH, skip=1)
        for text in ("fails", "goes", "stays"):
            await host.enqueue(chat.address, text)
        flushed = await host.operator.outbox.flush(wait=3600)

    assert (flushed.settled, flushed.undelivered, flushed.remaining) == (2, 1, 1)


async def test_purge_spares_unfinished_work_and_keys(start_host, chat, send_held, listed):
    async with start_host(chat) as bot:
        outbox = bot.operator.outbox
        await bot.send(chat.address, Message("plain", attachments=[Attachment(b"x", name="a")]))
        await bot.send(chat.address, "keyed", key="k")
        chat.faults.inject(Fault.PERMISSION)
        failed = await bot.send(chat.address, "failed", key="f")
        await send_held(bot, "held")
        await bot.operator.pause("bot")
        await bot.enqueue(chat.address, "queued")

        assert await outbox.purge(older_than=DAY) == 0
        assert await outbox.purge() == 3
        assert await outbox.purge() == 0
        assert [m.text for m in await listed(outbox)] == ["", "", "held", "queued"]
        assert (await bot.enqueue(chat.address, "keyed", key="k")).duplicate
        with pytest.raises(Refused, match="no longer holds"):
            await outbox.retry(failed.id)
        await outbox.cancel(failed.id)

        assert await outbox.purge(forget_keys=True) == 2
        assert not (await bot.enqueue(chat.address, "keyed", key="k")).duplicate


async def test_purge_cannot_make_a_lost_send_pass_for_its_earlier_twin(start_host, clock):
    chat = FakeChat(clock, reconciles=True)
    async with start_host(chat) as bot:
        await bot.send(chat.address, "ok")
        chat.history_readable = False
        chat.faults.inject(Fault.HANG_UP)
        twin = await bot.enqueue(chat.address, "ok")
        await chat.idle(bot)
        await bot.operator.outbox.purge()
        chat.history_readable = True
        await clock.run(bot.result(twin.id, wait=3600))

    assert chat.texts() == ["ok", "ok"]


async def test_an_address_whose_conversation_is_missing_does_not_mean_the_whole_account(
    beside, chat
):
    async with beside() as host:
        await host.enqueue(chat.address, "kept")
        with pytest.raises(AddressError, match="names no conversation"):
            await host.operator.outbox.cancel_all(to="bot:")
        assert await host.operator.outbox.count(status="queued") == 1


async def test_filters_that_no_database_could_take(beside, chat, listed):
    async with beside() as host:
        await host.enqueue(chat.address, "x", key="k")
        outbox = host.operator.outbox
        assert await listed(outbox, key="\udcff") == await listed(outbox, to="bot:\udcff") == []
        assert len(await listed(outbox, last=10**20)) == 1
