import pytest

from msglife_core import hookimpl
from msglife_core.sdk import EchoKey, Prepared, Sent
from msglife_core.testing import FakeChannel, FakeChat, Fault, crash


async def test_a_failing_after_commit_is_partial_until_it_succeeds(start_host, clock):
    class Flaky(FakeChannel):
        @hookimpl
        def after_commit(self, receipt):
            runs.append(receipt.primary_id)
            if len(runs) < 3:
                raise OSError("not now")

    runs = []
    chat = FakeChat(clock, channel=Flaky)
    async with start_host(chat) as host:
        result = await host.send(chat.address, "x")
        assert (result.status, result.failure.detail) == ("partial_failed", "OSError: not now")
    async with start_host(chat) as host:
        await clock.advance(60)
        assert (await host.result(result.id)).status == "sent"
    assert runs == [chat.messages()[0].id] * 3


async def test_a_failing_after_send_success_keeps_the_receipt(start_host, clock):
    class Broken(FakeChannel):
        @hookimpl
        def after_send_success(self):
            raise OSError("no")

    chat = FakeChat(clock, channel=Broken)
    async with start_host(chat) as host:
        result = await host.send(chat.address, "x")
    assert (result.status, result.receipt.primary_id) == ("partial_failed", chat.messages()[0].id)


async def test_an_observer_that_starts_later_is_still_told_of_a_failure(start_host, chat, witness):
    chat.faults.inject(Fault.NOT_FOUND)
    async with start_host(chat) as host:
        failed = await host.send(chat.address, "x")
    for _ in range(2):
        async with start_host(chat, [witness]) as host:
            await chat.idle(host)
    assert witness.undelivered == [failed]


async def test_the_counter_increases_across_a_crash(start_host, clock):
    class Counting(FakeChannel):
        @hookimpl
        def prepare(self, context):
            return Prepared(context.next_counter(100))

        @hookimpl
        async def send(self, call, context):
            numbers.append(call.prepared.data)
            return await super().send(call, context)

    numbers = []
    chat = FakeChat(clock, channel=Counting)
    chat.faults.inject(Fault.STALL, skip=1)
    async with start_host(chat) as host:
        await host.enqueue(chat.address, ["a", "b"])
        await clock.until(lambda: len(numbers) == 2, within=0)
        await crash(host)
    async with start_host(chat) as host:
        await host.send(chat.address, "c")
    assert numbers == [100, 101, 102]


class Echoing(FakeChannel):
    @hookimpl
    def echo_keys(self, call):
        return [EchoKey(call.body, 30)]

    @hookimpl
    def is_echo(self, event, echoes):
        return bool(echoes.find(event.text))


@pytest.mark.parametrize("durability", ["required", "disabled"])
async def test_an_echo_is_known_after_a_restart_and_then_forgotten(
    start_host, clock, echo, witness, durability
):
    chat = FakeChat(clock, channel=Echoing)
    async with start_host(chat) as host:
        await host.send(chat.address, "ok", durability=durability)
        await crash(host)
    async with start_host(chat, [witness], handler=echo) as host:
        await chat.say("room", "ok")
        await chat.idle(host)
        assert (witness.dropped, echo.turns) == ([("ok", "echo")], [])
        await clock.advance(60)
        await chat.say("room", "ok")
        await chat.idle(host)
    assert chat.texts() == ["ok", "re: ok"]


@pytest.mark.parametrize(
    ("fault", "is_echo"), [(Fault.POST_THEN_HANG_UP, True), (Fault.NOT_FOUND, False)]
)
async def test_an_echo_is_expected_unless_the_send_was_refused(
    start_host, clock, echo, fault, is_echo
):
    chat = FakeChat(clock, channel=Echoing)
    chat.faults.inject(fault)
    async with start_host(chat, handler=echo) as host:
        await host.send(chat.address, "ok")
        await chat.say("room", "ok")
        await chat.idle(host)
    assert bool(echo.turns) != is_echo


async def test_after_commit_hears_of_a_part_that_is_confirmed_while_it_runs(
    start_host, clock, witness
):
    class ConfirmedLate(FakeChannel):
        @hookimpl
        async def send(self, call, context):
            nonces.append(call.prepared.nonce)
            return await super().send(call, context)

        @hookimpl
        async def after_commit(self, receipt, context):
            heard.append(receipt.platform_message_ids)
            if len(heard) == 1:
                await context.confirm("room", nonces[1], Sent(chat.messages()[1].id))

    nonces, heard = [], []
    chat = FakeChat(clock, channel=ConfirmedLate)
    chat.faults.inject(Fault.POST_THEN_HANG_UP, skip=1)
    async with start_host(chat, [witness]) as host:
        await host.enqueue(chat.address, ["one", "two"])
        await clock.advance(60)
    assert heard[-1] == tuple(message.id for message in chat.messages())
    assert "sent" not in [result.status for result in witness.undelivered]
