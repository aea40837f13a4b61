"""What time alone does to intents: scheduled ones come due, and waiting ones expire."""

import math
from contextlib import suppress
from functools import partial

from .._model.intent import Intent
from .._rules import outcomes
from .._rules.transitions import Step
from .._store import intents
from .bell import Bell
from .dispatch import Dispatcher
from .settle import Superseded

_PAGE = 200
# `send_at` is a time on the wall clock, which can move while we sleep.
_LONGEST_SLEEP = 30


class Timers:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self.bell = Bell()
        """Ring it when an intent has been scheduled."""
        self.is_busy = True
        self._dispatcher = dispatcher
        self._owner = dispatcher.owner

    async def release_scheduled(self) -> None:
        store, clock = self._owner.store, self._owner.clock
        while True:
            rings, self.is_busy = self.bell.rings, True
            upcoming = await store.insist(lambda tx: intents.next_scheduled(tx, store.account, 1))
            wait = upcoming[0].progress.due_at - clock.now() if upcoming else math.inf
            if wait <= 0:
                await self._release(upcoming[0])
                continue
            self.is_busy = False
            await self.bell.wait_at_most(
                clock, min(wait, _LONGEST_SLEEP) if upcoming else wait, rings
            )

    async def expire_overdue(self) -> None:
        """A lane expires only the intent whose turn it is. This reports those behind it."""
        store, clock = self._owner.store, self._owner.clock
        while self._dispatcher.lanes.active:
            now = clock.now()
            page = partial(intents.overdue, account=store.account, now=now, limit=_PAGE)
            overdue = await store.read(page)
            for intent in overdue:
                with suppress(Superseded):
                    expired = outcomes.expire(intent.progress, now)
                    await self._dispatcher.settler.record(intent, expired)
            if len(overdue) < _PAGE:
                return

    async def _release(self, intent: Intent) -> None:
        progress = outcomes.move(
            intent.progress, Step.CAME_DUE, self._owner.clock.now(), "came due"
        )
        with suppress(Superseded):
            await self._dispatcher.settler.record(intent, progress)
        self._dispatcher.lanes.wake(intent.conversation)
