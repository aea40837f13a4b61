"""Showing that the bot is typing, for as long as a handler runs."""

from .._model.event import ON_REQUEST
from .._model.part import Operation
from .._model.profile import Capability
from .._outbound.limits import CallLimiter, Permit
from .._plugins.channel import Channel
from .._plugins.context import Context
from .._plugins.guard import HookFailed
from .._runtime.tasks import Tasks
from .run import Run

# A handler that answers sooner than this causes no typing call.
_FIRST_AFTER = 0.3


class Typist:
    """Typing is worth no waiting: when a call cannot go at once, it is left out."""

    def __init__(
        self, channel: Channel, context: Context, limits: CallLimiter, tasks: Tasks
    ) -> None:
        self._channel = channel
        self._context = context
        self._limits = limits
        self._tasks = tasks

    def accompany(self, run: Run) -> None:
        def begin() -> None:
            run.on_over.append(self._tasks.start(self._keep_typing(run)).cancel)

        event = run.events[-1]
        is_awaited = not (event.has_callback or event.is_private or event.kind in ON_REQUEST)
        if is_awaited and Capability.TYPING in self._channel.capabilities:
            run.on_over.append(self._context.clock.call_later(_FIRST_AFTER, begin).cancel)

    async def _keep_typing(self, run: Run) -> None:
        event, channel = run.events[-1], self._channel
        while Capability.TYPING in channel.capabilities_in(event.conversation):
            if run.is_waiting_for_a_person:
                # A thousand open questions should not hold a thousand tasks more.
                run.on_resumed = lambda: self.accompany(run)
                return
            permit = self._limits.ask(Operation.TYPING, event.conversation, spare=True)
            if isinstance(permit, Permit):
                self._limits.use(permit)
                try:
                    await channel.typing(event.conversation, event.thread, self._context)
                except HookFailed as failed:
                    self._limits.apply_failure(failed.failure, event.conversation)
                finally:
                    self._limits.release(permit)
            await self._context.clock.sleep(channel.profile.typing_interval)
