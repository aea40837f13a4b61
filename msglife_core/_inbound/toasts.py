"""Answering each click once: with the handler's toast, or else with nothing."""

import asyncio

from .._model.event import Event, EventKind
from .._model.log import log
from .._model.profile import Capability
from .._outbound.limits import CallLimiter, Permit
from .._plugins.channel import Channel
from .._plugins.context import Context
from .._plugins.guard import HookFailed
from .._runtime.tasks import Tasks

# A button may show that it is busy until it is answered, and may take only one answer.
LONGEST_WAIT_FOR_A_TOAST = 3


class Toaster:
    """A toast matters only for a moment, so it is neither stored nor repeated."""

    def __init__(
        self, channel: Channel, context: Context, limits: CallLimiter, tasks: Tasks
    ) -> None:
        self._channel = channel
        self._context = context
        self._limits = limits
        self._tasks = tasks
        self._unanswered: dict[str, asyncio.Event] = {}

    def note_click(self, click: Event, *, starts_turn: bool) -> None:
        if self._takes_toast(click) and click.id not in self._unanswered:
            self._unanswered[click.id] = is_settled = asyncio.Event()
            self._tasks.start(self._answer_unless_toasted(click, is_settled))
            if not starts_turn:
                is_settled.set()

    def end_wait(self, click: Event) -> None:
        """Answer with nothing, unless it has had its answer."""
        if is_settled := self._unanswered.get(click.id):
            is_settled.set()

    async def toast(self, click: Event, text: str) -> bool:
        if not self._takes_toast(click):
            return False
        self.end_wait(click)
        self._unanswered.pop(click.id, None)
        return await self._show(click, text)

    def _takes_toast(self, event: Event) -> bool:
        capabilities = self._channel.capabilities_in(event.conversation)
        return event.kind is EventKind.CLICK and Capability.TOAST in capabilities

    async def _answer_unless_toasted(self, click: Event, is_settled: asyncio.Event) -> None:
        with self._context.clock.timeout(LONGEST_WAIT_FOR_A_TOAST):
            await is_settled.wait()
        if self._unanswered.pop(click.id, None):
            await self._show(click, "")

    async def _show(self, click: Event, text: str) -> bool:
        # It is no message, so the conversation's own waits do not apply.
        permit = self._limits.ask(None, "")
        if not isinstance(permit, Permit):
            return False
        try:
            await self._channel.toast(click, text, self._context)
        except HookFailed as failed:
            log.debug("A click in %s is left unanswered: %s", click.conversation, failed)
            return False
        finally:
            self._limits.release(permit)
        return True
