"""Importing the handler that a command names as module:function."""

import inspect
import pkgutil
import sys
from importlib import import_module
from operator import attrgetter
from pathlib import Path

from .. import ConfigError, Handler, Turn
from ..sdk import did_you_mean


def load_handler(name: str | None) -> Handler:
    # This also finds the plugins that the configuration names, and the handler's later imports.
    sys.path.insert(0, str(Path.cwd()))
    return _import_handler(name) if name else _echo


async def _echo(turn: Turn) -> str | None:
    return turn.text or None


def _import_handler(name: str) -> Handler:
    module_name, _, attribute = name.partition(":")
    module_name = module_name.removesuffix(".py").removeprefix("./").replace("/", ".")
    if not (attribute and all(module_name.split("."))):
        raise ConfigError(f"{name!r} is not a handler; write module:function, like bot:answer.")
    try:
        module = import_module(module_name)
    except ModuleNotFoundError as error:
        # Any other failure is in the module's own code, and its traceback is wanted.
        if not f"{module_name}.".startswith(f"{error.name}."):
            raise
        here = (found.name for found in pkgutil.iter_modules(["."]))
        hint = did_you_mean(module_name, here)
        raise ConfigError(f"There is no module {module_name!r} in {Path.cwd()}{hint}") from None
    try:
        handler: Handler = attrgetter(attribute)(module)
    except AttributeError:
        hint = did_you_mean(attribute, (k for k, v in vars(module).items() if _is_async(v)))
        raise ConfigError(f"The module {module_name} has no {attribute!r}{hint}") from None
    # A decorator's plain wrapper may still return a coroutine.
    if not callable(handler) or (inspect.isfunction(handler) and _is_plain(handler)):
        raise ConfigError(f"{name} must be an `async def` function that takes a turn.")
    return handler


def _is_async(function: object) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)


def _is_plain(function: Handler) -> bool:
    return not (_is_async(function) or hasattr(function, "__wrapped__"))
