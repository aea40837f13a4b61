"""A typed facade over the observers, which awaits each in the order given."""

from collections.abc import Iterable, Iterator

import pluggy

from .._model.errors import ConfigError
from .._model.event import DropReason, Event
from .._model.log import log
from .._model.message import Message
from .._model.profile import AccountState
from .._model.receipt import Result
from .hookspecs import ObserverHooks
from .manager import manager_for, settled


class Observers:
    def __init__(self, plugins: Iterable[object]) -> None:
        plugins = list(plugins)
        try:
            manager = manager_for(ObserverHooks, plugins)
        except pluggy.PluginValidationError as error:
            raise ConfigError(f"An observer is not valid: {error}") from None
        for plugin in plugins:
            if not manager.get_hookcallers(plugin):
                name = type(plugin).__name__
                raise ConfigError(f"The observer {name} has no method marked with @hookimpl.")
        self._impls = {name: hook.get_hookimpls() for name, hook in vars(manager.hook).items()}
        self.hooks = frozenset(name for name, impls in self._impls.items() if impls)
        """The names of the hooks that some observer implements."""

    async def message_sending(self, to: str, message: Message, *, is_preview: bool) -> Message:
        arguments = {"to": to, "message": message, "is_preview": is_preview}
        for answer in self._answers("message_sending", arguments):
            if (replacement := await settled(answer)) is not None:
                if not isinstance(replacement, Message):
                    raise TypeError("message_sending must return a Message or None.")
                message = arguments["message"] = replacement
        return message

    async def message_sent(self, result: Result) -> None:
        await self._tell("message_sent", result=result)

    async def message_undelivered(self, result: Result) -> bool:
        """False if an observer raised."""
        return await self._tell("message_undelivered", result=result)

    async def inbound_dropped(self, account: str, event: Event, reason: DropReason) -> None:
        await self._tell("inbound_dropped", account=account, event=event, reason=reason)

    async def account_state_changed(self, account: str, state: AccountState, detail: str) -> None:
        await self._tell("account_state_changed", account=account, state=state, detail=detail)

    def _answers(self, hook: str, arguments: dict[str, object]) -> Iterator[object]:
        # pluggy would call them all before any was awaited, and so could not chain them.
        for impl in self._impls[hook]:
            yield impl.function(*(arguments[name] for name in impl.argnames))

    async def _tell(self, hook: str, **arguments: object) -> bool:
        all_heard = True
        for impl in self._impls[hook]:
            try:
                await settled(impl.function(*(arguments[name] for name in impl.argnames)))
            except Exception:
                log.exception("The observer %s failed in %s.", type(impl.plugin).__name__, hook)
                all_heard = False
        return all_heard
