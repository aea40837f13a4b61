"""What one call of `serve` asks for, shared by all of its accounts."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from contextvars import Context, copy_context
from inspect import iscoroutinefunction, signature
from typing import Any, Literal, TypeAlias

from attrs import field, frozen

from .._model.errors import ConfigError
from .._model.event import ON_REQUEST, Event, EventKind
from .._model.log import log
from .._model.secret import Redactor
from .._plugins.guard import Guard
from .._store.inbox import indexable
from .._store.threads import Thread

Interrupt: TypeAlias = str | Collection[str] | Callable[[Event], bool]
Scope: TypeAlias = Literal["thread", "conversation"]

FAILURE_NOTICE_TEXT = "Sorry, something went wrong and I could not answer that."
_GUARD = Guard(Redactor())
# These limits hold on every platform that has a menu of commands.
_COMMAND_NAME = re.compile(r"[a-z0-9_]{1,32}")
_LONGEST_DESCRIPTION = _MOST_COMMANDS = 100
_CAN_INTERRUPT = (EventKind.MESSAGE, EventKind.CLICK)


def _requested_kinds(given: str | Iterable[str]) -> frozenset[EventKind]:
    names = [given] if isinstance(given, str) else list(given)
    if unknown := [name for name in names if name not in list(ON_REQUEST)]:
        raise ValueError(f"events takes {', '.join(sorted(ON_REQUEST))}, not {unknown[0]!r}.")
    return frozenset(map(EventKind, names))


def _menu(given: Mapping[str, str] | None) -> Mapping[str, str] | None:
    if given is None:
        return None
    if not (isinstance(given, Mapping) and len(given) <= _MOST_COMMANDS):
        raise ValueError(f"commands is a dict of up to {_MOST_COMMANDS} names and descriptions.")
    menu = {str(name).removeprefix("/"): description for name, description in given.items()}
    for name, description in menu.items():
        if not _COMMAND_NAME.fullmatch(name):
            raise ValueError(f"A command's name is 1 to 32 of a-z, 0-9 and _, not {name!r}.")
        is_text = isinstance(description, str) and description.strip()
        if not is_text or len(description) > _LONGEST_DESCRIPTION:
            raise ValueError(f"Describe /{name} in 1 to {_LONGEST_DESCRIPTION} characters.")
    return menu


@frozen(eq=False, kw_only=True)
class ServeOptions:
    """The arguments of `Host.serve`, checked."""

    handler: Callable[[Any], Any]
    interrupt: Interrupt | None
    events: frozenset[EventKind] = field(converter=_requested_kinds)
    commands: Mapping[str, str] | None = field(converter=_menu)
    scope: Scope
    attempts: int
    timeout: float
    concurrency: int
    debounce: float
    prefix: str
    failure_notice: str
    grace: float
    context: Context = field(factory=copy_context)
    """The context variables of `serve`'s caller. Each run starts from a copy."""

    def __attrs_post_init__(self) -> None:
        # Checked now, or the first message would find the mistake and get no answer.
        numbers = (self.attempts, self.concurrency, self.timeout)
        if not all(isinstance(number, int | float) and number > 0 for number in numbers):
            raise ValueError("attempts, concurrency and timeout must be positive numbers.")
        if self.scope not in ("thread", "conversation"):
            raise ValueError(f"scope is 'thread' or 'conversation', not {self.scope!r}.")
        try:
            signature(self.handler, follow_wrapped=False).bind("turn")
        except TypeError:
            raise ConfigError(
                "A handler must be an `async def` function that takes a turn."
            ) from None
        except ValueError:
            """A compiled handler has no signature to check."""
        if iscoroutinefunction(self.interrupt):
            raise ConfigError("A test for an interrupt must be a plain function, not `async def`.")

    def thread_of(self, account: str, event: Event) -> Thread:
        name = event.thread if self.scope == "thread" else None
        return Thread(account, event.conversation, indexable(name) if name else "")

    def is_interrupt(self, event: Event) -> bool:
        test = self.interrupt
        if test is None or event.kind not in _CAN_INTERRUPT:
            return False
        if callable(test):
            try:
                return _GUARD.around(lambda: bool(test(event)))()
            except Exception as error:
                log.error("The test for an interrupt failed on event %s: %s", event.id, error)
                return False
        commands = [test] if isinstance(test, str) else test
        # In groups, clients add the bot's name to a command: /stop@some_bot.
        return event.text.strip().partition("@")[0].casefold() in map(str.casefold, commands)
