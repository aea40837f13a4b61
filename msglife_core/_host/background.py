"""A host on an event loop of its own, for synchronous callers."""

import atexit
import os
import threading
import weakref
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from concurrent.futures import Future
from typing import TypeVar

import anyio
from anyio.from_thread import BlockingPortal

from .host import Host

T = TypeVar("T")

_ITEMS_AT_ONCE = 100


class _Running:
    """A started host, and the thread whose loop it runs on."""

    def __init__(self, host: Host) -> None:
        self.host = host
        started: Future[BlockingPortal] = Future()
        self._thread = threading.Thread(
            target=anyio.run, args=(self._run, started), name="msglife", daemon=True
        )
        self._thread.start()
        self.portal = started.result()

    def stop(self) -> None:
        self.portal.call(self.portal.stop)
        self._thread.join()

    async def _run(self, started: Future[BlockingPortal]) -> None:
        try:
            async with self.host, BlockingPortal() as portal:
                started.set_result(portal)
                await portal.sleep_until_stopped()
        except Exception as error:
            if started.done():
                raise
            started.set_exception(error)


class BackgroundHost:
    """Starts on first use, and again after `close` or in a forked child."""

    def __init__(self, make_host: Callable[[], Host]) -> None:
        self._make_host = make_host
        # Made now, so that a wrong setting is reported now.
        self._unstarted: Host | None = make_host()
        self._running: _Running | None = None
        self._starting = threading.Lock()
        _all.add(self)

    def call(self, action: Callable[[Host], Awaitable[T]]) -> T:
        with self._starting:
            if self._running is None:
                host, self._unstarted = self._unstarted or self._make_host(), None
                self._running = _Running(host)
                atexit.register(self.close)
            running = self._running
        answer = running.portal.start_task_soon(action, running.host)
        try:
            return answer.result()
        finally:
            # After Ctrl-C, a wait that went on would keep the host from closing.
            answer.cancel()

    def iterate(self, begin: Callable[[Host], AsyncIterator[T]]) -> Iterator[T]:
        items: AsyncIterator[T] | None = None

        async def next_page(host: Host) -> list[T]:
            nonlocal items
            items, page = items or begin(host), []
            async for item in items:
                page.append(item)
                if len(page) == _ITEMS_AT_ONCE:
                    break
            return page

        while page := self.call(next_page):
            yield from page

    def close(self) -> None:
        with self._starting:
            running, self._running = self._running, None
            atexit.unregister(self.close)
        if running:
            running.stop()

    def leave_to_parent(self) -> None:
        # Kept from the garbage collector, which would close sockets that the parent is using.
        _inherited.append(self._running)
        self._running, self._starting = None, threading.Lock()


_all: weakref.WeakSet[BackgroundHost] = weakref.WeakSet()
_inherited: list[object] = []


def _after_fork() -> None:
    for background in _all:
        background.leave_to_parent()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
