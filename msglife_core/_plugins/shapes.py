"""Refusing a hook that would not work as it is written, with the line to write instead."""

import difflib
import inspect
from collections.abc import Callable, Collection
from inspect import Parameter
from typing import Any

import pluggy

from .hookspecs import PROJECT
from .settings import did_you_mean

_ASYNC_GENERATORS = ("open", "fetch_media")
_MAY_YIELD = ("lacks", "rates", "echo_keys")


def is_specification(member: object) -> bool:
    return hasattr(member, f"{PROJECT}_spec")


def check_marked(plugin: object, hooks: Collection[str]) -> None:
    """`hooks` are those for which pluggy found nothing in the plugin."""
    for name in hooks:
        member = inspect.getattr_static(plugin, name, None)
        # A class may inherit from the specifications, for a type checker's sake.
        if inspect.isroutine(member) and not is_specification(member):
            raise TypeError(
                f"`{name}` is not marked, so it would never run; write @hookimpl above "
                f"`def {name}`, or rename it if it is not that hook"
            )


def check_name(name: str, impl: pluggy.HookImpl, known: Collection[str]) -> None:
    if name not in known and not impl.optionalhook:
        raise TypeError(f"no hook is named `{name}`{did_you_mean(name, known)}")


def check_kind(name: str, impl: pluggy.HookImpl, spec: Callable[..., Any]) -> None:
    """Plain, async or a generator."""
    if impl.wrapper or impl.hookwrapper:
        raise TypeError(f"`{name}` cannot be a wrapper; write @hookimpl")
    # A decorator hides what is beneath it.
    layers = (impl.function, inspect.unwrap(impl.function))
    is_coroutine = any(map(inspect.iscoroutinefunction, layers))
    is_generator = any(map(inspect.isgeneratorfunction, layers))
    is_async_generator = any(map(inspect.isasyncgenfunction, layers))
    if name in _ASYNC_GENERATORS:
        if is_generator or (is_coroutine and not is_async_generator):
            raise TypeError(
                f"`{name}` must be an async generator; write `async def {name}(`, with a `yield`"
            )
    elif (is_coroutine or is_async_generator) and not inspect.iscoroutinefunction(spec):
        raise TypeError(f"`{name}` is never awaited; write `def {name}(`, not `async def`")
    elif is_async_generator or (is_generator and name not in _MAY_YIELD):
        instead = "await inbox.accept(events)" if name == "receive" else "return"
        raise TypeError(f"`{name}` cannot yield; write `{instead}`")


def check_parameters(name: str, function: Callable[..., Any], offered: list[str]) -> None:
    line = f"write `def {name}({', '.join(['self', *offered])})`"
    if inspect.ismethod(function):
        first = next(iter(inspect.signature(function.__func__).parameters), None)
        if first is None or first in offered:
            raise TypeError(f"`{name}` has no self; {line}")
    parameters = inspect.signature(function).parameters
    takes_any_name = any(p.kind is Parameter.VAR_KEYWORD for p in parameters.values())
    left_out = [argument for argument in offered if argument not in parameters]
    for parameter in parameters.values():
        if parameter.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD):
            is_served = takes_any_name
        elif parameter.kind is Parameter.POSITIONAL_ONLY:
            is_served = False
        else:
            has_default = parameter.default is not Parameter.empty
            is_served = parameter.name in offered or (
                has_default and not difflib.get_close_matches(parameter.name, left_out)
            )
        if not is_served:
            raise TypeError(f"`{name}` cannot be given {parameter.name}; {line}")
