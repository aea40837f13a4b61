"""pluggy, set up so that a misspelt hook fails at once."""

from collections.abc import Iterable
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


async def settled(answer: Any) -> Any:
    """The answer of a hook, whether it is a plain function or a coroutine."""
    return await answer if isawaitable(answer) else answer
