"""What leaves the process: through which proxy, and with no token in view."""

import asyncio
import logging
from contextlib import suppress

import pytest
from aiohttp import web

from msglife_core import Status
from msglife_core.sdk import AccountState
from msglife_core.testing import Fault


class Proxy:
    """Relays everything to the simulator, and notes from which ports it did so."""

    def __init__(self, port):
        self.port = port
        self.ports = set()
        self.relays = []

    def accept(self, reader, writer):
        self.relays.append(asyncio.create_task(self.relay(reader, writer)))

    async def relay(self, reader, writer):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self.port)
        self.ports.add(to_server.get_extra_info("sockname")[1])
        await asyncio.gather(pipe(reader, to_server), pipe(from_server, writer))


async def pipe(reader, writer):
    try:
        with suppress(ConnectionError):
            while data := await reader.read(65536):
                writer.write(data)
    finally:
        writer.close()


@pytest.fixture
async def proxy(simulator):
    proxy = Proxy(int(simulator.url.rpartition(":")[2]))
    async with await asyncio.start_server(proxy.accept, "127.0.0.1", 0) as server:
        proxy.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        yield proxy
        for relay in proxy.relays:
            relay.cancel()
        await asyncio.gather(*proxy.relays, return_exceptions=True)


async def test_one_proxy_setting_covers_sends_the_gateway_and_downloads(
    serve, simulator, channel, shows, proxy, monkeypatch
):
    async def read(turn):
        return (await turn.attachments[0].read()).decode()

    async def resolve(router, request):
        arrivals.append((request.path, request.transport.get_extra_info("peername")[1]))
        return await original(router, request)

    arrivals, original = [], web.UrlDispatcher.resolve
    monkeypatch.setattr(web.UrlDispatcher, "resolve", resolve)
    async with serve(read, proxy=proxy.url):
        await simulator.say(channel, "read this", files=[("note.txt", b"by proxy")])
        await shows(channel, ["by proxy"])
    assert {path.split("/")[1] for path, _ in arrivals} == {"api", "gateway", "attachments"}
    assert {port for _, port in arrivals} <= proxy.ports


async def test_the_token_shows_nowhere_through_success_timeout_and_401(
    serve, simulator, channel, to, clock, shows, witness, caplog, capfd, stored
):
    caplog.set_level(logging.DEBUG)
    token = simulator.gateway.token
    async with serve(timeout=1) as host:
        await simulator.say(channel, "hello")
        await shows(channel, ["re: hello"])

        simulator.faults.inject(Fault.STALL)
        slow = await clock.run(host.send(to, "slow", timeout=3600))
        assert slow.status is Status.SENT

        simulator.gateway.token = "another"
        refused = await host.enqueue(to, "refused")
        await clock.until(lambda: witness.states[-1][0] is AccountState.PAUSED)
        seen = [host, slow, await host.result(refused.id), witness.states]

    assert "401" in caplog.text
    assert token not in f"{seen} {caplog.text} {capfd.readouterr()}"
    assert b"refused" in stored()
    assert token.encode() not in stored()
