import asyncio
import logging
from datetime import UTC, datetime, timedelta

import anyio
import pytest

from msglife_core import (
    AddressError,
    Attachment,
    InvalidMessage,
    Message,
    Status,
    StoreError,
    Suppress,
    Undelivered,
    hookimpl,
)
from msglife_core.testing import FakeChat, Fault, crash


async def test_a_send_returns_the_platforms_id(start_host, chat, witness):
    async with start_host(chat, [witness]) as host:
        result = await host.send(chat.address, "Backup done")

    assert result.raise_for_status().status == "sent"
    assert result.receipt.platform_message_ids == (chat.messages()[0].id,)
    assert witness.sent == [result]


async def test_an_idle_conversation_costs_two_commits(start_host, chat):
    async with start_host(chat) as host:
        await host.send(chat.address, "opens the channel")
        await chat.idle(host)
        before = start_host.store.writes
        await host.send(chat.address, "hello")
        assert start_host.store.writes - before == 2


async def test_so_does_each_send_that_follows_a_queued_one_at_once(start_host, chat):
    async with start_host(chat) as host:
        await host.send(chat.address, "waits for the channel to open")
        before = start_host.store.writes
        for _ in range(10):
            await host.send(chat.address, "hello")
        assert start_host.store.writes - before == 20


async def test_concurrent_sends_keep_the_order_of_their_calls(start_host, chat):
    texts = [f"m{n}" for n in range(40)]
    async with start_host(chat) as host:
        await host.send("bot:elsewhere", "opens the channel")
        await asyncio.gather(*(host.send(chat.address, text) for text in texts))
    assert chat.texts() == texts


async def test_more_conversations_than_lanes_are_all_served(start_host, chat):
    async with start_host(chat) as host:
        sends = (host.send(f"bot:c{n % 700}", f"m{n}") for n in range(1400))
        assert {result.status for result in await asyncio.gather(*sends)} == {Status.SENT}
    assert all(chat.texts(f"c{n}") == [f"m{n}", f"m{n + 700}"] for n in range(700))


async def test_long_text_is_split_and_never_cut_off(start_host, chat):
    text = " ".join(f"word{n}" for n in range(1200))
    async with start_host(chat) as host:
        result = await host.send(chat.address, text)
    assert len(result.receipt.parts) == len(chat.texts()) == 3
    assert " ".join(chat.texts()) == text


async def test_a_lone_surrogate_raises_nothing(start_host, chat):
    async with start_host(chat) as host:
        await host.send(chat.address, "a\ud83d b\x00")
    assert chat.texts() == ["a\ufffd b\ufffd"]


async def test_a_repeated_key_returns_the_first_result_also_after_a_restart(
    start_host, chat, caplog
):
    async with start_host(chat) as host:
        first = await host.send(chat.address, "once", key="k")
    async with start_host(chat) as host:
        again = await host.send(chat.address, "once", key="k")
        assert not caplog.records
        await host.send(chat.address, "other words", key="k")
        with pytest.raises(InvalidMessage, match="already used for bot:room"):
            await host.send("bot:other", "once", key="k")

    assert (again.duplicate, again.id, again.receipt) == (True, first.id, first.receipt)
    assert "other content" in caplog.text
    assert chat.texts() == ["once"]


async def test_the_time_that_failing_reads_take_counts_against_a_wait(
    start_host, chat, clock, monkeypatch
):
    async def time_out(submitter, intent):
        await clock.sleep(5)
        raise StoreError("The store did not answer.")

    monkeypatch.setattr("msglife_core._outbound.submit.Submitter._read_again", time_out)
    chat.online = False
    async with start_host(chat) as host:
        queued, began = await host.enqueue(chat.address, "x"), clock.monotonic()
        result = await clock.run(host.result(queued.id, wait=30))
        assert result.status is Status.QUEUED
        assert 30 <= clock.monotonic() - began <= 41


async def test_concurrent_sends_with_one_key_all_wait_for_one_message(start_host, chat):
    async with start_host(chat) as host:
        results = await asyncio.gather(*(host.send(chat.address, "x", key="k") for _ in range(5)))
    assert [result.status for result in results] == [Status.SENT] * 5
    assert sum(not result.duplicate for result in results) == 1
    assert chat.texts() == ["x"]


async def test_a_send_that_runs_out_of_time_is_queued_and_arrives_later(start_host, chat, clock):
    chat.faults.inject(Fault.RATE_LIMIT, seconds=60)
    async with start_host(chat) as host:
        result = await clock.run(host.send(chat.address, "later", timeout=5))
        assert (result.status, result.failure.kind) == ("queued", "rate_limit")
        with pytest.raises(Undelivered, match="queued"):
            result.raise_for_status()
        assert (await clock.run(host.result(result.id, wait=100))).status == "sent"


async def test_cancelling_a_send_only_stops_the_waiting(start_host, chat, clock):
    async with start_host(chat) as host:
        with anyio.CancelScope() as scope:
            scope.cancel()
            await host.send(chat.address, "still goes")
        await clock.until(lambda: chat.texts() == ["still goes"])


