"""What every webhook does around its own verifying and parsing."""

import hmac
from collections.abc import Sequence

from .._model.event import Event
from .._model.webhook import WebhookResponse
from .._plugins.context import Inbox


def same_secret(given: str | None, expected: str) -> bool:
    """Compare in constant time. An empty `expected` matches nothing."""
    offered = (given or "").encode(errors="replace")
    return bool(expected) and hmac.compare_digest(offered, expected.encode())


async def accept_webhook(inbox: Inbox, events: Sequence[Event]) -> WebhookResponse:
    """Journal `events`, and answer at the moment that the ack policy names."""
    received = await inbox.accept(events)
    return WebhookResponse(200 if await received.wait() else 503)
