import os
import socket
from datetime import UTC, datetime, timedelta

import pytest

from msglife_core import AddressError, ConfigError, hookimpl
from msglife_core.operations import Operator
from msglife_core.sdk import FailureKind, PlatformError, Posted
from msglife_core.testing import FakeChannel, FakeChat, Fault


async def test_status_of_a_bot_at_work(start_host, beside, chat, echo, send_held, witness):
    async with start_host(chat, [witness], handler=echo) as bot, beside() as other:
        await chat.say("room", "hi")
        await chat.idle(bot)
        [healthy] = await other.operator.status()
        await send_held(bot)
        [holding] = await other.operator.status()
        await other.operator.doctor()
        assert "standby" not in [state for state, _ in witness.states]

    assert (healthy.state, healthy.detail, healthy.serves) == ("ready", "Fake bot", True)
    assert (healthy.owner_pid, healthy.needs_operator) == (os.getpid(), False)
    assert healthy.last_poll is not None
    assert (holding.held, holding.needs_operator, holding.is_down) == (1, True, False)


async def test_no_owner_is_a_fault_only_if_something_waits_for_one(beside, chat, clock):
    async with beside() as host:
        [unused] = await host.operator.status()
        await host.enqueue(chat.address, "waiting")
        await host.enqueue(chat.address, "later", send_at=datetime.now(UTC) + timedelta(days=9))
        await clock.advance(90)
        [waiting] = await host.operator.status()

    assert (unused.state, unused.is_down) == ("stopped", False)
    assert (waiting.queued, waiting.scheduled, waiting.is_down) == (1, 1, True)
    assert waiting.oldest_wait >= 90
    assert chat.texts() == []


async def test_a_bot_that_has_served_is_down_when_it_does_not_run(start_host, beside, chat, echo):
    async with start_host(chat, handler=echo) as bot:
        await chat.idle(bot)
    async with beside() as host:
        [status] = await host.operator.status()

    assert (status.state, status.owner_pid, status.is_down) == ("stopped", None, True)


async def test_a_pause_stops_both_ways_and_outlasts_a_restart(
    start_host, beside, chat, clock, echo
):
    async with beside() as other:
        async with start_host(chat, handler=echo) as bot:
            await chat.idle(bot)
            assert (await other.operator.pause("bot")).state == "paused"
            await bot.enqueue("bot:news", "kept")
            await chat.say("room", "hi")
        async with start_host(chat, handler=echo, token="a new one") as bot:
            await clock.advance(60)
            assert (chat.texts("news"), echo.turns) == ([], [])
            assert (await other.operator.resume("bot")).state == "ready"
            await clock.until(lambda: chat.texts() and chat.texts("news"))
        with pytest.raises(AddressError, match="did you mean 'bot'"):
            await other.operator.pause("bott")

    assert (chat.texts(), chat.texts("news")) == (["re: hi"], ["kept"])


async def test_resume_lifts_the_platforms_pause(start_host, beside, chat, clock):
    chat.faults.inject(Fault.AUTH)
    async with start_host(chat) as bot, beside() as other:
        queued = await bot.enqueue(chat.address, "kept")

        async def is_down():
            return (await other.operator.status())[0].is_down

        await clock.until(is_down, within=0)
        await other.operator.resume("bot")
        assert (await bot.result(queued.id, wait=10)).status == "sent"


class Guarded(FakeChannel):
    @hookimpl
    async def open(self, context):
        self.chat.sessions += 1
        context.state["sessions"] = context.state.get("sessions", 0) + 1
        await context.save()
        if (token := self.settings.token.reveal()) == "revoked-token":
            raise PlatformError(FailureKind.AUTH, f"{token} is unknown", posted=Posted.NO)
        yield


@pytest.fixture
def guarded(clock):
    chat = FakeChat(clock, channel=Guarded)
    chat.sessions = 0
    return chat


async def faults_of(host):
    async with host:
        findings = await host.operator.doctor()
    return " ".join(f"{found.text} {found.remedy}" for found in findings if found.is_fault)


async def test_doctor_tells_each_kind_of_bad_credentials_apart(start_host, beside, guarded):
    async with start_host(guarded) as bot:
        await bot.send(guarded.address, "hi")

    assert await faults_of(beside(guarded)) == ""
    assert "has no token" in await faults_of(beside(guarded, token=""))
    revoked = await faults_of(beside(guarded, token="revoked-token"))
    assert "refuses its credentials" in revoked
    assert "revoked-token" not in revoked
    guarded.bot_id = "another"
    assert "the store knows this account as" in await faults_of(beside(guarded))
    guarded.online = False
    assert "cannot be reached" in await faults_of(beside(guarded))


async def test_doctor_opens_no_second_session_beside_a_connected_bot(start_host, beside, guarded):
    async with start_host(guarded) as bot:
        own = await bot.operator.doctor()
        assert await faults_of(beside(guarded)) == ""

    assert "as Fake bot" in own[-1].text
    assert guarded.sessions == 1


async def test_doctor_blames_the_network_only_where_it_may_be_at_fault(beside, clock):
    class NoProgram(FakeChannel):
        @hookimpl
        async def identify(self):
            raise PlatformError(FailureKind.TRANSIENT, "imsg cannot be run. Install it.")

    class NoServer(FakeChannel):
        @hookimpl
        async def identify(self, context):
            await context.http.request("GET", f"http://127.0.0.1:{closed.getsockname()[1]}/")

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert "Check the network" in await faults_of(beside(FakeChat(clock, channel=NoServer)))
    no_program = await faults_of(beside(FakeChat(clock, channel=NoProgram)))
    assert no_program.strip().endswith("Install it.")


async def test_doctor_reports_a_fault_that_shows_only_in_receiving(start_host, beside, clock, echo):
    class Deaf(FakeChannel):
        @hookimpl
        async def receive(self, inbox):
            if not is_mended:
                raise ConfigError("A webhook is set; remove it.")
            await super().receive(inbox)

    async def is_paused():
        return (await bot.operator.status())[0].state == "paused"

    chat, is_mended = FakeChat(clock, channel=Deaf), False
    async with start_host(chat, handler=echo) as bot:
        await clock.until(is_paused, within=0)
        fault = await faults_of(beside(chat))
        is_mended = True
        await bot.operator.resume("bot")
        await chat.say("room", "hi")
        await clock.until(chat.texts)

    assert fault.endswith("remove it. Once that is mended, run `msglife resume bot`.")


def test_plugins_describes_the_console():
    [console] = [plugin for plugin in Operator.plugins() if plugin.name == "console"]

    assert (console.package, console.receives) == ("msglife-core", True)
    assert {"text", "edit"} <= set(console.capabilities)
    assert "marked" in console.guarantee


async def test_a_store_that_other_tools_restored_is_held_in_place(start_host, beside, chat):
    async with beside() as host:
        await host.enqueue(chat.address, "maybe sent since")

    assert (await beside().operator.restore(None)).held == 1
    async with start_host(chat) as bot:
        await chat.idle(bot)
    assert chat.texts() == []


async def test_a_client_beside_a_bot_does_not_warn_of_the_bots_queue(
    start_host, beside, chat, caplog
):
    async with start_host(chat):
        async with beside() as client:
            await client.enqueue(chat.address, "x", send_at=datetime.now(UTC) + timedelta(days=1))
        assert caplog.messages == []
