"""Claiming an account's ready turns from the store, while there are slots for their handlers."""

import asyncio
import math
from collections.abc import Callable
from functools import partial

from .._runtime.clock import Clock
from .._runtime.slot import Slot
from .._runtime.tasks import Tasks
from .._runtime.wakeup import Wakeup, poll_until
from .._store import claims, signals, turns
from .._store.claims import Claim, Claimant
from .._store.commits import Commit
from .._store.holding import HolderStore
from .._store.questions import Asked
from .._store.signals import Signal, Topic
from .handler_limit import HandlerLimit
from .options import ServeOptions
from .questions import QuestionBoard
from .reply import Replies
from .run import Ending, Run
from .runner import Outcome, TurnRunner
from .typist import Typist

_SECONDS_AFTER_FAILED_CLAIM = 0.2


class Executor:
    """A turn that waits is a row. Only a run has a task: its handler, or the storing of its end.

    Args:
        on_due: Held while this process admits the account's events. It is told of each wait.
    """

    def __init__(
        self,
        options: ServeOptions,
        store: HolderStore,
        runner: TurnRunner,
        typist: Typist,
        board: QuestionBoard,
        limit: HandlerLimit,
        on_due: Slot[Callable[[float], None]],
        clock: Clock,
        tasks: Tasks,
        handlers: Tasks,
    ) -> None:
        self.store = store
        self._options = options
        self._account = store.account
        self._runner = runner
        self._typist = typist
        self._board = board
        self._limit = limit
        self._on_due = on_due
        self._clock = clock
        self._tasks = tasks
        self._handlers = handlers
        self._runs: dict[int, Run] = {}
        self._slots_to_pass_on: int | None = None
        self._claims_in_flight = 0
        self._looks = 0
        """How often there has been reason to think that a turn is ready."""
        self._has_lost_claims = False
        self._is_stopping = False
        self._news = Wakeup()
        self._news_read = 0

    @property
    def is_idle(self) -> bool:
        """No turn runs here. Those that wait for a person's answer do not count."""
        is_looking = self._claims_in_flight or self._news_read < self._news.count
        return not (is_looking or self._has_lost_claims) and self._is_at_rest()

    @property
    def is_admitting(self) -> bool:
        """This process also admits the account's events, and so hears of everything at once."""
        return self._on_due.value is not None

    @property
    def uses_callbacks(self) -> bool:
        """A reply that is being written could not follow the account to another owner."""
        running = (run for run in self._runs.values() if not run.is_waiting_for_a_person)
        return any(run.events[-1].has_callback for run in running)

    def look_for_turns(self) -> None:
        """Claim what is ready, in the same commit as the write that has just been queued."""
        self._looks += 1
        if not (self._is_stopping or self._has_lost_claims):
            self._limit.request(self._account, self._claim)

    def look_for_news(self) -> None:
        """Somebody else may have interrupted one of these runs, or answered its question."""
        if self._runs or self._claims_in_flight:
            self._news.notify()

    def note_account_moved(self) -> None:
        """Have the next owner acknowledge what ran here before this process knew of the move."""
        signal = signals.add([Signal(self._account, Topic.HOLDERS)])
        self._tasks.start(self.store.write_until_committed(signal))

    def interrupt(self, turn: int) -> None:
        if run := self._runs.get(turn):
            run.cancel(Ending.INTERRUPTED)

    def note_answer(self, asked: Asked) -> None:
        if not self._board.note_answer(asked.tag):
            # Its turn may be far back in its thread, and the person should see the effect now.
            self._tasks.start(self._board.close(asked))

    async def keep_reading_news(self) -> None:
        interrupted = partial(turns.interrupted, account=self._account)
        while True:
            await self._news.wait(self._news_read)
            seen = self._news.count
            for turn in await self.store.write_until_committed(interrupted):
                self.interrupt(turn)
            await self._board.look_for_answers()
            self._news_read = seen

    def stop_claiming(self) -> None:
        """Call this before the holder leaves, since nobody would put back a later claim."""
        self._is_stopping = True
        self._limit.withdraw(self._account)

    async def let_turns_finish(self) -> None:
        """Start no more, and give those that run `grace` seconds."""
        self.stop_claiming()
        with self._clock.timeout(self._options.grace):
            await poll_until(self._is_at_rest, math.inf, every=0.01)

    def _is_at_rest(self) -> bool:
        return all(run.is_waiting_for_a_person for run in self._runs.values())

    def _claim(self, slots: int) -> None:
        self._claims_in_flight += 1
        busy = {run.claim.thread.conversation for run in self._runs.values() if run.has_slot}
        room_for_busy = self._limit.how_many_for_busy_chats(slots)
        claimant = Claimant(
            self._account, self.store.holder, slots, room_for_busy, busy, self.is_admitting
        )
        commit = self.store.write(claims.claim(claimant))
        commit.then(partial(self._on_claimed, commit, claimant, self._looks))

    def _on_claimed(self, commit: Commit[list[Claim]], claimant: Claimant, looks: int) -> None:
        self._claims_in_flight -= 1
        claimed, slots = [] if commit.error else commit.value, claimant.room
        if commit.error:
            self._recover_lost_claims()
        if self._is_stopping:
            # The holder puts these turns back when it leaves.
            claimed = []
        if len(claimed) == slots:
            self.look_for_turns()
        elif looks == self._looks:
            self._limit.withdraw(self._account)
        if claimant.room_for_busy <= len(claimed) < slots:
            self._limit.tell_when_busy_chats_fit(self._account, self.look_for_turns)
        if claimed:
            self._begin(claimed)
        self._limit.give_back(self._account, slots - len(claimed))

    def _begin(self, claimed: list[Claim]) -> None:
        handlers: dict[Run, asyncio.Task[Outcome]] = {}
        pass_slots_on = self._pass_slots_on
        for claim in claimed:
            run = Run(claim, self._options, self._limit, pass_slots_on, self._clock)
            self._runs[claim.id] = run
            replies = self._runner.replies_for(run)
            if self._runner.needs_handler(run):
                handlers[run] = self._start_handler(run, replies)
            else:
                self._on_handler_ended(run, replies, None)
        # This runs after the handlers' first steps, so one that answers at once needs no timer.
        asyncio.get_running_loop().call_soon(self._watch_all, handlers)

    def _start_handler(self, run: Run, replies: Replies) -> asyncio.Task[Outcome]:
        task = self._handlers.start(
            self._runner.call_handler(run, replies),
            self._options.context.copy(),
            then=partial(self._on_handler_ended, run, replies),
        )
        run.begin(task)
        run.on_over.append(replies.stop_preview)
        return task

    def _watch_all(self, handlers: dict[Run, asyncio.Task[Outcome]]) -> None:
        for run, handler in handlers.items():
            self._watch(run, handler)

    def _watch(self, run: Run, handler: asyncio.Task[Outcome]) -> None:
        if handler.done():
            run.end()
        else:
            handler.add_done_callback(lambda _: run.end())
            run.restart_timeout()
            self._typist.accompany(run)

    def _on_handler_ended(
        self, run: Run, replies: Replies, handler: asyncio.Task[Outcome] | None
    ) -> None:
        self._tasks.keep(self._record_end(run, replies, handler))

    async def _record_end(
        self, run: Run, replies: Replies, handler: asyncio.Task[Outcome] | None
    ) -> None:
        due_at = await self._runner.record_end(run, replies, handler)
        if self._runs.get(run.claim.id) is run:
            del self._runs[run.claim.id]
        if due_at is not None and self._on_due.value:
            self._on_due.value(due_at)

    def _pass_slots_on(self, count: int) -> None:
        # A slot is given back just after the write that frees the thread is queued, so that
        # claiming the thread's next turn shares that commit.
        if self._slots_to_pass_on is None:
            self._slots_to_pass_on = 0
            asyncio.get_running_loop().call_soon(self._give_slots_back)
        self._slots_to_pass_on += count

    def _give_slots_back(self) -> None:
        count, self._slots_to_pass_on = self._slots_to_pass_on or 0, None
        self.look_for_turns()
        self._limit.give_back(self._account, count)

    def _recover_lost_claims(self) -> None:
        """A commit that seemed to fail may have claimed turns, which nobody would then run."""

        async def put_back() -> None:
            await self._clock.sleep(_SECONDS_AFTER_FAILED_CLAIM)
            await poll_until(lambda: not self._claims_in_flight, math.inf)
            holder, running = self.store.holder, list(self._runs)
            await self.store.write_until_committed(
                lambda tx: turns.put_back(tx, self._account, holder, but=running)
            )
            self._has_lost_claims = False
            self.look_for_turns()

        if not self._has_lost_claims:
            self._has_lost_claims = True
            self._limit.withdraw(self._account)
            self._tasks.keep(put_back())
