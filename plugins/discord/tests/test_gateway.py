"""Staying connected."""

import anyio
import pytest

from msglife_core.sdk import AccountState
from msglife_core.sdk.http import WebSocket
from msglife_discord.dispatches import Dispatches

DAY = 86_400


@pytest.mark.parametrize(
    ("code", "identifies"), [(0, 1), (4000, 1), (4008, 1), (4007, 2), (4009, 2)]
)
async def test_a_closed_connection_is_resumed_where_discord_allows_it(
    serve, simulator, channel, shows, code, identifies
):
    async with serve():
        simulator.gateway.disconnect(code)
        await simulator.say(channel, "meanwhile")
        await shows(channel, ["re: meanwhile"])
    assert simulator.gateway.identifies == identifies


async def test_a_request_to_reconnect_is_routine(serve, simulator, clock, witness):
    async with serve():
        simulator.gateway.request_reconnect()
        await clock.until(lambda: simulator.gateway.resumes == 1, within=0)
    assert AccountState.UNREACHABLE not in [state for state, _ in witness.states]


async def test_a_clean_stop_keeps_the_session(serve, simulator):
    for _ in range(2):
        async with serve():
            pass
    assert (simulator.gateway.identifies, simulator.gateway.resumes) == (1, 1)


async def test_other_intents_need_another_session(serve, simulator):
    simulator.gateway.allows_message_content = True
    for message_content in (False, True):
        async with serve(message_content=message_content):
            pass
    assert simulator.gateway.identifies == 2


async def test_a_dead_resume_address_is_given_up(serve, simulator, channel, shows):
    simulator.gateway.resume_url = simulator.gateway.url + "-gone"
    async with serve():
        simulator.gateway.disconnect()
        await simulator.say(channel, "meanwhile")
        await shows(channel, ["re: meanwhile"])
    assert simulator.gateway.identifies == 1


async def test_a_very_large_server_is_heard(serve, simulator, channel, shows):
    async with serve():
        simulator.gateway.publish("GUILD_CREATE", {"id": "2", "description": "x" * 5_000_000})
        await simulator.say(channel, "hello")
        await shows(channel, ["re: hello"])
    assert simulator.gateway.connections == 1


async def test_a_flood_behind_a_slow_journal_waits_in_the_socket(
    serve, simulator, channel, clock, shows, monkeypatch
):
    async def slow_journal(*arguments):
        await may_go_on.wait()
        await journal(*arguments)

    async def counting(socket):
        frames.append(frame := await receive(socket))
        return frame

    gateway, receive, frames = simulator.gateway, WebSocket.receive, []
    journal, may_go_on = Dispatches.journal, anyio.Event()
    # Heartbeats run on real time, and publishing the flood stalls the loop that answers them.
    gateway.heartbeat_interval = 1
    async with serve():
        await simulator.say(channel, "before")
        await shows(channel, ["re: before"])
        monkeypatch.setattr(Dispatches, "journal", slow_journal)
        monkeypatch.setattr(WebSocket, "receive", counting)
        gateway.request_reconnect()
        await clock.until(lambda: gateway.resumes, within=60)
        connections, heartbeats = gateway.connections, gateway.heartbeats
        for _ in range(3000):
            gateway.publish("TYPING_START", {})
        await simulator.say(channel, "after")
        await clock.until(lambda: gateway.heartbeats > heartbeats + 3, within=0)
        assert len(frames) < 1100
        may_go_on.set()
        await shows(channel, ["re: before", "re: after"])
    assert gateway.connections == connections


async def test_an_unanswered_heartbeat_ends_in_a_resume(serve, simulator, clock):
    simulator.gateway.heartbeat_interval = 0.1
    async with serve():
        await clock.until(lambda: simulator.gateway.heartbeats > 2, within=0)
        simulator.gateway.answers_heartbeats = False
        resumes = simulator.gateway.resumes
        await clock.until(lambda: simulator.gateway.resumes > resumes)


async def test_a_requested_heartbeat_confirms_what_is_journalled(
    serve, simulator, channel, clock, shows
):
    async with serve():
        message = await simulator.say(channel, "hello")
        await shows(channel, ["re: hello"])
        simulator.gateway.request_heartbeat()
        await clock.until(lambda: message.id in simulator.acknowledged, within=0)


@pytest.mark.parametrize(("left", "allowed"), [(100, 0), (102, 1)])
async def test_the_identify_budget_is_never_used_up(
    serve, simulator, clock, witness, left, allowed
):
    gateway = simulator.gateway
    gateway.identifies_left = left
    async with serve(connects=bool(allowed)):
        gateway.lose_sessions()
        await clock.until(lambda: witness.was_told("session starts"))
        await clock.advance(600)
        assert gateway.identifies == allowed
        clock.jump(DAY)
        await clock.until(lambda: gateway.connected)


@pytest.mark.parametrize(("code", "cause"), [(4004, "token"), (4011, "sharding")])
async def test_a_final_close_pauses_the_account(serve, simulator, clock, witness, code, cause):
    async with serve():
        simulator.gateway.disconnect(code)
        await clock.until(lambda: witness.was_told(cause))
        await clock.advance(600)
        assert (witness.states[-1][0], simulator.gateway.connections) == (AccountState.PAUSED, 1)


async def test_a_refused_intent_says_where_to_turn_it_on(serve, clock, witness):
    async with serve(connects=False, message_content=True):
        await clock.until(lambda: witness.was_told("developer portal"))
