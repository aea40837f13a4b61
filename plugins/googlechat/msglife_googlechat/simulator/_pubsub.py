"""One topic with one pull subscription."""

import base64
import itertools
import math

import anyio
from aiohttp import web
from attrs import define

from msglife_core.sdk import Clock, Json

from ._sign_in import PROJECT, SignIn
from ._wire import error, timestamp

SUBSCRIPTION = f"projects/{PROJECT}/subscriptions/chat-events"
_LONGEST_PULL = 20


@define
class _Waiting:
    """A message that has not been acknowledged."""

    message: Json
    about: str | None
    leased_until: float = -math.inf


class PubSub:
    """Keeps what is published until it is acknowledged.

    Args:
        acknowledged: Gains the id of each chat message whose event is acknowledged.
        batch: The most messages that one pull gives.
    """

    def __init__(self, clock: Clock, sign_in: SignIn, acknowledged: set[str], batch: int) -> None:
        self.ack_deadline: float = 0
        """For how long a pulled message is withheld, so that later ones overtake it."""
        self.is_reversed = False
        """Give each pull's messages newest first."""
        self.refusal: tuple[int, str, str | None] | None = None
        """The code, message and reason with which to refuse every request."""
        self.pulls = 0
        self.waiting: dict[str, _Waiting] = {}
        self._clock = clock
        self._sign_in = sign_in
        self._acknowledged = acknowledged
        self._batch = batch
        self._ids = itertools.count(1)
        self._published: anyio.Event | None = None

    def publish(self, data: bytes, about: str | None = None) -> None:
        id, encoded = str(next(self._ids)), base64.b64encode(data).decode()
        message = {"messageId": id, "data": encoded, "publishTime": timestamp(self._clock.now())}
        self.waiting[id] = _Waiting(message, about)
        if self._published:
            self._published.set()
            self._published = None

    async def pull(self, request: web.Request) -> web.Response:
        self.pulls += 1
        if (refusal := self._refuse(request)) is not None:
            return refusal
        count = min((await request.json())["maxMessages"], self._batch)
        if not self._due():
            self._published = self._published or anyio.Event()
            now = self._clock.monotonic()
            leases = (item.leased_until - now for item in self.waiting.values())
            with self._clock.timeout(min([_LONGEST_PULL, *leases])):
                await self._published.wait()
        received = []
        for id in self._due()[:count]:
            self.waiting[id].leased_until = self._clock.monotonic() + self.ack_deadline
            received.append({"ackId": id, "message": self.waiting[id].message})
        if self.is_reversed:
            received.reverse()
        return web.json_response({"receivedMessages": received} if received else {})

    async def acknowledge(self, request: web.Request) -> web.Response:
        if (refusal := self._refuse(request)) is not None:
            return refusal
        if not (ids := (await request.json()).get("ackIds")):
            return error(400, "You have not specified an ack ID in the request.")
        for id in ids:
            if (item := self.waiting.pop(id, None)) and item.about:
                self._acknowledged.add(item.about)
        return web.json_response({})

    def _due(self) -> list[str]:
        now = self._clock.monotonic()
        return [id for id, item in self.waiting.items() if item.leased_until <= now]

    def _refuse(self, request: web.Request) -> web.Response | None:
        if self.refusal:
            return error(*self.refusal)
        if request.match_info["subscription"] != SUBSCRIPTION:
            return error(404, "Resource not found.")
        return self._sign_in.refusal(request, "pubsub")
