"""The owner's part in running turns: ending their waits, and saying when there is work."""

import math
from collections.abc import Iterable
from functools import partial

from .._rules.clock_steps import LONGEST_SLEEP, SMALLEST_STEP
from .._runtime.clock import Clock
from .._runtime.slot import Slot
from .._runtime.tasks import Tasks
from .._runtime.wakeup import Wakeup
from .._store import holders, turns
from .._store.owned import OwnedStore
from .._store.questions import Asked
from .._store.work import Transaction
from .execute import Executor
from .peers import Peers

_PAGE = 500


class Dispatcher:
    """This process has the first choice of turns, and others hear only of what it leaves."""

    def __init__(
        self, store: OwnedStore, executor: Slot[Executor], peers: Peers, clock: Clock, tasks: Tasks
    ) -> None:
        self._store = store
        self._account = store.account
        self._executor = executor
        self._peers = peers
        self._clock = clock
        self._tasks = tasks
        self._is_waking = True
        self._next_due = math.inf
        self._due_changed = Wakeup()

    @property
    def is_idle(self) -> bool:
        return not self._is_waking and self._next_due > self._clock.now()

    def offer_turns(self) -> None:
        """Have turns claimed. Some may be ready, or be made so by a write that was just queued."""
        if executor := self._executor.value:
            executor.look_for_turns()
        if self._peers.number:
            self._tasks.start(self._store.write_until_committed(holders.offer(self._account)))

    def note_due(self, due_at: float) -> None:
        """The store has a turn that waits until then."""
        if due_at < self._next_due:
            self._next_due = due_at
            self._due_changed.notify()

    def tell_runs(self, interrupted: Iterable[int], answered: Iterable[Asked]) -> None:
        """Tell the runs in this process. Runs in other processes find out from the store."""
        if executor := self._executor.value:
            for turn in interrupted:
                executor.interrupt(turn)
            for asked in answered:
                executor.note_answer(asked)

    def have_runs_look(self) -> None:
        if executor := self._executor.value:
            executor.look_for_news()

    async def keep_waking(self) -> None:
        """End each turn's wait when its time has come."""
        clock, store = self._clock, self._store
        await store.write_until_committed(partial(self._restart_waits, of_new_turns=True))
        lead = clock.now() - clock.monotonic()
        while True:
            self._is_waking, self._next_due = True, math.inf
            self.note_due(await store.write_until_committed(self._end_due_waits))
            self.offer_turns()
            self._is_waking = False
            while (wait := self._next_due - clock.now()) > 0:
                await self._due_changed.wait_at_most(
                    clock, min(wait, LONGEST_SLEEP) if wait < math.inf else wait
                )
                last_lead, lead = lead, clock.now() - clock.monotonic()
                if lead < last_lead - SMALLEST_STEP:
                    await store.write_until_committed(
                        partial(self._restart_waits, of_new_turns=False)
                    )
                    break

    def _restart_waits(self, tx: Transaction, *, of_new_turns: bool) -> None:
        turns.restart_waits(tx, self._account, self._clock.now(), of_new_turns=of_new_turns)

    def _end_due_waits(self, tx: Transaction) -> float:
        """Return when the next wait ends."""
        now = self._clock.now()
        turns.end_waits(tx, turns.due(tx, self._account, now, _PAGE), now)
        turns.end_waits_of_queued(tx, self._account, now)
        next_due = turns.next_due(tx, self._account, now)
        return math.inf if next_due is None else next_due
