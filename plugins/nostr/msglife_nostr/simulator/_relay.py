"""nostr-sdk's relay, and the proxy through which the bot reaches it."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Self

import aiohttp
import anyio
import nostr_sdk as sdk  # type: ignore[import-untyped]
from aiohttp import web

from msglife_core.sdk import Json
from msglife_core.sdk.simulator import Fault, Injection, Simulator

_REASONS = {
    Fault.RATE_LIMIT: "rate-limited: slow down",
    Fault.AUTH: "auth-required: this key is not known here",
    Fault.PERMISSION: "blocked: not welcome here",
    Fault.INVALID_PAYLOAD: "invalid: malformed event",
    Fault.ERROR: "error: could not reach the database",
    Fault.POST_THEN_ERROR: "error: the database timed out",
}


class ProxiedRelay:
    """A real relay, as the bot finds it at `url` and as people do at `direct_url`.

    Args:
        draw: Says how an event that the bot offers is to fare.
        demands_auth: NIP-42, for reading and writing. The relay checks the URL that a client
            signed, so `url` is then the relay's own, and the proxy is left out.
        page: The most events that it returns for one request.
    """

    url: str
    direct_url: str

    def __init__(
        self,
        simulator: Simulator,
        draw: Callable[[Json], Injection | None],
        *,
        demands_auth: bool = False,
        page: int = 500,
    ) -> None:
        self.online = True
        self.connections = 0
        """How many the proxy has been asked for."""
        self.frames: list[Json] = []
        """Everything that the bot has sent."""
        self.greeting: list[Json] = []
        """Frames with which the proxy opens each connection."""
        self.rewrite: Callable[[Json], list[Json]] = lambda frame: [frame]
        """What the bot gets for each frame of the relay's."""
        self._simulator = simulator
        self._draw = draw
        self._demands_auth = demands_auth
        self._page = page
        self._requests: list[web.BaseRequest] = []

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Self]:
        relay = self._build()
        await relay.run()
        self.direct_url = str(await relay.url()).rstrip("/")
        server = web.Server(self._connect, access_log=None, handler_cancellation=True)
        runner = web.ServerRunner(server, shutdown_timeout=0.01)
        try:
            async with aiohttp.ClientSession() as self._session:
                await runner.setup()
                await web.TCPSite(runner, "127.0.0.1", 0).start()
                proxy_url = f"ws://127.0.0.1:{runner.addresses[0][1]}"
                self.url = self.direct_url if self._demands_auth else proxy_url
                yield self
        finally:
            with anyio.CancelScope(shield=True):
                self.go_offline()
                await runner.cleanup()
            relay.shutdown()

    def go_offline(self) -> None:
        """Cut the bot off, until `online` is set again. People still reach the relay."""
        self.online = False
        for request in self._requests:
            _hang_up(request)

    def published(self, kind: int) -> list[Json]:
        """The events of that kind that the bot has offered, repeats included."""
        return [f[1] for f in self.frames if f[0] == "EVENT" and f[1]["kind"] == kind]

    def _build(self) -> sdk.LocalRelay:
        sdk.uniffi_set_event_loop(asyncio.get_running_loop())
        builder = (
            sdk.LocalRelayBuilder()
            .addr("127.0.0.1")
            .max_filter_limit(self._page)
            .rate_limit(sdk.RateLimit(max_reqs=10_000, notes_per_minute=10_000_000))
        )
        if self._demands_auth:
            both_ways = sdk.LocalRelayBuilderNip42(mode=sdk.LocalRelayBuilderNip42Mode.BOTH)
            builder = builder.auth_dm(True).nip42(both_ways)
        return builder.build()

    async def _connect(self, request: web.BaseRequest) -> web.StreamResponse:
        self.connections += 1
        if not self.online:
            return web.Response(status=503)
        bot = web.WebSocketResponse()
        spoiled: dict[str, Fault] = {}

        async def spoil(fault: Fault, id: str) -> None:
            if fault in _REASONS:
                await bot.send_json(["OK", id, False, _REASONS[fault]])
            elif not fault.stalls:
                _hang_up(request)

        async def carry_requests(relay: aiohttp.ClientWebSocketResponse) -> None:
            async for message in bot:
                self.frames.append(frame := message.json())
                injection = self._draw(frame[1]) if frame[0] == "EVENT" else None
                if injection and injection.fault.posts_first:
                    spoiled[frame[1]["id"]] = injection.fault
                elif injection:
                    if injection.fault is Fault.LAND_LATE:
                        self._simulator.tasks.start_soon(self._land, frame, injection.seconds)
                    await spoil(injection.fault, frame[1]["id"])
                    continue
                await relay.send_str(message.data)

        async def carry_replies(relay: aiohttp.ClientWebSocketResponse) -> None:
            for frame in self.greeting:
                await bot.send_json(frame)
            async for message in relay:
                frame = message.json()
                if frame[0] == "OK" and frame[1] in spoiled:
                    await spoil(spoiled.pop(frame[1]), frame[1])
                else:
                    for rewritten in self.rewrite(frame):
                        await bot.send_json(rewritten)

        self._requests.append(request)
        try:
            async with self._session.ws_connect(self.direct_url) as relay:
                await bot.prepare(request)
                await _until_one_ends(carry_requests(relay), carry_replies(relay))
        except (ConnectionError, aiohttp.ClientError):
            _hang_up(request)
        finally:
            self._requests.remove(request)
        return bot

    async def _land(self, frame: Json, seconds: float) -> None:
        await self._simulator.clock.sleep(seconds)
        async with self._session.ws_connect(self.direct_url) as relay:
            await relay.send_json(frame)
            await relay.receive()


def _hang_up(request: web.BaseRequest) -> None:
    if request.transport:
        request.transport.abort()


async def _until_one_ends(*jobs: Awaitable[None]) -> None:
    async def run(job: Awaitable[None]) -> None:
        with suppress(ConnectionError):
            await job
        tasks.cancel_scope.cancel()

    async with anyio.create_task_group() as tasks:
        for job in jobs:
            tasks.start_soon(run, job)
