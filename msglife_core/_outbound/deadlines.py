"""What time alone does to intents: scheduled ones come due, and waiting ones expire."""

import math
from collections.abc import Callable

from .._model.intent import Intent, Progress
from .._model.options import Priority
from .._rules import outcomes
from .._rules.clock_steps import LONGEST_SLEEP
from .._rules.transitions import Step
from .._runtime.clock import Clock
from .._runtime.wakeup import Wakeup
from .._store import intents
from .._store.owned import OwnedStore
from .._store.work import Stage, in_stage
from .record import SECONDS_WHILE_IN_USE, Recorder

_PAGE = 200


class Deadlines:
    """Sleeps until the earliest deadline in the store, however long the queue in front of it is."""

    def __init__(
        self,
        store: OwnedStore,
        recorder: Recorder,
        wake: Callable[[str, Priority], None],
        clock: Clock,
    ) -> None:
        self.is_idle = False
        self._store = store
        self._recorder = recorder
        self._wake = wake
        self._clock = clock
        self._earliest = math.inf
        self._wakeup = Wakeup()

    def note(self, deadline: float = -math.inf) -> None:
        """The store has, or is about to have, an intent with this deadline. By default, any."""
        if deadline < self._earliest:
            self._earliest = deadline
            self.is_idle = self.is_idle and deadline > self._clock.now()
            self._wakeup.notify()

    async def keep_watch(self) -> None:
        while True:
            self.is_idle, self._earliest = False, math.inf
            changes, next_at = await self._read_page()
            if changes:
                is_done = await self._recorder.record_all(changes)
                for intent, _ in changes:
                    self._wake(intent.conversation, intent.priority)
                if not is_done:
                    await self._clock.sleep(SECONDS_WHILE_IN_USE)
                continue
            self._earliest = min(self._earliest, next_at)
            while (wait := self._earliest - self._clock.now()) > 0:
                self.is_idle = True
                longest = LONGEST_SLEEP if wait < math.inf else wait
                await self._wakeup.wait_at_most(self._clock, min(wait, longest))

    async def _read_page(self) -> tuple[list[tuple[Intent, Progress]], float]:
        """What time has changed, and the earliest deadline."""
        account, read = self._store.account, self._store.write_until_committed
        due_at, expires_at = await read(
            in_stage(Stage.READS, lambda tx: intents.next_deadlines(tx, account))
        )
        now, due, overdue = self._clock.now(), [], []
        if due_at <= now:
            due = await read(
                in_stage(Stage.READS, lambda tx: intents.coming_due(tx, account, now, _PAGE))
            )
        if expires_at <= now:
            # These come with their parts, which could be too long to read on the event loop.
            overdue = await read(lambda tx: intents.overdue(tx, account, now, _PAGE))
        return [
            *((i, outcomes.move(i.progress, Step.CAME_DUE, now, "came due")) for i in due),
            *((i, outcomes.expire(i.progress, now)) for i in overdue),
        ], min(due_at, expires_at)
