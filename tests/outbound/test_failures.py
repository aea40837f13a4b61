import itertools
import logging
import math

import pytest

from msglife_core import Markdown, Message, hookimpl
from msglife_core.sdk import FailureKind, PlatformError, Posted, Rate, Sent
from msglife_core.testing import FakeChannel, FakeChat, Fault, crash


async def test_an_outage_with_a_kill_in_it_ends_in_one_copy(start_host, chat, clock):
    async with start_host(chat) as host:
        await host.send("bot:elsewhere", "opens the channel")
        chat.online = False
        await host.enqueue(chat.address, "answer")
        await clock.advance(4 * 60)
        await crash(host)
    async with start_host(chat):
        await clock.advance(6 * 60)
        chat.online = True
        await clock.until(lambda: chat.texts())
    assert chat.texts() == ["answer"]


async def test_starts_while_offline_use_up_nothing(start_host, chat, clock):
    chat.online = False
    for _ in range(5):
        async with start_host(chat) as host:
            await host.enqueue(chat.address, "answer", key="k")
            await clock.advance(5)
    chat.online = True
    async with start_host(chat) as host:
        await chat.idle(host)
    assert chat.texts() == ["answer"]


@pytest.mark.parametrize("fault", [Fault.PERMISSION, Fault.NOT_FOUND, Fault.INVALID_PAYLOAD])
async def test_a_permanent_refusal_gets_one_attempt_and_is_reported(
    start_host, chat, witness, caplog, fault
):
    chat.faults.inject(fault)
    async with start_host(chat, [witness]) as host:
        result = await host.send(chat.address, "refused")
        await host.send(chat.address, "next")

    assert (result.status, result.failure.kind, result.failure.posted) == ("failed", fault, "no")
    assert witness.undelivered == [result]
    assert [r.levelno for r in caplog.records if "is failed" in r.message] == [logging.WARNING]
    assert (chat.texts(), len(chat.faults.requests)) == (["next"], 2)


async def test_a_later_part_that_fails_gives_a_partial_result(start_host, chat):
    chat.faults.inject(Fault.PERMISSION, skip=1)
    async with start_host(chat) as host:
        result = await host.send(chat.address, ["a", "b", "c"])
    assert (result.status, len(result.receipt.parts), chat.texts()) == ("partial_failed", 1, ["a"])


async def test_a_forbidden_send_is_tried_again_only_after_the_settings_change(start_host, chat):
    chat.faults.inject(Fault.PERMISSION)
    async with start_host(chat) as host:
        await host.send(chat.address, "a")
    async with start_host(chat):
        pass
    assert chat.texts() == []
    async with start_host(chat, token="another-token"):
        pass
    assert chat.texts() == ["a"]


async def test_refused_credentials_pause_the_account_until_they_change(
    start_host, chat, clock, witness
):
    chat.faults.inject(Fault.AUTH)
    async with start_host(chat, [witness]) as host:
        await host.enqueue(chat.address, "a")
        await clock.advance(5)
        await host.enqueue("bot:other", "b")
        await clock.advance(600)
        assert witness.states[-1][0] == "paused"
    async with start_host(chat):
        await clock.advance(60)
    assert len(chat.faults.requests) == 1

    async with start_host(chat, token="a-new-token") as host:
        await chat.idle(host)
    assert (chat.texts(), chat.texts("other")) == (["a"], ["b"])


async def test_a_rate_limit_outlasts_a_restart_and_repeats_no_part(start_host, chat, clock):
    chat.faults.inject(Fault.RATE_LIMIT, skip=1, seconds=30)
    async with start_host(chat) as host:
        await host.enqueue(chat.address, ["A", "B", "C"])
        await clock.advance(5)
        await crash(host)
    async with start_host(chat) as host:
        assert (await host.send("bot:other", "not held")).status == "sent"
        await clock.until(lambda: len(chat.texts()) == 3)
    a, b, _ = chat.messages()
    assert chat.texts() == ["A", "B", "C"]
    assert b.at - a.at >= 30


async def test_what_outlives_its_ttl_is_reported_and_not_sent(start_host, chat, clock, witness):
    chat.online = False
    async with start_host(chat) as host:
        taxi = await host.enqueue(chat.address, "taxi is here", ttl=300)
        await host.enqueue(chat.address, "invoice")
    clock.jump(15 * 3600)
    chat.online = True
    async with start_host(chat, [witness]) as host:
        await chat.idle(host)
    assert chat.texts() == ["invoice"]
    [told] = witness.undelivered
    assert (told.id, told.status) == (taxi.id, "failed")
    assert "expired" in told.failure.detail


