"""The queue of updates, and the two ways out of it: polling and the webhook."""

import json
import math
import re
from collections.abc import Callable

import aiohttp
import anyio
from anyio.abc import TaskGroup
from attrs import Factory, define

from msglife_core.sdk import Clock, Json, WebhookRequest

from ._wire import Params, Refused

_KEPT_FOR = 24 * 3600
_CLICK_KEPT_FOR = 150
_ONLY_BY_NAME = ("chat_member", "message_reaction", "message_reaction_count")
_OTHER_POLL = (
    "terminated by other getUpdates request; make sure that only one bot instance is running"
)
_WEBHOOK_ACTIVE = (
    "can't use getUpdates method while webhook is active; use deleteWebhook to delete the"
    " webhook first"
)


@define(eq=False)
class Update:
    """An update that the bot has not confirmed."""

    wire: Json
    expires_at: float
    lane: str
    """A webhook gets the updates of one lane one at a time."""
    message_id: str | None

    @property
    def id(self) -> int:
        id: int = self.wire["update_id"]
        return id


@define
class _Poll:
    """A `getUpdates` call that is waiting."""

    woken: anyio.Event = Factory(anyio.Event)
    conflict: str | None = None


@define
class Updates:
    """One bot's unconfirmed updates, and its webhook if it has one."""

    _clock: Clock
    _acknowledged: set[str]
    _call: Callable[[Params], object]
    """Runs the method that a webhook's answer holds."""
    tasks: TaskGroup | None = None
    next_id: int = 500_000
    webhook: Params = Factory(dict)
    _queue: list[Update] = Factory(list)
    _allowed: list[str] = Factory(list)
    _poll: _Poll | None = None
    _last_poll: tuple[int, float] = (0, -math.inf)
    _last_error: Params = Factory(dict)
    _busy_lanes: set[str] = Factory(set)

    @property
    def pending(self) -> list[Update]:
        now = self._clock.now()
        self._queue = [update for update in self._queue if update.expires_at > now]
        return self._queue

    def add(self, kind: str, payload: Json, *, lane: str, message_id: str | None = None) -> Json:
        wire = {"update_id": self.next_id, kind: payload}
        if kind in self._allowed or not (self._allowed or kind in _ONLY_BY_NAME):
            self.next_id += 1
            kept_for = _CLICK_KEPT_FOR if kind == "callback_query" else _KEPT_FOR
            self._queue.append(Update(wire, self._clock.now() + kept_for, lane, message_id))
            self._wake_poll()
            self._start_delivering(lane)
        return wire

    async def get_updates(self, params: Params) -> Json:
        if self.webhook:
            raise Refused(_WEBHOOK_ACTIVE, 409)
        self._allowed = params.get("allowed_updates", self._allowed)
        self._wake_poll(conflict=_OTHER_POLL)
        offset, limit = params.get("offset", 0), min(params.get("limit", 100), 100)
        if offset < 0:
            self._confirm(self.pending[:offset])
        elif offset <= self.next_id + 10:
            self._confirm([update for update in self.pending if update.id < offset])
        previous_offset, previous_at = self._last_poll
        self._last_poll = offset, self._clock.monotonic()
        if offset == previous_offset and self._clock.monotonic() < previous_at + 0.5:
            limit = 1
        if not self.pending:
            poll = self._poll = _Poll()
            with anyio.move_on_after(min(params.get("timeout", 0), 50)):
                await poll.woken.wait()
            if poll.conflict:
                raise Refused(poll.conflict, 409)
        return [update.wire for update in self.pending[:limit]]

    def set_webhook(self, params: Params) -> Json:
        url = params.get("url")
        if not re.fullmatch(r"[A-Za-z0-9_-]{0,256}", params.get("secret_token", "")):
            raise Refused("secret token contains unallowed characters")
        if url and not url.startswith(("https://", "http://127.0.0.1:")):
            raise Refused("bad webhook: An HTTPS URL must be provided for webhook")
        if params.get("drop_pending_updates"):
            self._confirm(self.pending)
        self._allowed = params.get("allowed_updates", self._allowed)
        self.webhook = params if url else {}
        if url:
            self._wake_poll(conflict="terminated by setWebhook request")
        for update in self.pending:
            self._start_delivering(update.lane)
        return True

    def delete_webhook(self, params: Params) -> Json:
        return self.set_webhook(params | {"url": ""})

    def get_webhook_info(self, params: Params) -> Json:
        return {
            "url": self.webhook.get("url", ""),
            "has_custom_certificate": False,
            "pending_update_count": len(self.pending),
            **self._last_error,
        }

    def _confirm(self, updates: list[Update]) -> None:
        confirmed = set(updates)
        self._acknowledged.update(u.message_id for u in confirmed if u.message_id)
        self._queue = [update for update in self._queue if update not in confirmed]

    def _wake_poll(self, conflict: str | None = None) -> None:
        if self._poll:
            self._poll.conflict = conflict
            self._poll.woken.set()
            self._poll = None

    def _start_delivering(self, lane: str) -> None:
        if self.tasks and lane not in self._busy_lanes and self._next_in(lane):
            self._busy_lanes.add(lane)
            self.tasks.start_soon(self._deliver_lane, lane)

    def _next_in(self, lane: str) -> Update | None:
        # A simulator makes no request beyond this machine.
        if not self.webhook.get("url", "").startswith("http://127.0.0.1:"):
            return None
        return next((update for update in self.pending if update.lane == lane), None)

    async def _deliver_lane(self, lane: str) -> None:
        backoff = 0.25
        async with aiohttp.ClientSession() as session:
            while update := self._next_in(lane):
                if error := await self._deliver(session, update):
                    now = int(self._clock.now())
                    self._last_error = {"last_error_date": now, "last_error_message": error}
                    await self._clock.sleep(backoff)
                    backoff = min(2 * backoff, 60)
            self._busy_lanes.remove(lane)

    async def _deliver(self, session: aiohttp.ClientSession, update: Update) -> str | None:
        request = webhook_request(update.wire, self.webhook.get("secret_token"))
        try:
            async with session.post(
                self.webhook["url"], data=request.body, headers=request.headers
            ) as response:
                body = await response.read()
        except (aiohttp.ClientError, TimeoutError):
            return "Connection refused"
        if not 200 <= response.status < 300:
            return f"Wrong response from the webhook: {response.status} {response.reason}"
        self._confirm([update])
        if body and response.content_type == "application/json":
            self._call(json.loads(body))
        return None


def webhook_request(update: Json, secret: str | None) -> WebhookRequest:
    headers = {"Content-Type": "application/json"}
    if secret:
        headers["X-Telegram-Bot-Api-Secret-Token"] = secret
    return WebhookRequest(json.dumps(update).encode(), headers)
