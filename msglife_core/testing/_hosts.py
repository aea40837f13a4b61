"""Starting, serving, awaiting and crashing the hosts of a test."""

from __future__ import annotations

import asyncio
import socket
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import asynccontextmanager, nullcontext
from typing import Any

import anyio
from attrs import frozen

from .. import Host
from ..sdk import Clock
from ..sdk.simulator import Simulator
from ._clock import FakeClock
from ._store import FaultyStore

ACCOUNT = "bot"


def account_for(simulator: Simulator, overrides: Mapping[str, Any]) -> dict[str, Any]:
    return {"allow_from": ["*"], "pace": False, **simulator.account(), **overrides}


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


@frozen
class HostStarter:
    """What the `start_host` fixture gives. Its hosts share one store, so each is a restart."""

    store: FaultyStore
    clock: FakeClock

    @asynccontextmanager
    async def __call__(
        self,
        simulator: Simulator,
        observers: Iterable[object] = (),
        *,
        handler: Callable[..., Any] | None = None,
        serve: Mapping[str, Any] | None = None,
        accounts: Mapping[str, Any] | None = None,
        **overrides: Any,
    ) -> AsyncIterator[Host]:
        """Run a host whose account "bot" is on `simulator`, admits everybody and is not paced.

        Args:
            handler: Serve it in the background.
            serve: Options for `Host.serve`.
            accounts: Further accounts, by name.
            overrides: Settings of "bot", over the simulator's.
        """
        host: Host = Host(
            store=self.store.connect(lambda: host._halt()),
            accounts={ACCOUNT: account_for(simulator, overrides), **(accounts or {})},
            observers=list(observers),
            clock=self.clock,
        )
        async with host, serving(host, handler, **serve or {}) if handler else nullcontext():
            yield host


@asynccontextmanager
async def serving(host: Host, handler: Callable[..., Any], **options: Any) -> AsyncIterator[None]:
    """Run `host.serve(handler, **options)` for the length of the block."""
    scope = anyio.CancelScope()

    async def serve() -> None:
        with scope:
            await host.serve(handler, **options)

    # Not a task group, which would wrap a test's failure in an ExceptionGroup.
    task = asyncio.create_task(serve())
    try:
        await asyncio.sleep(0)
        if task.done():
            task.result()
        yield
    finally:
        scope.cancel()
        with anyio.CancelScope(shield=True):
            await task


async def crash(host: Host) -> None:
    """Stop it as `kill -9` would: calls are cut, and nothing more is stored."""
    host._halt()
    await host._until_stopped()


async def wait_idle(host: Host, clock: Clock, also: Callable[[], object] = lambda: True) -> None:
    """Wait until no turn is running or due and nothing is due to be sent. Time does not jump."""
    waiter = clock if isinstance(clock, FakeClock) else FakeClock()

    async def the_host_is_idle() -> bool:
        await waiter.settle()
        return bool(also()) and await host._is_idle()

    await waiter.until(the_host_is_idle, within=0)