async def test_expiry_is_reported_while_waiting_behind_another(start_host, chat, clock, witness):
    chat.online = False
    async with start_host(chat, [witness]) as host:
        await host.enqueue(chat.address, "invoice")
        taxi = await host.enqueue(chat.address, "taxi is here", ttl=30)
        await clock.until(lambda: witness.undelivered, within=200)
    assert [result.id for result in witness.undelivered] == [taxi.id]


async def test_the_fallback_delivers_every_part_with_its_options(start_host, clock):
    chat = FakeChat(clock, text_limit=40)
    chat.faults.inject(Fault.INVALID_PAYLOAD)
    text = Markdown("See **this** [page](https://example.org/a/rather/long/path) now")
    async with start_host(chat) as host:
        result = await host.send(chat.address, Message(text, silent=True, thread="t", reply_to="7"))

    assert result.status == "sent"
    assert " ".join(chat.texts()) == "See this page (https://example.org/a/rather/long/path) now"
    assert len(chat.messages()) > 1
    assert {(m.silent, m.thread, m.reply_to, m.wire["spans"]) for m in chat.messages()} == {
        (True, "t", "7", ())
    }


async def test_a_rate_limit_does_not_downgrade_formatting(start_host, chat, clock):
    chat.faults.inject(Fault.RATE_LIMIT)
    async with start_host(chat) as host:
        await clock.run(host.send(chat.address, Markdown("**bold**")))
    assert [span.style for span in chat.messages()[0].wire["spans"]] == ["bold"]


async def test_an_outage_makes_few_of_a_long_queue_unknown(start_host, chat, clock, witness):
    chat.faults.inject(Fault.ERROR, times=math.inf)
    async with start_host(chat, [witness]) as host:
        for n in range(200):
            await host.enqueue(f"bot:c{n % 4}", f"m{n}")
        await clock.advance(600)
        assert witness.states[-1][0] == "unreachable"
        chat.faults.clear()
        await clock.until(lambda: len(witness.sent) + len(witness.undelivered) == 200)
        assert witness.states[-1][0] == "ready"
    assert len(witness.undelivered) < 25


async def test_one_conversations_outage_delays_no_other(start_host, chat, clock):
    chat.faults.inject(Fault.ERROR, conversation="broken", times=math.inf)
    async with start_host(chat) as host:
        for n in range(30):
            await host.enqueue("bot:broken", f"m{n}")
        await clock.advance(120)
        assert (await clock.run(host.send(chat.address, "fine"), within=0)).status == "sent"


async def test_pacing_keeps_within_each_limit(start_host, clock):
    chat = FakeChat(clock, rates=[Rate("chat:{conversation}", 1, 10), Rate("all", 3, 10)])
    async with start_host(chat, pace=True) as host:
        for n in range(12):
            await host.enqueue(f"bot:c{n % 4}", f"m{n}")
        await clock.until(lambda: len(chat.faults.requests) == 12)
        await chat.idle(host)
    times = {n: [message.at for message in chat.messages(f"c{n}")] for n in range(4)}
    overall = sorted(itertools.chain(*times.values()))
    assert all(b - a > 9 for own in times.values() for a, b in itertools.pairwise(own))
    assert all(later - at > 9 for at, later in zip(overall, overall[3:], strict=False))


@pytest.mark.parametrize("answer", [None, Sent(None), Sent(""), "17"])
async def test_success_without_an_id_never_counts_as_sent(start_host, clock, answer):
    class Vague(FakeChannel):
        @hookimpl
        async def send(self):
            return answer

    chat = FakeChat(clock, channel=Vague)
    async with start_host(chat) as host:
        assert (await host.send(chat.address, "x")).status == "unknown_after_send"


async def test_an_unclassified_exception_is_maybe_and_shows_no_token(
    start_host, clock, caplog, msglife_store
):
    class Careless(FakeChannel):
        @hookimpl
        async def send(self):
            raise OSError(f"cannot reach /bot{token}/send")

    caplog.set_level(logging.DEBUG)
    chat = FakeChat(clock, channel=Careless)
    token = chat.account()["token"]
    async with start_host(chat) as host:
        result = await host.send(chat.address, "x")

    assert (result.status, result.failure.posted) == ("unknown_after_send", "maybe")
    assert "/bot***/send" in result.failure.detail
    assert token not in caplog.text
    assert token.encode() not in msglife_store.read_bytes()


async def test_a_failed_prepare_is_retried_without_a_call(start_host, clock):
    class Slow(FakeChannel):
        failures = 2

        @hookimpl
        async def prepare(self):
            if self.failures:
                self.failures -= 1
                raise PlatformError(FailureKind.TRANSIENT, "no relay list", posted=Posted.MAYBE)

    chat = FakeChat(clock, channel=Slow)
    async with start_host(chat) as host:
        assert (await clock.run(host.send(chat.address, "x"))).status == "sent"
    assert len(chat.faults.requests) == 1
