"""pluggy, set up so that a hook of the wrong name or shape fails when it is loaded."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any

import pluggy

from . import shapes
from .hookspecs import PROJECT

Hook = Callable[..., Any]
"""Takes every argument of its specification, by name."""


def names_of(specs: type) -> list[str]:
    return [name for name, member in vars(specs).items() if shapes.is_specification(member)]


def hooks_of(specs: type, plugins: Iterable[object]) -> dict[str, list[tuple[object, Hook]]]:
    """For each hook, the plugins that implement it, in the order in which pluggy would call them.

    Among equals, that is the order given. pluggy's own loop cannot be used, since it would call
    every implementation before any was awaited. Each account has a manager of its own, so that no
    call can reach another's plugin.
    """
    manager, plugins = pluggy.PluginManager(PROJECT), list(plugins)
    for plugin in reversed(plugins):
        manager.register(plugin)
    found: dict[str, list[tuple[object, Hook]]] = {name: [] for name in names_of(specs)}
    # The manager is not given the specifications, since its refusals do not say what to write.
    for name, caller in vars(manager.hook).items():
        for impl in reversed(caller.get_hookimpls()):
            shapes.check_name(name, impl, found)
            if name in found:
                found[name].append((impl.plugin, _bind(name, impl, getattr(specs, name))))
    for plugin in plugins:
        marked = {caller.name for caller in manager.get_hookcallers(plugin) or ()}
        shapes.check_marked(plugin, [name for name in found if name not in marked])
    return found


def takes(hook: Hook, argument: str) -> bool:
    return argument not in getattr(hook, "unwanted", ())


def _bind(name: str, impl: pluggy.HookImpl, spec: Hook) -> Hook:
    function, offered = impl.function, list(inspect.signature(spec).parameters)[1:]
    shapes.check_kind(name, impl, spec)
    shapes.check_parameters(name, function, offered)
    # pluggy passes over keyword-only and defaulted parameters, which would then get nothing.
    parameters = inspect.signature(function).parameters
    unwanted = [name for name in offered if name not in parameters]
    if not unwanted or any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
        return function

    def call_with_fewer(**arguments: object) -> Any:
        for name in unwanted:
            del arguments[name]
        return function(**arguments)

    vars(call_with_fewer)["unwanted"] = unwanted
    return call_with_fewer
