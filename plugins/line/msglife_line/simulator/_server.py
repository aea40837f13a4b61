"""The bot's side of LINE: the Messaging API's endpoints."""

import json
import math
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from contextlib import aclosing, suppress
from datetime import UTC, datetime
from typing import Any, ClassVar
from uuid import UUID, uuid4

from aiohttp import web
from attrs import frozen

from msglife_core.sdk import Button, Clock, Json, Operation, PlatformError
from msglife_core.sdk.http import Http
from msglife_core.sdk.simulator import ChatMessage, Fault, Injection

from ._people import BOT_ID, People
from ._rules import LOOPBACK, mentioned, shown_text, violations

_Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

_RETRY_KEY_LIFE = 24 * 3600
_MAX_REQUEST_BYTES = 2_000_000
_REFUSALS = {
    Fault.RATE_LIMIT: (429, "The API rate limit has been exceeded. Try again later."),
    Fault.AUTH: (401, "Authentication failed. Confirm that the access token is valid."),
    Fault.PERMISSION: (403, "Access to this API is not available for your account"),
    Fault.NOT_FOUND: (400, "Failed to send messages"),
    Fault.INVALID_PAYLOAD: (400, "The request body has 1 error(s)"),
}


@frozen
class Request:
    """One attempt to put something into a chat."""

    endpoint: str
    """`push`, `reply` or `start`, which is the loading animation."""
    retry_key: str | None
    body: bytes


@frozen
class _Accepted:
    """A push, as LINE remembers it under its retry key."""

    at: float
    request_id: str
    sent: list[Json]


