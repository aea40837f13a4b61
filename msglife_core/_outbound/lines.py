"""The scheduler's data: conversations with something to send, and the lines that they wait in."""

from __future__ import annotations

from contextvars import Context

from attrs import define

from .._model.intent import Intent
from .._model.options import Priority
from .._model.part import Call, Operation
from .._runtime.timers import Timer
from .._runtime.wakeup import Wakeup
from .limits import Permit, Stoppage

_PRIORITIES = tuple(Priority)
# Of every ten turns, one is offered to each lower priority first.
_ORDERS = [_PRIORITIES] * 10
_ORDERS[4] = (Priority.NORMAL, Priority.URGENT, Priority.BULK)
_ORDERS[9] = (Priority.BULK, Priority.URGENT, Priority.NORMAL)


@define(eq=False)
class Conversation:
    """One that has something to send. It is running, in a line, or parked on a timer."""

    name: str
    priority: Priority
    """That of the most urgent intent in its queue."""
    line: Line | None = None
    timer: Timer | None = None
    operation: Operation | None = Operation.SEND
    """What it needs a permit for."""
    permit: Permit | None = None
    is_pinned: bool = False
    """It must stay in memory: its head is underway, or is not in the store."""
    has_news: bool = False
    """Its queue has changed since the present run began."""
    behind: Priority | None = None
    """That of the most urgent intent behind its head. None if nothing is there."""
    head: Intent | None = None
    """Its first intent, when that is known without reading the store."""
    begun: Call | None = None
    """The head's call, if the commit that stored the head also stored its attempt."""
    context: Context | None = None
    """The context variables of whoever sent the head."""
    on_stop: Wakeup | None = None
    """Notified when its task ends, unless another starts at once."""

    def note_behind(self, priority: Priority | None) -> None:
        if priority is not None and (self.behind is None or priority < self.behind):
            self.behind = priority

    def forget_head(self) -> None:
        self.head = self.begun = self.context = None


class Line:
    """Conversations that wait for the same thing, in order of arrival within each priority."""

    __slots__ = ("_turns", "key", "opens_at", "spacing", "timer", "waiting")

    def __init__(self, key: Stoppage | str | None) -> None:
        self.key = key
        self.waiting: tuple[list[Conversation], ...] = ([], [], [])
        self.timer: Timer | None = None
        self.opens_at = 0.0
        self.spacing = 0.0
        self._turns = 0

    def add(self, conversation: Conversation) -> None:
        conversation.line = self
        self.waiting[conversation.priority].append(conversation)

    def remove(self, conversation: Conversation) -> None:
        conversation.line = None
        self.waiting[conversation.priority].remove(conversation)

    def peek(self) -> Conversation | None:
        """Whose turn it is: the most urgent, but for a tenth of the turns for each lower class."""
        for priority in _ORDERS[self._turns % len(_ORDERS)]:
            if self.waiting[priority]:
                return self.waiting[priority][0]
        return None

    def count_turn(self) -> None:
        self._turns += 1
