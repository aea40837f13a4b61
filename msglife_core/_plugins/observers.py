"""A typed facade over the observers, which awaits each in turn."""

import asyncio
from collections.abc import Iterable

from .._model.errors import ConfigError
from .._model.log import log
from .._model.message import Message
from .._model.secret import Redactor
from .._runtime.cancelling import is_stopped
from .._runtime.clock import Clock
from .guard import Guard, HookFailed
from .hookspecs import ObserverHooks
from .manager import hooks_of, takes
from .settings import with_full_stop

SECONDS_TO_ANSWER = 30


class Observers:
    """A host's observers."""

    def __init__(self, plugins: Iterable[object], clock: Clock) -> None:
        plugins = list(plugins)
        try:
            self._hooks = hooks_of(ObserverHooks, plugins)
        except TypeError as error:
            raise ConfigError(with_full_stop(f"An observer is not valid: {error}")) from None
        marked = [plugin for impls in self._hooks.values() for plugin, _ in impls]
        for plugin in plugins:
            if not any(plugin is other for other in marked):
                name = type(plugin).__name__
                raise ConfigError(f"The observer {name} has no method marked with @hookimpl.")
        self.hooks = frozenset(name for name, impls in self._hooks.items() if impls)
        """The names of the hooks that some observer implements."""
        self.read_undelivered = any(
            takes(h, "message") for _, h in self._hooks["message_undelivered"]
        )
        self._clock = clock
        self._guard = Guard(Redactor())

    async def message_sending(self, to: str, message: Message, *, is_preview: bool) -> Message:
        """Raises what an observer raises, since the message must then not go out."""
        for plugin, hook in self._hooks["message_sending"]:
            try:
                replacement = await self._guard.run(
                    self._clock,
                    SECONDS_TO_ANSWER,
                    hook,
                    to=to,
                    message=message,
                    is_preview=is_preview,
                )
            except HookFailed as failed:
                failed.cause.add_note(f"In the observer {type(plugin).__name__}.")
                raise (failed.cause if isinstance(failed.cause, Exception) else failed) from None
            if not isinstance(replacement, Message | None):
                raise TypeError("message_sending must return a Message or None.")
            message = replacement or message
        return message

    async def tell(self, hook_name: str, **arguments: object) -> bool:
        """Run any of the other hooks, in a task that has no other job. False if one failed."""
        task, all_heard = asyncio.current_task(), True
        assert task
        for plugin, hook in self._hooks[hook_name]:
            try:
                await self._guard.run(self._clock, SECONDS_TO_ANSWER, hook, **arguments)
                if task.cancelling():
                    await asyncio.sleep(0)
            except (HookFailed, asyncio.CancelledError) as error:
                if is_stopped(task):
                    raise
                # An observer that cancels its own task must not silence the next one.
                task.uncancel()
                name, cause = type(plugin).__name__, getattr(error, "cause", error)
                log.error("The observer %s failed in %s.", name, hook_name, exc_info=cause)
                all_heard = False
        return all_heard
