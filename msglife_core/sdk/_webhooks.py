"""What every webhook does around its own verifying and parsing."""

import hmac
from collections.abc import Awaitable, Callable, Mapping, Sequence

from .._model.event import Event
from .._model.failure import FailureKind, PlatformError
from .._model.jsontype import Json
from .._model.webhook import WebhookResponse
from .._plugins.context import Context, Inbox, is_ack_unclaimed

_LOOK_AGAIN_AFTER = 15


def same_secret(given: str | None, expected: str) -> bool:
    """Compare in constant time. An empty `expected` matches nothing."""
    offered = (given or "").encode(errors="replace")
    return bool(expected) and hmac.compare_digest(offered, expected.encode())


async def accept_webhook(
    inbox: Inbox, events: Sequence[Event], *, state: Mapping[str, Json] | None = None
) -> WebhookResponse:
    """Journal `events` with `state`, and answer at the moment that the ack policy names.

    If neither the channel nor the account names one, that is as soon as they are journalled.
    """
    received = await inbox.accept(events, state=state)
    if is_ack_unclaimed.get():
        await received.ack()
    return WebhookResponse(200 if await received.wait() else 503)


async def watch_webhook(
    find_trouble: Callable[[], Awaitable[str | None]],
    inbox: Inbox,
    context: Context,
    *,
    every: float = 60,
) -> None:
    """For `receive`: raise once the bot cannot hear, which from this side looks like a quiet day.

    `find_trouble` asks the platform, and returns a sentence for the operator if something is
    wrong. Core shows that in the account's status, goes on sending, and calls `receive` again.
    """
    while not (trouble := await find_trouble()):
        inbox.alive()
        await context.clock.sleep(every)
    raise PlatformError(FailureKind.TRANSIENT, trouble, retry_after=_LOOK_AGAIN_AFTER)
