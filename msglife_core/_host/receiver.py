"""Keeping a channel's source of events running whenever the channel is open."""

import asyncio

from .._inbound.receive import Intake
from .._model.errors import MsglifeError
from .._plugins.channel import Channel
from .._plugins.context import Context
from .._plugins.lifecycle import Lifecycle
from .._runtime.tasks import Tasks, failure_of
from .connection import Connection
from .health import Health

# One failure is an ordinary reconnect.
_FAILURES_WORTH_REPORTING = 2
_WAIT_WORTH_REPORTING = 10


class Receiver:
    """Calls the `receive` hook, and again after each failure."""

    def __init__(
        self,
        channel: Channel,
        context: Context,
        intake: Intake,
        lifecycle: Lifecycle,
        connection: Connection,
        health: Health,
    ) -> None:
        self._channel = channel
        self._context = context
        self._intake = intake
        self._lifecycle = lifecycle
        self._connection = connection
        self._health = health
        self._failures = 0

    async def run(self, parent: Tasks) -> None:
        """Returns if the source ends."""
        with self._intake.on_alive.holding(self._note_alive):
            while True:
                await self._lifecycle.changed.until(lambda: self._lifecycle.is_open)
                with self._connection.receiving():
                    source = await self._receive_while_open(parent)
                if source is None:
                    continue
                if (failure := failure_of(source)) is None:
                    return
                if not isinstance(failure, MsglifeError):
                    failure = MsglifeError("`receive` cancelled its own task")
                await self._wait_after(failure)

    async def _receive_while_open(self, parent: Tasks) -> asyncio.Task[None] | None:
        """Return the hook's task if it has ended, and None if the channel closed first."""
        lifecycle = self._lifecycle

        def on_end(source: asyncio.Task[None]) -> None:
            # The receiver may be stopped before it reads the failure, which asyncio would then log.
            failure_of(source)
            lifecycle.changed.notify()

        async with Tasks(parent) as tasks:
            source = tasks.start(self._channel.receive(self._intake, self._context), then=on_end)
            await lifecycle.changed.until(lambda: source.done() or not lifecycle.is_open)
            return source if source.done() else None

    async def _wait_after(self, error: MsglifeError) -> None:
        self._failures += 1
        if wait := self._connection.wait_after(error, self._failures):
            if self._failures >= _FAILURES_WORTH_REPORTING or wait > _WAIT_WORTH_REPORTING:
                self._connection.note_receive_trouble(str(error))
            await self._context.clock.sleep(wait)

    def _note_alive(self) -> None:
        self._failures = 0
        self._health.note_poll()
        self._connection.note_receive_trouble(None)
