"""When a shard may identify: Discord limits session starts by the second, and by the day."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from msglife_core.sdk import Context, FailureKind, Inbox, Json, PlatformError

from .client import Client
from .shard import Shard

_IDENTIFIED_AT = "identified_at"
_INTERVAL = 5
_RESERVED_SHARE = 0.1


class SessionStarts:
    """Lets the shards identify one at a time, in the order that they ask."""

    def __init__(self, client: Client, inbox: Inbox, context: Context) -> None:
        self._client = client
        self._inbox = inbox
        self._clock = context.clock
        self._state = context.state
        self._starting = asyncio.Lock()
        self._before_this_run: float = context.state.get(_IDENTIFIED_AT, 0)
        self._latest_by_bucket: dict[int, float] = {}

    @asynccontextmanager
    async def start(self, shard: Shard) -> AsyncIterator[str]:
        """Give the Gateway's URL when it is time. Leave the block once the identify is sent."""
        async with self._starting:
            gateway = await self._client.read("/gateway/bot")
            budget = gateway["session_start_limit"]
            self._require_spare(budget)
            bucket = shard.index % budget.get("max_concurrency", 1)
            latest = self._latest_by_bucket.get(bucket, self._before_this_run)
            if (elapsed := abs(self._clock.now() - latest)) < _INTERVAL:
                await self._clock.sleep(_INTERVAL - elapsed)
            await self._inbox.accept([], state={_IDENTIFIED_AT: self._clock.now()})
            try:
                yield gateway["url"]
            finally:
                self._latest_by_bucket[bucket] = self._clock.now()

    def _require_spare(self, budget: Json) -> None:
        """Discord resets the token of a bot that uses up its daily session starts.

        A tenth is never touched, and from halfway what is left is spread over the day, so
        that a crash loop slows down instead of ending in hours of silence.
        """
        resets_in = budget["reset_after"] / 1000
        spare = budget["remaining"] - budget["total"] * _RESERVED_SHARE
        elapsed = abs(self._clock.now() - self._state.get(_IDENTIFIED_AT, 0))
        if spare < 1 or budget["remaining"] < budget["total"] / 2:
            wait = resets_in if spare < 1 else resets_in / spare - elapsed
            if spare < 1 or wait > 0:
                detail = (
                    f"only {budget['remaining']} of today's Gateway session starts are left, "
                    f"so the next waits {wait:.0f} s"
                )
                raise PlatformError(FailureKind.TRANSIENT, detail, retry_after=wait)
