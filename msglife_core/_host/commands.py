"""Registering the commands of `serve` with a platform."""

from collections.abc import Mapping

from .._model.failure import FailureKind
from .._model.log import log
from .._plugins.channel import Channel
from .._plugins.context import Context
from .._plugins.guard import HookFailed
from .._plugins.lifecycle import Lifecycle
from .._rules.backoff import backoff

_PASSING = (FailureKind.TRANSIENT, FailureKind.RATE_LIMIT, FailureKind.UNKNOWN)
_MOST_TRIES = 10


async def register_commands(
    commands: Mapping[str, str], channel: Channel, context: Context, lifecycle: Lifecycle
) -> None:
    """A bot works without its menu, so a failure is only reported."""
    for tries in range(1, _MOST_TRIES + 1):
        await lifecycle.changed.until(lambda: lifecycle.is_open)
        try:
            return await channel.register_commands(commands, context)
        except HookFailed as failed:
            failure = failed.failure
        if failure.kind not in _PASSING or tries == _MOST_TRIES:
            break
        await context.clock.sleep(failure.retry_after or backoff(tries, context.clock.jitter()))
    log.warning("Account %s cannot register its commands: %s", context.account, failure.detail)
    return None
