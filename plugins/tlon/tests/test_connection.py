"""Logins and streams go wrong, and the queue is kept."""

import pytest

from msglife_core import Status
from msglife_core.sdk import AccountState
from msglife_tlon.simulator import BOT

DAY = 24 * 3600


async def test_a_wrong_code_says_what_to_do_and_keeps_the_queue(ship, bot, clock, nest, caplog):
    async with bot.sending(code="sampel-sampel-sampel-sampel") as host:
        queued = await host.enqueue(f"bot:{nest}", "kept")
        await bot.reports("+code")
        await clock.advance(600)
        assert (await host.result(queued.id)).status is Status.QUEUED
        assert bot.states[-1][0] is AccountState.PAUSED
    assert "sampel-sampel" not in caplog.text
    async with bot.sending():
        await bot.shows(nest, "kept")


async def test_a_code_that_is_changed_while_running_pauses_the_account(ship, bot, clock, nest):
    async with bot.sending() as host:
        await host.send(f"bot:{nest}", "before")
        ship.eyre.code = "bacbec-bacbec-bacbec-bacbec"
        ship.eyre.sessions.clear()
        await host.enqueue(f"bot:{nest}", "after")
        await bot.reports("+code")
    async with bot.sending(code=ship.eyre.code):
        await bot.shows(nest, "before", "after")


async def test_an_address_that_is_no_ship_says_so(ship, bot, nest):
    async with type(ship)().running() as other:
        other.add_routes = lambda router: None
        await other.go_offline()
        await other.come_online()
        async with bot.sending(url=other.url) as host:
            await host.enqueue(f"bot:{nest}", "kept")
            await bot.reports("`url` is its address")
    async with bot.sending():
        await bot.shows(nest, "kept")


@pytest.mark.parametrize("stream_is_gone", [False, True])
async def test_a_lapsed_login_is_renewed_once(ship, bot, clock, anywhere, stream_is_gone):
    async with bot.sending() as host:
        await host.send(f"bot:{anywhere}", "before")
        if stream_is_gone:
            # A new stream would be a guest's, and Eyre would not say so.
            await ship.go_offline()
            await ship.come_online()
            await clock.settle()
        clock.skew(8 * DAY)
        await host.enqueue(f"bot:{anywhere}", "after")
        await bot.shows(anywhere, "before", "after")
    assert ship.eyre.logins == 2
    assert all(stream.owner == BOT for stream in ship.eyre.streams.values())


async def test_receiving_survives_a_lapsed_login(ship, bot, anywhere):
    async with bot.serving():
        ship.eyre.sessions.clear()
        await ship.say(anywhere, "one")
        await bot.shows(anywhere, "re: one")
        await ship.say(anywhere, "two")
        await bot.shows(anywhere, "re: one", "re: two")
    assert ship.eyre.logins == 2


async def test_a_garbled_frame_during_a_send_loses_and_repeats_nothing(ship, bot, clock, nest):
    async with bot.sending() as host:
        ship.eyre.facts_to_garble = 1
        for text in ("one", "two"):
            queued = await host.enqueue(f"bot:{nest}", text)
        assert (await clock.run(host.result(queued.id, wait=DAY))).status is Status.SENT
    assert (ship.chats.texts(nest), ship.eyre.facts_to_garble) == (["one", "two"], 0)


async def test_a_garbled_frame_is_reported_and_its_message_still_answered(
    ship, bot, anywhere, caplog
):
    async with bot.serving():
        ship.eyre.facts_to_garble = 1
        await ship.say(anywhere, "garbled")
        await ship.say(anywhere, "clear")
        await bot.shows(anywhere, "re: garbled", "re: clear")
    assert "check that no proxy" in caplog.text


async def test_a_silent_stream_is_replaced(ship, bot, clock):
    dm = ship.new_dm()
    ship.eyre.heartbeat = 0.05
    async with bot.serving(silence=0.5):
        (first,) = ship.eyre.streams.values()
        ship.eyre.is_mute = True
        await ship.say(dm, "hello?")
        await clock.until(lambda: first not in ship.eyre.streams.values(), within=0)
        ship.eyre.is_mute = False
        await bot.shows(dm, "re: hello?")


async def test_a_host_that_only_sends_acknowledges_and_cleans_up(ship, bot, clock, nest):
    async with bot.sending() as host:
        await host.send(f"bot:{nest}", "connected")
        (stream,) = ship.eyre.streams.values()
        assert list(stream.subscriptions.values()) == [("channels", "/v4")]
        for n in range(100):
            clock.skew(31)
            ship.post(nest, f"chatter {n}")
            await clock.settle()
        assert ship.eyre.clogs == 0
    assert not ship.eyre.streams


async def test_a_stream_that_a_proxy_buffers_is_reported(ship, bot, start_host):
    ship.eyre.is_mute = True
    async with start_host(ship, [bot], handler=bot.answer, timeout=0.3):
        await bot.reports("no proxy before the ship buffers")
