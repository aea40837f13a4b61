"""Choosing which conversation goes next. All of an account's outbound waiting is done here."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from functools import partial

from .._model.errors import StoreError
from .._model.intent import Intent
from .._model.log import log
from .._model.options import Priority
from .._runtime.clock import Clock
from .._runtime.tasks import Tasks
from .._runtime.wakeup import Wakeup
from .backlog import Backlog
from .feed import Feed
from .limits import NEW_TASK, Blocker, CallLimiter, Permit, Stoppage
from .lines import Conversation, Line

Advance = Callable[[Conversation], Awaitable[Blocker | None]]
"""Takes a conversation's head as far as one platform call. None once that head has settled."""

_MOST_IN_LINE = 256
"""Of each priority. Further conversations stay in the store until there is room."""
_REFILL_BELOW = _MOST_IN_LINE // 2
_SECONDS_AFTER_FAILURE = 1
_LONGEST_WAIT_WITH_HEAD = 5


class Scheduler:
    """Starts a task for a conversation only while it has a step to take, `most_tasks` at once.

    The others are data: in the ready line, in the line of what blocks them, parked on a timer, or
    left in the store's backlog.
    """

    def __init__(
        self,
        advance: Advance,
        limits: CallLimiter,
        backlog: Backlog,
        feed: Feed,
        clock: Clock,
        tasks: Tasks,
        most_tasks: int,
    ) -> None:
        self._advance = advance
        self._limits = limits
        self._backlog = backlog
        self._feed = feed
        self._clock = clock
        self._tasks = tasks
        self._free_tasks = self._most_tasks = most_tasks
        self._conversations: dict[str, Conversation] = {}
        self._ready = Line(None)
        self._lines: dict[object, Line] = {}
        # Dicts as ordered sets: the lines that may move now, and those that several wait in.
        self._moving: dict[Line, None] = {}
        self._shared: dict[Line, None] = {}
        self._is_refilling = self._is_failing = False
        limits.lines, limits.on_change = self._lines, self.recheck_stoppages
        feed.on_more = self._dispatch

    @property
    def is_idle(self) -> bool:
        """Nothing is due. The rest waits for a backoff, a cooldown, an outage or an operator."""
        if self._free_tasks < self._most_tasks or self._is_refilling:
            return False
        return all(isinstance(key, Stoppage) for key in self._lines)

    def is_free(self, name: str) -> bool:
        """Whether the conversation has nothing to send, and a task could start at once."""
        return self._free_tasks > 0 and name not in self._conversations

    def when_stopped(self, name: str) -> Wakeup | None:
        """If the conversation is running, what is notified once it is free or has to wait."""
        if not self._is_running(name):
            return None
        conversation = self._conversations[name]
        conversation.on_stop = conversation.on_stop or Wakeup()
        return conversation.on_stop

    def wake(self, name: str, priority: Priority, *, is_pinned: bool = False) -> None:
        """Look at a conversation, whose queue has gained or changed something of this priority."""
        conversation = self._conversations.get(name)
        if conversation is None:
            conversation = Conversation(name, priority, is_pinned=is_pinned)
            self._conversations[name] = conversation
            self._make_ready(conversation)
        else:
            conversation.note_behind(priority)
            conversation.has_news = True
            conversation.is_pinned |= is_pinned
            if conversation.timer:
                conversation.priority = min(conversation.priority, priority)
                self._unpark(conversation)
            elif (line := conversation.line) and priority < conversation.priority:
                line.remove(conversation)
                conversation.priority = priority
                line.add(conversation)
        self._dispatch()

    def end_wait(self, name: str) -> None:
        """Have a conversation look again at its head, of which something new is known."""
        if conversation := self._conversations.get(name):
            conversation.has_news = True
            if conversation.timer:
                self._unpark(conversation)
            elif (line := conversation.line) and isinstance(line.key, Stoppage):
                self._leave(line, conversation)
                self._make_ready(conversation)
            self._dispatch()

    def wake_all(self) -> None:
        """Look at everything that the store has queued."""
        for conversation in list(self._conversations.values()):
            self.wake(conversation.name, conversation.priority)
        for priority in Priority:
            self._backlog.add(priority)
        self._feed.look_again()

    def admit(self, conversation: Conversation, *, is_spare: bool) -> bool:
        """Take in a conversation that `is_free`, and say whether it has a permit.

        If it has, a task is kept for it until `run` is called. Otherwise it waits.
        """
        name = conversation.name
        self._conversations[name] = conversation
        answer = self._limits.ask(
            conversation.operation, name, is_newcomer=not is_spare, spare=is_spare
        )
        if isinstance(answer, Permit):
            conversation.permit = answer
            self._free_tasks -= 1
            return True
        if is_spare:
            self._make_ready(conversation)
        else:
            self._wait(conversation, answer)
        self._dispatch()
        return False

    def run(self, conversation: Conversation) -> None:
        conversation.has_news = False
        self._tasks.start(self._advance_one(conversation), conversation.context)

    def recheck_stoppages(self) -> None:
        """The account has opened, or a trial has ended."""
        for stoppage in Stoppage:
            if line := self._lines.get(stoppage):
                self._open(line)

    def _dispatch(self) -> None:
        """Start as many conversations as may go now, taking from each moving line in turn."""
        while self._free_tasks and self._moving and not self._tasks.is_stopped:
            line = next(iter(self._moving))
            del self._moving[line]
            if conversation := line.peek():
                self._moving[line] = None
                if self._lets_go(line, conversation):
                    self._free_tasks -= 1
                    self.run(conversation)
        has_more = self._backlog or self._feed.has_more
        if has_more and not self._is_refilling and self._priorities_with_room():
            self._is_refilling = True
            self._tasks.keep(self._refill())

    def _lets_go(self, line: Line, conversation: Conversation) -> bool:
        """Take a conversation from the front of a line, unless it is still blocked."""
        if line is not self._ready:
            answer = self._limits.ask(conversation.operation, conversation.name, skips_lines=True)
            if isinstance(answer, Blocker):
                if answer.line == line.key:
                    self._close(line, self._clock.monotonic() + answer.seconds)
                else:
                    self._leave(line, conversation)
                    self._wait(conversation, answer)
                return False
            conversation.permit = answer
            # A backlog goes evenly, not in bursts that a reply would have to wait out.
            line.opens_at += line.spacing
            if line.spacing and line.opens_at > self._clock.monotonic():
                self._close(line, line.opens_at)
        line.count_turn()
        self._leave(line, conversation)
        return True

    async def _advance_one(self, conversation: Conversation) -> None:
        """It ends before the head's sender wakes, whose next send then finds the chat free."""
        try:
            blocker, self._is_failing = await self._advance(conversation), False
        except (Exception, asyncio.CancelledError) as failure:
            if self._tasks.is_stopped:
                raise
            self._report(failure)
            conversation.has_news, blocker = False, Blocker(_SECONDS_AFTER_FAILURE)
        if blocker is NEW_TASK:
            self._tasks.start(self._advance_one(conversation), conversation.context)
            return
        self._free_tasks += 1
        if permit := conversation.permit:
            conversation.permit = None
            self._limits.release(permit)
        self._place_again(conversation, blocker)
        if conversation.on_stop and not self._is_running(conversation.name):
            conversation.on_stop.notify()

    def _is_running(self, name: str) -> bool:
        conversation = self._conversations.get(name)
        return conversation is not None and not (conversation.line or conversation.timer)

    def _place_again(self, conversation: Conversation, blocker: Blocker | None) -> None:
        behind = conversation.behind
        if blocker is None:
            conversation.forget_head()
        if blocker is None and behind is None:
            del self._conversations[conversation.name]
        else:
            if behind is not None:
                conversation.priority = min(conversation.priority, behind) if blocker else behind
            if blocker and (blocker.line or (blocker.seconds and not conversation.has_news)):
                self._wait(conversation, blocker)
            else:
                self._make_ready(conversation, has_had_turn=True)
        self._dispatch()

    def _make_ready(self, conversation: Conversation, *, has_had_turn: bool = False) -> None:
        # One that has had a turn makes way for those in the store, which have not.
        must_yield = has_had_turn and conversation.priority in self._backlog
        if not self._leaves_in_store(conversation, _REFILL_BELOW if must_yield else _MOST_IN_LINE):
            self._ready.add(conversation)
            self._moving[self._ready] = None

    def _wait(self, conversation: Conversation, blocker: Blocker) -> None:
        # An intent is large, and is kept through a wait only between the parts of a message.
        if (
            blocker.line is None
            or blocker.seconds > _LONGEST_WAIT_WITH_HEAD
            or not conversation.is_pinned
        ):
            conversation.forget_head()
        if blocker.line is None:
            unpark = partial(self._on_timer, conversation)
            conversation.timer = self._clock.call_later(blocker.seconds, unpark)
        elif (line := self._lines.get(blocker.line)) is None:
            line = self._lines[blocker.line] = Line(blocker.line)
            line.spacing = blocker.spacing
            line.add(conversation)
            if isinstance(line.key, Stoppage):
                # It is asked about once more, as it may have ended since the conversation met it.
                self._moving[line] = self._shared[line] = None
            else:
                self._close(line, self._clock.monotonic() + blocker.seconds)
        elif not (
            self._limits.holds_up_all(line.key)
            and self._leaves_in_store(conversation, _MOST_IN_LINE)
        ):
            line.add(conversation)
            self._shared[line] = None

    def _leaves_in_store(self, conversation: Conversation, room: int) -> bool:
        if self._count_in_line(conversation.priority) < room or conversation.is_pinned:
            return False
        del self._conversations[conversation.name]
        # What made it this urgent may have been cancelled, and left only what is less so.
        for priority in Priority:
            if priority >= conversation.priority:
                self._backlog.add(priority)
        return True

    def _count_in_line(self, priority: Priority) -> int:
        """Only those that any other would wait behind, if it were read from the store."""
        in_the_way = (line for line in self._shared if self._limits.holds_up_all(line.key))
        return sum(len(line.waiting[priority]) for line in (self._ready, *in_the_way))

    def _leave(self, line: Line, conversation: Conversation) -> None:
        line.remove(conversation)
        if line is not self._ready and not line.peek():
            del self._lines[line.key]
            self._moving.pop(line, None)
            self._shared.pop(line, None)
            if line.timer:
                line.timer.cancel()

    def _close(self, line: Line, until: float) -> None:
        self._moving.pop(line, None)
        if line.timer:
            line.timer.cancel()
        line.opens_at, line.timer = until, None
        if until < math.inf:
            seconds = until - self._clock.monotonic()
            line.timer = self._clock.call_later(seconds, partial(self._open, line))

    def _open(self, line: Line) -> None:
        line.opens_at = min(line.opens_at, self._clock.monotonic())
        if line in self._shared:
            self._moving[line] = None
        elif conversation := line.peek():
            # Thousands of such lines may open at once, and must not each take turns with the rest.
            self._leave(line, conversation)
            self._make_ready(conversation)
        self._dispatch()

    def _on_timer(self, conversation: Conversation) -> None:
        self._unpark(conversation)
        self._dispatch()

    def _unpark(self, conversation: Conversation) -> None:
        assert conversation.timer
        conversation.timer.cancel()
        conversation.timer = None
        self._make_ready(conversation)

    def _priorities_with_room(self) -> list[Priority]:
        return [
            priority
            for priority in Priority
            if (priority in self._backlog or (priority is Priority.BULK and self._feed.has_more))
            and self._count_in_line(priority) < _REFILL_BELOW
        ]

    async def _refill(self) -> None:
        while priorities := self._priorities_with_room():
            for priority in priorities:
                if priority is Priority.BULK and self._feed.has_more:
                    page = await self._feed.next_page(_REFILL_BELOW, self._look_for_recipients)
                    self._take_in(page)
                if priority in self._backlog:
                    for name in await self._backlog.next_page(priority, _REFILL_BELOW):
                        known = self._conversations.get(name)
                        if known is None or priority < known.priority:
                            self.wake(name, priority)
        self._is_refilling = False

    def _look_for_recipients(self) -> None:
        """A page of them may have been stored unseen, in any conversation."""
        for conversation in self._conversations.values():
            conversation.note_behind(Priority.BULK)
        self._backlog.add(Priority.BULK)

    def _take_in(self, recipients: list[tuple[Intent, bool]]) -> None:
        """An intent that is alone in its conversation need not be read back."""
        for intent, is_alone in recipients:
            name = intent.conversation
            if is_alone and name not in self._conversations:
                self._conversations[name] = conversation = Conversation(name, intent.priority)
                conversation.head = intent
                self._make_ready(conversation)
            else:
                self.wake(name, intent.priority)
        self._dispatch()

    def _report(self, failure: BaseException) -> None:
        if not self._is_failing:
            self._is_failing = True
            traceback = None if isinstance(failure, StoreError) else failure
            log.error("A conversation is waiting: %s", failure, exc_info=traceback)
