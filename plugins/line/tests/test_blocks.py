"""Pushes to somebody who has blocked the bot, which LINE accepts and never shows."""

import anyio
import pytest
from aiohttp import web

from msglife_core.testing import Fault, crash
from msglife_line.simulator import LineSimulator

LOOKUP = "profile/{id}"


async def test_a_push_to_them_fails_until_they_unblock(line, chat, to, start_host, sends):
    line.blocked.add(chat)
    async with start_host(line, channel_secret="") as host:
        result = await host.send(to, "hello?")
        assert (result.status, result.failure.kind, sends()) == ("failed", "not_found", [])
        assert "blocked the bot" in result.failure.detail
        assert result.failure.recipient_gone

        line.blocked.clear()
        await host.send(to, "welcome back")

    assert line.chats.texts(chat) == ["welcome back"]


async def test_a_person_is_looked_up_once_a_minute_and_a_group_never(
    line, chat, to, start_host, clock
):
    async with start_host(line) as host:
        for address in (to, to, f"bot:{await line.new_group()}"):
            await host.send(address, "hi")
        assert line.calls[LOOKUP] == 1

        line.blocked.add(chat)
        await clock.advance(60)
        assert (await host.send(to, "hello?")).status == "failed"


async def test_an_answer_costs_no_lookup_and_a_block_that_line_reports_counts_at_once(
    line, chat, to, host, tell, deliver, heard
):
    await tell(host, chat, "hi")
    await heard(1)
    assert (line.chats.texts(chat), line.calls[LOOKUP]) == (["re: hi"], 0)

    await deliver(host, await line.block(chat))
    assert (await host.send(to, "wait")).status == "failed"


async def test_a_push_that_arrived_before_the_block_and_a_crash_is_sent(
    line, chat, to, start_host, clock
):
    line.faults.inject(Fault.POST_THEN_STALL)
    async with start_host(line) as host:
        queued = await host.enqueue(to, "booked")
        await clock.until(lambda: line.chats.texts(chat), within=0)
        await crash(host)
    line.blocked.add(chat)
    async with start_host(line) as host:
        result = await clock.run(host.result(queued.id, wait=600), within=600)

    assert result.status == "sent"


async def test_an_unknown_id_is_gone_without_a_lookup(line, start_host):
    async with start_host(line, check_recipients=False) as host:
        result = await host.send(f"bot:U{'f' * 32}", "hello?")
    assert "Failed to send messages" in result.failure.detail
    assert result.failure.recipient_gone


async def test_the_lookup_can_be_turned_off(line, chat, to, start_host):
    line.blocked.add(chat)
    async with start_host(line, check_recipients=False) as host:
        result = await host.send(to, "hello?")

    assert (result.status, line.calls[LOOKUP]) == ("sent", 0)


@pytest.mark.parametrize("status", [404, 429, 500, None])
async def test_a_lookup_that_fails_holds_nothing_up(start_host, clock, status):
    class BehindGateway(LineSimulator):
        def add_routes(self, router):
            router.add_get("/v2/bot/profile/{user}", self.fail)
            super().add_routes(router)

        async def fail(self, request):
            if status is None:
                request.transport.abort()
                await anyio.sleep_forever()
            return web.Response(status=status, text="A gateway's page")

    async with BehindGateway(clock).running() as line, start_host(line) as host:
        chat = await line.new_conversation()
        await host.send(f"bot:{chat}", "hi")

    assert (line.chats.texts(chat), line.calls[LOOKUP]) == (["hi"], 0)
