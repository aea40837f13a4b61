"""Showing that the bot is typing or at work, for as long as a handler runs."""

from collections.abc import Callable
from functools import partial

from .._model.event import ON_REQUEST
from .._model.profile import Capability
from .._model.requests import ShowTyping
from .._outbound.relay import Relay
from .._plugins.channel import Channel
from .._runtime.clock import Clock
from .._runtime.tasks import Tasks
from .agent_status import AgentStatus
from .run import Run

# A handler that answers sooner than this causes no typing call.
_FIRST_AFTER = 0.3


class Typist:
    """Asks the owner again and again, so that typing follows the account, and ends with a crash."""

    def __init__(self, channel: Channel, relay: Relay, clock: Clock, tasks: Tasks) -> None:
        self._channel = channel
        self._relay = relay
        self._clock = clock
        self._tasks = tasks
        self._status = AgentStatus(relay, channel.profile.call_timeout, clock, tasks)

    def accompany(self, run: Run) -> None:
        event, capabilities = run.events[-1], self._channel.capabilities
        if event.has_callback or event.is_private or event.kind in ON_REQUEST:
            return
        if Capability.TYPING in capabilities:
            self._after_a_moment(run, self._begin_typing)
        if Capability.AGENT_STATUS in capabilities:
            if run.claim.run > 1:
                # A crash may have left the mark, which only the end of a marked run removes.
                self._status.mark(run)
            else:
                self._after_a_moment(run, self._status.mark)

    def _after_a_moment(self, run: Run, begin: Callable[[Run], None]) -> None:
        run.on_over.append(self._clock.call_later(_FIRST_AFTER, partial(begin, run)).cancel)

    def _begin_typing(self, run: Run) -> None:
        run.on_over.append(self._tasks.start(self._keep_typing(run)).cancel)

    async def _keep_typing(self, run: Run) -> None:
        event, channel = run.events[-1], self._channel
        while Capability.TYPING in channel.capabilities_in(event.conversation):
            if run.is_waiting_for_a_person:
                # A thousand open questions should not hold a thousand tasks more.
                run.on_resumed.append(partial(self._after_a_moment, run, self._begin_typing))
                return
            await self._relay.tell(ShowTyping(event.conversation, event.thread))
            await self._clock.sleep(channel.profile.typing_interval)
