"""Whether a push can reach a person.

LINE accepts a push to somebody who has blocked the bot or deleted their account, and shows
them nothing. It does refuse the bot their profile.
"""

import math
from contextlib import suppress

from cachetools import LRUCache

from msglife_core.sdk import Event, FailureKind, PlatformError, not_posted

from . import chats
from .client import Client

_TRUSTED_FOR = 60
_MOST_REMEMBERED = 10_000
_LONGEST_LOOKUP = 5


class Recipients:
    """Somebody who has just written, or was just looked up, is not looked up again."""

    def __init__(self) -> None:
        self._seen_at = LRUCache[str, float](_MOST_REMEMBERED)

    def note_event(self, event: Event) -> None:
        if event.is_group or not event.sent_at:
            return
        if event.raw["type"] == "unfollow":
            self._seen_at.pop(event.conversation, None)
        elif event.route:
            self._seen_at[event.conversation] = event.sent_at

    async def require_reachable(self, conversation: str, client: Client, now: float) -> None:
        """Raise only on LINE's word. A lookup that fails must not hold up the push."""
        is_fresh = abs(now - self._seen_at.get(conversation, -math.inf)) < _TRUSTED_FOR
        if is_fresh or chats.is_group(conversation):
            return
        is_gone = False
        with suppress(PlatformError):
            is_gone = await client.lacks_profile(conversation, timeout=_LONGEST_LOOKUP)
        if is_gone:
            raise not_posted(
                "LINE would not deliver it: the person has blocked the bot, has never added it, "
                "or does not exist",
                FailureKind.NOT_FOUND,
                recipient_gone=True,
            )
        self._seen_at[conversation] = now