async def test_a_scheduled_message_waits_without_holding_up_others(start_host, chat, clock):
    at = datetime.fromtimestamp(clock.now(), UTC) + timedelta(hours=1)
    async with start_host(chat) as host:
        assert (await host.send(chat.address, "later", send_at=at, ttl=600)).status == "queued"
        await host.send(chat.address, "now")
    async with start_host(chat):
        await clock.until(lambda: chat.texts() == ["now", "later"])
    assert chat.messages()[1].at >= at.timestamp()


async def test_a_dry_run_checks_everything_and_sends_nothing(start_host, chat, tmp_path):
    async with start_host(chat) as host:
        result = await host.send(chat.address, "hello", key="k", dry_run=True)
        with pytest.raises(InvalidMessage, match="cannot be read"):
            await host.send(chat.address, Message(attachments=tmp_path / "no.png"), dry_run=True)
        assert (result.status, chat.faults.requests) == ("suppressed", [])
        assert not (await host.send(chat.address, "hello", key="k")).duplicate


@pytest.mark.parametrize(
    ("to", "content", "options", "error", "cause"),
    [
        ("room", "x", {}, AddressError, "account:conversation"),
        ("bot:", "x", {}, AddressError, "account:conversation"),
        ("bott:room", "x", {}, AddressError, "did you mean 'bot'"),
        (
            "slack:C1",
            "x",
            {},
            AddressError,
            r"configure it under \[channels.slack",
        ),
        ("bot:room", " \n", {}, InvalidMessage, "empty"),
        ("bot:room", [], {}, InvalidMessage, "empty"),
        ("bot:room", 42, {}, InvalidMessage, "int cannot be sent"),
        pytest.param("bot:room", "x" * 2**21, {}, InvalidMessage, "longer than", id="too long"),
        ("bot:room", "x", {"ttl": 0}, InvalidMessage, "ttl"),
        ("bot:room", "x", {"key": ""}, InvalidMessage, "key"),
        (
            "bot:room",
            "x",
            {"send_at": datetime.fromisoformat("2030-01-01")},
            InvalidMessage,
            "zone",
        ),
        ("bot:room", "x", {"durability": "yes"}, InvalidMessage, "required, best_effort"),
        ("bot:room", "x", {"durability": "disabled", "key": "k"}, InvalidMessage, "need the store"),
        ("bot:room", "x", {"kye": "k"}, TypeError, "'kye'.* did you mean 'key'"),
        ("bot:room", "x", {"silent": True}, TypeError, "write Message"),
        ("bot:room", "x", {"ttl": "5m"}, InvalidMessage, "ttl"),
        ("bot:room", "x", {"timeout": None}, InvalidMessage, "math.inf"),
        ("bot:room", "x", {"timeout": "5"}, InvalidMessage, "number of seconds"),
    ],
)
async def test_bad_input_is_refused_with_its_cause(
    start_host, chat, to, content, options, error, cause
):
    async with start_host(chat) as host:
        with pytest.raises(error, match=cause):
            await host.send(to, content, **options)
    assert chat.faults.requests == []


class Censor:
    def __init__(self):
        self.calls = 0

    @hookimpl
    async def message_sending(self, message):
        self.calls += 1
        if message.text == "forbidden":
            raise Suppress
        if message.text == "boom":
            raise RuntimeError("the filter is down")
        return Message(message.text.replace("secret", "***"))


class Shouter:
    @hookimpl
    def message_sending(self, message):
        return Message(f"{message.text.upper()}!")


async def test_observers_rewrite_in_order_cancel_or_block_a_message(start_host, chat):
    async with start_host(chat, [Censor(), Shouter()]) as host:
        await host.send(chat.address, "the secret")
        assert (await host.send(chat.address, "forbidden")).status == "suppressed"
        with pytest.raises(RuntimeError, match="filter is down"):
            await host.send(chat.address, "boom")
    assert chat.texts() == ["THE ***!"]


async def test_message_sending_runs_once_however_often_the_send_is_tried(start_host, chat, clock):
    censor, chat.online = Censor(), False
    async with start_host(chat, [censor]) as host:
        await host.enqueue(chat.address, "hello", key="k")
        await crash(host)
    chat.online = True
    async with start_host(chat, [censor]) as host:
        await clock.run(host.send(chat.address, "hello", key="k"))
    assert (censor.calls, chat.texts()) == (1, ["hello"])


async def test_an_observer_can_send_to_the_conversation_that_it_was_told_of(start_host, chat):
    class Apologist:
        @hookimpl
        async def message_undelivered(self, result):
            await host.send(result.to, "sorry")

    chat.faults.inject(Fault.NOT_FOUND)
    async with start_host(chat, [Apologist()]) as host:
        await host.send(chat.address, "lost")
    assert chat.texts() == ["sorry"]


