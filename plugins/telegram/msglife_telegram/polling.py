"""Receiving by long polling.

Telegram keeps the cursor: it gives every update again until an offset confirms it. So no
offset is stored, and each is sent once. One kept for longer could destroy new updates,
because their ids start anew, possibly lower, after an idle week.
"""

import logging
from collections.abc import Sequence
from itertools import takewhile

from attrs import Factory, define

from msglife_core.sdk import Context, FailureKind, Inbox, Json, PlatformError
from msglife_core.sdk.http import Response

from .client import Client
from .errors import TelegramError
from .inbound import allowed_updates, date_of, events_of
from .settings import Settings

log = logging.getLogger("msglife.telegram")

_BATCH = 100
_GRACE_SECONDS = 10
_ASSUMED_CLOCK_ERROR = 60
# While an update is unconfirmed, a poll returns at once instead of waiting for the next.
_PAUSE_WHILE_UNCONFIRMED = 1


@define
class Poller:
    """Fetches updates, journals them, and confirms them when the ack policy allows."""

    _client: Client
    _settings: Settings
    _inbox: Inbox
    _context: Context
    _acked: dict[int, bool] = Factory(dict)
    """For each update that is journalled and not yet confirmed, whether it may be."""

    async def run(self) -> None:
        offset, wait = None, 0  # The first poll does not wait, so that health shows at once.
        while True:
            updates, _ = await self._fetch(offset, wait)
            await self._journal([u for u in updates if u["update_id"] not in self._acked])
            self._inbox.alive()
            offset, wait = self._confirm(updates), self._settings.poll_timeout
            if self._acked and updates:
                await self._context.clock.sleep(_PAUSE_WHILE_UNCONFIRMED)

    async def skip_history(self, started_at: float) -> None:
        """Discard the updates that are provably older than `started_at`, and no others."""
        offset = None
        while True:
            updates, response = await self._fetch(offset, wait=0)
            start = self._by_telegrams_clock(started_at, response)
            # Dates are rounded down. Updates are in order, so this judges undated ones too.
            old = [u for u in updates if (date := date_of(u)) is not None and date + 1 <= start]
            if not old:
                return
            offset = old[-1]["update_id"] + 1
            count = updates.index(old[-1]) + 1
            log.info(
                "%s skips %d updates from before its first start", self._context.account, count
            )

    def _by_telegrams_clock(self, moment: float, response: Response) -> float:
        """If this machine's clock ran ahead, new messages would look old."""
        if date := response.date:
            return date - (self._context.clock.now() - moment)
        return moment - _ASSUMED_CLOCK_ERROR

    async def _fetch(self, offset: int | None, wait: int) -> tuple[list[Json], Response]:
        wanted = allowed_updates(self._inbox.requested_kinds)
        params = {"limit": _BATCH, "timeout": wait, "allowed_updates": wanted}
        if offset is not None:
            params["offset"] = offset
        timeout = wait + min(self._settings.timeout, _GRACE_SECONDS)
        response = await self._client.request("getUpdates", params, timeout=timeout)
        try:
            return self._client.result_of(response), response
        except TelegramError as refusal:
            if refusal.failure.kind is FailureKind.CONFLICT:
                raise _explain_conflict(refusal) from None
            raise

    async def _journal(self, updates: Sequence[Json]) -> None:
        if not updates:
            return
        ids = [update["update_id"] for update in updates]
        self._acked.update(dict.fromkeys(ids, False))

        async def on_ack() -> None:
            self._acked.update((id, True) for id in ids if id in self._acked)

        async def on_nack(error: BaseException) -> None:
            for id in ids:
                self._acked.pop(id, None)

        events = events_of(updates, self._context.identity, self._inbox.serving_since)
        await self._inbox.accept(events, on_ack=on_ack, on_nack=on_nack)

    def _confirm(self, updates: Sequence[Json]) -> int | None:
        """The offset that confirms what the ack policy allows by now."""
        ids: list[int] = [update["update_id"] for update in updates]
        # Nothing can be seen past a full batch, so waiting for it would stall every chat.
        done = ids if len(ids) == _BATCH else list(takewhile(self._acked.get, ids))
        if not done:
            return None
        self._acked = {id: acked for id, acked in self._acked.items() if id > done[-1]}
        return done[-1] + 1


def _explain_conflict(refusal: TelegramError) -> PlatformError:
    if "webhook" in str(refusal).lower():
        cause = (
            "This bot has a webhook, which stops polling. Set public_url to take it over, or"
            " remove it with the Bot API's deleteWebhook."
        )
    else:
        cause = "Another process is polling with this token, and only one can."
    return PlatformError(FailureKind.CONFLICT, f"{cause} {refusal}")
