"""One task for each conversation that has work, and a cap on how many are at it."""

from collections import OrderedDict, deque
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from anyio.abc import TaskGroup

from .._model.clock import Clock
from .._model.errors import StoreError
from .._model.log import log
from .._rules.backoff import backoff
from .bell import Bell

MOST_LANES_AT_WORK = 512
_MOST_SPARE_TASKS = 64


class Lane:
    __slots__ = ("bell", "conversation", "is_aside", "seen")

    def __init__(self, conversation: str) -> None:
        self.conversation = conversation
        self.bell = Bell()
        """Rings when the conversation may have changed in the store."""
        self.seen = 0
        """`bell.rings` as of the last look at the store."""
        self.is_aside = False


Step = Callable[[Lane], Awaitable[None]]


class Lanes:
    """Calls `step` for a conversation until it has seen every ring of its bell.

    Conversations beyond the cap wait by name only, so a backlog is never in memory.
    """

    def __init__(self, tasks: TaskGroup, clock: Clock, step: Step) -> None:
        self.active: dict[str, Lane] = {}
        self._tasks = tasks
        self._clock = clock
        self._step = step
        self._waiting: OrderedDict[str, None] = OrderedDict()
        self._spare_tasks: list[Bell] = []
        self._handed_over: deque[tuple[Lane, Step]] = deque()
        self._at_work = 0
        self._stopped = False

    def is_free(self, conversation: str) -> bool:
        """Whether the conversation has no work, and a lane could start at once."""
        has_room = self._at_work < MOST_LANES_AT_WORK and not self._stopped
        return has_room and conversation not in self.active and conversation not in self._waiting

    def wake(self, conversation: str) -> None:
        if lane := self.active.get(conversation):
            lane.bell.ring()
        elif self.is_free(conversation):
            self.start(conversation, self._step)
        else:
            self._waiting[conversation] = None

    def start(self, conversation: str, first_step: Step) -> None:
        lane = self.active[conversation] = Lane(conversation)
        self._at_work += 1
        if self._spare_tasks:
            self._handed_over.append((lane, first_step))
            self._spare_tasks.pop().ring()
        else:
            self._tasks.start_soon(self._run_lanes, lane, first_step)

    def stop(self) -> None:
        """Take no further steps."""
        self._stopped = True

    @contextmanager
    def aside(self, lane: Lane) -> Iterator[None]:
        """Give up the lane's place for a long wait, so that its trouble delays no other."""
        lane.is_aside = True
        self._make_room()
        try:
            yield
        finally:
            lane.is_aside = False
            self._at_work += 1

    async def rest(self, lane: Lane, seconds: float) -> bool:
        """Wait aside. False if the bell cut it short."""
        with self.aside(lane):
            return not await lane.bell.wait_at_most(self._clock, seconds, lane.seen)

    async def _run_lanes(self, lane: Lane, first_step: Step) -> None:
        """Stays for another lane, since starting a task costs a tenth of a send."""
        next_job = Bell()
        await self._run(lane, first_step)
        while len(self._spare_tasks) < _MOST_SPARE_TASKS and not self._stopped:
            self._spare_tasks.append(next_job)
            await next_job.wait()
            await self._run(*self._handed_over.popleft())

    async def _run(self, lane: Lane, step: Step) -> None:
        failures = 0
        try:
            while not self._stopped or step is not self._step:
                try:
                    await step(lane)
                except Exception as error:
                    failures += 1
                    if failures == 1:
                        unexpected = not isinstance(error, StoreError)
                        log.error("A conversation is waiting: %s", error, exc_info=unexpected)
                    await self._clock.sleep(backoff(failures, self._clock.jitter(), longest=5))
                    lane.bell.ring()
                step = self._step
                if lane.seen == lane.bell.rings:
                    break
                if self._waiting and self._at_work >= MOST_LANES_AT_WORK:
                    self._waiting[lane.conversation] = None
                    break
        except BaseException:
            self._stopped = True
            raise
        finally:
            del self.active[lane.conversation]
            self._make_room()

    def _make_room(self) -> None:
        self._at_work -= 1
        if self._waiting and self._at_work < MOST_LANES_AT_WORK and not self._stopped:
            conversation, _ = self._waiting.popitem(last=False)
            self.start(conversation, self._step)
