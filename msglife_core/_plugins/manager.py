"""pluggy, set up so that a misspelt hook fails at once."""

from collections.abc import Callable, Iterable
from inspect import isawaitable
from typing import Any

import pluggy

from .hookspecs import PROJECT


def manager_for(specs: type, plugins: Iterable[object]) -> pluggy.PluginManager:
    """Each account has a manager of its own, so that no call can reach another's plugin."""
    manager = pluggy.PluginManager(PROJECT)
    manager.add_hookspecs(specs)
    for plugin in plugins:
        manager.register(plugin)
    manager.check_pending()
    return manager


def direct(hook: pluggy.HookCaller) -> Callable[..., Any]:
    """`hook`, without the loop over implementations where there is at most one to call."""
    match hook.get_hookimpls():
        case []:
            return lambda **_: None
        case [only] if not (only.wrapper or only.hookwrapper):
            function, wanted = only.function, only.argnames
            return lambda **arguments: function(*map(arguments.__getitem__, wanted))
    return hook


async def settled(answer: Any) -> Any:
    """The answer of a hook, whether it is a plain function or a coroutine."""
    return await answer if isawaitable(answer) else answer