async def test_required_durability_makes_no_call_without_a_stored_intent(start_host, chat, clock):
    async with start_host(chat) as host:
        await host.send("bot:elsewhere", "opens the channel")
        start_host.store.fail_writes()
        with pytest.raises(StoreError, match="disk is full"):
            await host.send(chat.address, "must be stored")
        start_host.store.heal()
        await clock.advance(10)
    assert chat.texts() == []


@pytest.mark.parametrize("durability", ["best_effort", "disabled"])
async def test_lesser_durability_sends_without_the_store_and_says_so(
    start_host, chat, clock, durability
):
    async with start_host(chat) as host:
        await host.send(chat.address, "first")
        start_host.store.fail_writes()
        results = [
            await clock.run(host.send(chat.address, text, durability=durability)) for text in "ab"
        ]
        start_host.store.heal()
    assert [(result.status, result.durable) for result in results] == [("sent", False)] * 2
    assert chat.texts() == ["first", "a", "b"]


@pytest.mark.parametrize("durability", ["best_effort", "disabled"])
@pytest.mark.parametrize("fails", ["before_rendering", "after_rendering", "never"])
async def test_lesser_durability_sends_attachments_without_the_store(
    start_host, chat, clock, durability, fails
):
    files = [Attachment(data, name="a.txt") for data in (b"one", b"two")]
    async with start_host(chat) as host:
        await host.send(chat.address, "first")
        async with host.sending(chat.address, durability=durability) as sending:
            if fails == "before_rendering":
                start_host.store.fail_writes()
            rendered = await clock.run(sending.render(Message("see", attachments=files)))
            if fails == "after_rendering":
                start_host.store.fail_writes()
            result = await clock.run(sending.send(rendered))
        start_host.store.heal()
    is_stored = (durability, fails) == ("best_effort", "never")
    assert (result.status, result.durable) == ("sent", is_stored)
    assert [data for seen in chat.messages() for _, data in seen.files] == [b"one", b"two"]


async def test_a_best_effort_attachment_that_was_stored_outlives_the_host(start_host, chat, clock):
    message = Message("see", attachments=[Attachment(b"one", name="a.txt")])
    async with start_host(chat) as host:
        later = datetime.fromtimestamp(clock.now() + 60, UTC)
        await host.enqueue(chat.address, message, durability="best_effort", send_at=later)
        start_host.store.fail_writes()
        with pytest.raises(StoreError):
            await host.enqueue(chat.address, message, durability="best_effort", send_at=later)
        start_host.store.heal()
    async with start_host(chat):
        await clock.until(chat.messages, within=90)
    assert [list(seen.files) for seen in chat.messages()] == [[("a.txt", b"one")]]


async def test_an_unstored_message_keeps_its_place_among_stored_ones(start_host, chat, clock):
    chat.faults.inject(Fault.RATE_LIMIT, seconds=5)
    async with start_host(chat) as host:
        await host.enqueue(chat.address, "a")
        await host.enqueue(chat.address, "b", durability="disabled")
        await clock.run(host.send(chat.address, "c"))
    assert chat.texts() == ["a", "b", "c"]


async def test_an_unstored_message_that_is_left_behind_is_reported(start_host, chat, caplog):
    chat.online = False
    async with start_host(chat) as host:
        await host.enqueue(chat.address, "a", durability="disabled")
    assert "is lost unsent" in caplog.text


async def test_no_call_starts_while_a_receipt_cannot_be_stored(start_host, chat, clock):
    async with start_host(chat) as host:
        start_host.store.fail_writes(containing="platform_message_ids")
        first = await host.enqueue(chat.address, "a")
        await clock.until(lambda: start_host.store.failed_writes)
        # The store's thread counts the failure before the host hears of it.
        await clock.settle()
        await host.enqueue("bot:other", "b")
        await clock.advance(20)
        assert (chat.texts(), chat.texts("other")) == (["a"], [])

        start_host.store.heal()
        assert (await clock.run(host.result(first.id, wait=30))).status == "sent"
        await clock.until(lambda: chat.texts("other") == ["b"])
    assert chat.texts() == ["a"]


async def test_leaving_warns_of_what_remains_and_that_nobody_will_deliver_it(
    start_host, clock, caplog
):
    chat = FakeChat(clock)
    chat.online = False
    async with start_host(chat) as host:
        await host.enqueue(chat.address, "a")
        caplog.clear()
    warnings = [record.message for record in caplog.records if record.levelno == logging.WARNING]
    assert any("1 message is still queued" in w and "no process will" in w for w in warnings)


async def test_leaving_drains_what_is_due(start_host, chat):
    async with start_host(chat) as host:
        for text in "abc":
            await host.enqueue(chat.address, text)
    assert chat.texts() == ["a", "b", "c"]


@pytest.mark.parametrize("depth", [101, 400, 5000])
async def test_native_options_past_the_depth_limit_are_refused(start_host, chat, depth):
    native = {}
    for _ in range(depth):
        native = {"a": native}
    async with start_host(chat) as host:
        with pytest.raises(InvalidMessage, match="more than 100 deep"):
            await host.send(chat.address, Message("hi", native=native))
