"""The base of a simulator that speaks HTTP on loopback."""

from abc import abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

import anyio
from aiohttp import web

from ..._model.part import Operation
from ..._runtime.calling import maybe_await
from ._base import Simulator
from ._faults import Fault, Injection

_MAX_REQUEST_BYTES = 200 * 1024 * 1024
_Act = Callable[[], web.StreamResponse | Awaitable[web.StreamResponse]]


class HttpSimulator(Simulator):
    """Serves a subclass's routes, and obeys the faults in the requests given to `perform`."""

    _port = 0
    _runner: web.AppRunner | None = None

    @abstractmethod
    def add_routes(self, router: web.UrlDispatcher) -> None: ...

    @abstractmethod
    def refusal(self, injection: Injection) -> web.StreamResponse:
        """The platform's answer for one of the five refusals."""

    def server_error(self) -> web.StreamResponse:
        return web.Response(status=502, text="Bad Gateway")

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self._port}"

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        await self.come_online()
        try:
            yield
        finally:
            with anyio.CancelScope(shield=True):
                await self.go_offline()

    async def come_online(self) -> None:
        """Listen, on the same port as before."""
        app = web.Application(client_max_size=_MAX_REQUEST_BYTES)
        self.add_routes(app.router)
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.01
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self._port).start()
        self._port = self._runner.addresses[0][1]

    async def go_offline(self) -> None:
        """Drop every connection, and refuse new ones."""
        if self._runner:
            runner, self._runner = self._runner, None
            await runner.cleanup()

    async def perform(
        self,
        request: web.Request,
        operation: Operation,
        conversation: str,
        act: _Act,
    ) -> web.StreamResponse:
        """Answer with `act()`, which changes the chat, unless a fault says otherwise."""
        return await self.obey(request, self.faults.draw(operation, conversation), act)

    async def obey(
        self, request: web.Request, injection: Injection | None, act: _Act
    ) -> web.StreamResponse:
        """`perform`, for a fault that is already chosen. A proxy's `act` may be async."""
        if injection is None:
            response: web.StreamResponse = await maybe_await(act())
            return response
        if injection.fault.posts_first:
            await maybe_await(act())
        match injection.fault:
            case Fault.ERROR | Fault.POST_THEN_ERROR:
                return self.server_error()
            case Fault.STALL | Fault.POST_THEN_STALL:
                await anyio.sleep_forever()
            case Fault.LAND_LATE:
                self.tasks.start_soon(self._land_late, act, injection.seconds)
            case Fault.HANG_UP | Fault.POST_THEN_HANG_UP:
                pass
            case _:
                return self.refusal(injection)
        if request.transport:
            request.transport.abort()
        return self.server_error()

    async def _land_late(self, act: _Act, seconds: float) -> None:
        await self.clock.sleep(seconds)
        await maybe_await(act())