class LineSimulator(People):
    """It makes no webhook request by itself: `webhook_for` and its like return each one.

    Args:
        settings: Added to those that `account` gives.
    """

    token = "c2ltdWxhdGVk/TElORQ+access/token="
    native_example: ClassVar[Mapping[str, Json]] = {"sender": {"name": "Concierge"}}

    def __init__(self, clock: Clock | None = None, **settings: Any) -> None:
        super().__init__(clock)
        self.requests: list[Request] = []
        """Every one that arrived, accepted or not."""
        self.calls: Counter[str] = Counter()
        """How often each endpoint was called, by its path below `/v2/bot/`."""
        self.quota = math.inf
        self.quota_used = 0
        self.webhook_url: str | None = "https://bot.invalid/bot"
        self.uses_webhook = True
        self.webhook_failure: str | None = None
        """Why a test of the webhook cannot connect, such as `TLS handshake failure`."""
        self.server_error_status = 500
        self._settings = settings
        self._accepted: dict[str | None, _Accepted] = {}

    def account(self) -> dict[str, Any]:
        credentials = {"token": self.token, "channel_secret": self.channel_secret}
        urls = {"api_url": self.url, "data_url": self.url}
        return {"plugin": "line", **credentials, **urls, **self._settings}

    async def fetch(self, url: str) -> bytes:
        """What a reader's app gets from a link now: nothing, if it is dead or not on loopback."""
        if url.startswith(LOOPBACK):
            async with aclosing(Http()) as http:
                with suppress(PlatformError):
                    response = await http.request("GET", url)
                    return response.body if response.status == 200 else b""
        return b""

    def add_routes(self, router: web.UrlDispatcher) -> None:
        for method, path, handler in (
            ("GET", "info", self._info),
            ("GET", "channel/webhook/endpoint", self._webhook_endpoint),
            ("POST", "channel/webhook/test", self._test_webhook),
            ("GET", "profile/{id}", self._profile),
            ("GET", "message/{id}/content", self._content),
            ("GET", "message/{id}/content/transcoding", self._transcoding),
            ("POST", "message/push", self._push),
            ("POST", "message/reply", self._reply),
            ("POST", "chat/loading/start", self._animate),
        ):
            router.add_route(method, f"/v2/bot/{path}", self._guarded(path, handler))

    def refusal(self, injection: Injection) -> web.Response:
        return _error(*_REFUSALS[injection.fault])

    def server_error(self) -> web.Response:
        return _error(self.server_error_status, "An error occurred on the internal server")

    def _guarded(self, path: str, handler: _Handler) -> _Handler:
        async def guarded(request: web.Request) -> web.StreamResponse:
            key, body = request.headers.get("X-Line-Retry-Key"), await request.read()
            self.calls[path] += 1
            if request.method == "POST" and not path.startswith("channel/"):
                self.requests.append(Request(request.path.rpartition("/")[2], key, body))
            if request.headers.get("Authorization") != f"Bearer {self.token}":
                return _error(*_REFUSALS[Fault.AUTH])
            if len(body) > _MAX_REQUEST_BYTES:
                return web.Response(status=413, text="Request Entity Too Large")
            if key is not None and not (request.path.endswith("/push") and _is_uuid(key)):
                return _error(400, "The value for the 'X-Line-Retry-Key' parameter is invalid")
            try:
                return await handler(request)
            except json.JSONDecodeError:
                return _error(400, "The request body could not be parsed as JSON")

        return guarded

    async def _info(self, request: web.Request) -> web.Response:
        names = {"userId": BOT_ID, "basicId": "@000simul", "displayName": "Bot 🤖"}
        return web.json_response(names | {"chatMode": "bot", "markAsReadMode": "auto"})

    async def _webhook_endpoint(self, request: web.Request) -> web.Response:
        if self.webhook_url is None:
            return _error(404, "Webhook endpoint not found")
        return web.json_response({"endpoint": self.webhook_url, "active": self.uses_webhook})

    async def _test_webhook(self, request: web.Request) -> web.Response:
        result = {"success": True, "statusCode": 200, "reason": "OK", "detail": "200"}
        if detail := self.webhook_failure:
            result = {"success": False, "statusCode": 0, "reason": "COULD_NOT_CONNECT"}
            result["detail"] = detail
        now = datetime.fromtimestamp(self.clock.now(), UTC)
        return web.json_response(result | {"timestamp": now.isoformat()})

    async def _profile(self, request: web.Request) -> web.Response:
        user = request.match_info["id"]
        if user in self.blocked or user not in self.members:
            return _error(404, "Not found")
        return web.json_response({"userId": user, "displayName": "ユーザー"})

    async def _content(self, request: web.Request) -> web.Response:
        id = request.match_info["id"]
        if id in self.preparing:
            return web.Response(status=202)
        return self._missing(id) or web.Response(body=self._contents[id])

    async def _transcoding(self, request: web.Request) -> web.Response:
        id = request.match_info["id"]
        status = self.preparing.get(id, "succeeded")
        return self._missing(id) or web.json_response({"status": status})

    def _missing(self, id: str) -> web.Response | None:
        if id not in self._contents:
            return _error(404, "not found")
        return _error(410, "The content is gone") if self._contents[id] is None else None

    async def _push(self, request: web.Request) -> web.StreamResponse:
        body, key = await request.json(), request.headers.get("X-Line-Retry-Key")
        to, files = body.get("to", ""), await self._fetch_all(body)

        def act() -> web.Response:
            earlier, now = self._accepted.get(key), self.clock.now()
            if earlier and now - earlier.at < _RETRY_KEY_LIFE:
                answer = _error(409, "The retry key is already accepted", sentMessages=earlier.sent)
                answer.headers["X-Line-Accepted-Request-Id"] = earlier.request_id
                return answer
            if to not in self.members:
                return _error(*_REFUSALS[Fault.NOT_FOUND])
            if invalid := self._invalid(to, body):
                return invalid
            cost = 0 if to in self.blocked else self.members[to]
            if self.quota_used + cost > self.quota:
                return _error(429, "You have reached your monthly limit.")
            self.quota_used += cost
            accepted = _Accepted(now, str(uuid4()), self._post(to, body, files))
            if key:
                self._accepted[key] = accepted
            headers = {"X-Line-Request-Id": accepted.request_id}
            return web.json_response({"sentMessages": accepted.sent}, headers=headers)

        return await self.perform(request, Operation.SEND, to, act)

    async def _reply(self, request: web.Request) -> web.StreamResponse:
        body = await request.json()
        token, files = self.reply_tokens.get(body.get("replyToken")), await self._fetch_all(body)

        def act() -> web.Response:
            if not token or token.is_used or self.clock.now() > token.expires_at:
                return _error(400, "Invalid reply token")
            if invalid := self._invalid(token.conversation, body):
                return invalid
            token.is_used = True
            return web.json_response({"sentMessages": self._post(token.conversation, body, files)})

        return await self.perform(request, Operation.SEND, token.conversation if token else "", act)

    async def _animate(self, request: web.Request) -> web.StreamResponse:
        body = await request.json()
        chat = body.get("chatId", "")

        def act() -> web.Response:
            if not chat.startswith("U"):
                return _error(400, "Only user id is acceptable")
            if body.get("loadingSeconds", 20) not in range(5, 61, 5):
                return _error(*_REFUSALS[Fault.INVALID_PAYLOAD])
            return web.json_response({}, status=202)

        return await self.perform(request, Operation.TYPING, chat, act)

    async def _fetch_all(self, body: Json) -> dict[str, bytes]:
        """Before answering, so that a test need not wait. As on LINE, a dead link fails nothing."""
        files = {}
        for message in body.get("messages") or ():
            for name in ("previewImageUrl", "originalContentUrl"):
                if url := message.get(name):
                    files[url] = await self.fetch(url)
        return files

    def _invalid(self, conversation: str, body: Json) -> web.Response | None:
        if details := violations(body.get("messages")):
            return _error(400, f"The request body has {len(details)} error(s)", details=details)
        tokens = (message["quoteToken"] for message in body["messages"] if "quoteToken" in message)
        if any((conversation, token) not in self._quotable for token in tokens):
            return _error(400, "Quote token is invalid")
        people = {person for message in body["messages"] for person in mentioned(message)}
        if people & self.outsiders or (people and conversation.startswith("U")):
            return _error(400, "The mentioned user is not found in the group.")
        return None

    def _post(self, conversation: str, body: Json, files: dict[str, bytes]) -> list[Json]:
        sent = [self._new_ids(conversation, message["type"]) for message in body["messages"]]
        if conversation in self.blocked:
            return sent
        for ids, message in zip(sent, body["messages"], strict=True):
            url = message.get("originalContentUrl")
            actions = [item["action"] for item in message.get("quickReply", {}).get("items", ())]
            shown = ChatMessage(
                id=ids["id"],
                conversation=conversation,
                sender=BOT_ID,
                from_bot=True,
                at=self.clock.now(),
                text=shown_text(message),
                pinged=bool(mentioned(message)),
                mentioned=set(mentioned(message)),
                reply_to=self._quotable.get((conversation, message.get("quoteToken"))),
                silent=body.get("notificationDisabled", False),
                files=[(url, files[url])] if url else [],
                buttons=[Button(a["label"], a.get("data", ""), a.get("uri")) for a in actions],
                wire=message,
            )
            self.chats.add(shown)
        return sent


def _error(status: int, message: str, **more: Json) -> web.Response:
    return web.json_response({"message": message, **more}, status=status)


def _is_uuid(text: str) -> bool:
    try:
        return str(UUID(text)) == text.lower()
    except ValueError:
        return False
