"""Marking a thread as being worked on, on a platform where that mark stays until it is removed."""

import asyncio
from functools import partial

from .._model.event import Event
from .._model.requests import SetStatus
from .._outbound.relay import Relay
from .._runtime.clock import Clock
from .._runtime.retrying import back_off
from .._runtime.tasks import Tasks
from .run import Run

_TRIES_TO_REMOVE = 5


class AgentStatus:
    """One task for each marked thread, so that its calls reach the platform in order."""

    def __init__(self, relay: Relay, patience: float, clock: Clock, tasks: Tasks) -> None:
        self._relay = relay
        self._patience = patience
        self._clock = clock
        self._tasks = tasks
        self._latest: dict[tuple[str, str | None], asyncio.Task[None]] = {}

    def mark(self, run: Run) -> None:
        """Mark the run's thread until the run ends, but not while it waits for a person."""
        mark_again = partial(run.on_resumed.append, partial(self.mark, run))
        if run.is_waiting_for_a_person:
            return mark_again()
        event, has_paused = run.events[-1], asyncio.Event()
        place = event.conversation, event.thread
        run.on_over.append(has_paused.set)

        def pause() -> None:
            has_paused.set()
            mark_again()

        def forget(task: asyncio.Task[None]) -> None:
            if self._latest.get(place) is task:
                del self._latest[place]

        run.on_waiting = pause
        marking = self._keep_marked(event, has_paused, self._latest.get(place))
        self._latest[place] = self._tasks.start(marking, then=forget)
        return None

    async def _keep_marked(
        self, event: Event, has_paused: asyncio.Event, earlier: asyncio.Task[None] | None
    ) -> None:
        if earlier:
            await asyncio.wait([earlier])
        await self._relay.ask(SetStatus(event, is_working=True), self._patience)
        await has_paused.wait()
        for tries in range(1, _TRIES_TO_REMOVE + 1):
            if await self._relay.ask(SetStatus(event, is_working=False), self._patience):
                break
            await back_off(self._clock, tries)
