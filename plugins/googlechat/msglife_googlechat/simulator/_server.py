"""The Chat API's methods that an app may call."""

import json
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from aiohttp import web

from msglife_core.sdk import Clock, Json, Operation
from msglife_core.sdk.simulator import ChatMessage, Fault, Injection
from msglife_core.sdk.simulator.http import HttpSimulator

from ._pubsub import PubSub
from ._sign_in import SignIn
from ._spaces import APP, Spaces, show
from ._wire import error

_Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

_MESSAGE_BYTES = 32_000
# One a second in a space, with some room for requests that are delayed on their way.
_MOST_WRITES_IN_A_SECOND = 2
_CLIENT_ID = re.compile("client-[a-z0-9-]{1,56}")
_UPDATABLE = {
    "text": "text",
    "cards": "cards",
    "cards_v2": "cardsV2",
    "accessory_widgets": "accessoryWidgets",
}
_UNREACHABLE = (
    "Permission denied to perform the requested action on the specified resource, or the "
    "resource doesn't exist."
)
_REFUSALS = {
    Fault.RATE_LIMIT: (429, "Resource has been exhausted (e.g. check quota)."),
    Fault.AUTH: (401, "Request had invalid authentication credentials."),
    Fault.PERMISSION: (403, "The caller does not have permission"),
    Fault.NOT_FOUND: (404, "Requested entity was not found."),
    Fault.INVALID_PAYLOAD: (400, "Request contains an invalid argument."),
}
# Google's own clients send an enum as its number.
_FALL_BACK = ("REPLY_MESSAGE_FALLBACK_TO_NEW_THREAD", "1")
_OR_FAIL = ("REPLY_MESSAGE_OR_FAIL", "2")
_SILENT = ("NOTIFICATION_TYPE_SILENT", "3")


class ChatApi(HttpSimulator):
    """Serves Chat, Pub/Sub and sign-in on one port."""

    def __init__(self, clock: Clock | None = None) -> None:
        super().__init__(clock)
        self.sign_in = SignIn(self.clock)
        self.pubsub = PubSub(self.clock, self.sign_in, self.acknowledged, self.page_size)
        self.spaces = Spaces(self.clock, self.chats)
        self.uploads: dict[str, bytes] = {}
        self.project_refusal: tuple[int, str, str | None] | None = None
        """The code, message and reason with which to refuse every request to Chat."""
        self.missing_status = 403
        """What a message that does not exist is answered with. It may be 404."""
        self.request_ids: dict[str, ChatMessage] = {}
        """Clear it to have Chat forget them."""
        self.requests: list[tuple[str, str, dict[str, str], Json]] = []
        """The method, path, query and body of each request to Chat."""
        self._client_ids: dict[tuple[str, str], ChatMessage] = {}
        self._writes: defaultdict[str, list[float]] | None = None

    def add_routes(self, router: web.UrlDispatcher) -> None:
        messages = "/v1/{space:spaces/[^/]+}/messages"
        subscription = "/v1/{subscription:projects/[^/]+/subscriptions/[^/:]+}"
        router.add_post("/token", self.sign_in.grant)
        router.add_get("/certs", self.sign_in.certificates)
        router.add_post(f"{subscription}:pull", self.pubsub.pull)
        router.add_post(f"{subscription}:acknowledge", self.pubsub.acknowledge)
        for method, path, handler in (
            ("GET", "/v1/spaces", self._list),
            ("GET", "/v1/spaces:findDirectMessage", self._find_direct),
            ("GET", "/v1/media/{resource:.+}", self._download),
            ("POST", messages, self._create),
            ("GET", messages + "/{id}", self._get),
            ("PATCH", messages + "/{id}", self._patch),
            ("PUT", messages + "/{id}", self._patch),
            ("DELETE", messages + "/{id}", self._delete),
        ):
            router.add_route(method, path, partial(self._as_the_app, handler))

    def refusal(self, injection: Injection) -> web.Response:
        return error(*_REFUSALS[injection.fault])

    def server_error(self) -> web.Response:
        return error(503, "The service is currently unavailable.")

    def limit_rates(self) -> None:
        self._writes = defaultdict(list)

    def _is_throttled(self, space: str) -> bool:
        if self._writes is None:
            return False
        now, writes = self.clock.monotonic(), self._writes[space]
        writes.append(now)
        return sum(now - at < 1 for at in writes) > _MOST_WRITES_IN_A_SECOND

    async def _as_the_app(self, handler: _Handler, request: web.Request) -> web.StreamResponse:
        body = await request.json() if await request.read() else None
        self.requests.append((request.method, request.path, dict(request.query), body))
        if (refusal := self.sign_in.refusal(request, "chat.bot")) is not None:
            return refusal
        if self.project_refusal:
            return error(*self.project_refusal)
        if space := request.match_info.get("space"):
            if space not in self.spaces.resources:
                return error(404, "Requested entity was not found.")
            if space in self.spaces.without_app:
                return error(403, "This Chat app is not a member of this space.")
            if request.method != "GET" and self._is_throttled(space):
                return error(*_REFUSALS[Fault.RATE_LIMIT])
        return await handler(request)

    async def _list(self, request: web.Request) -> web.Response:
        spaces = list(self.spaces.resources.values())[: int(request.query.get("pageSize", 100))]
        return web.json_response({"spaces": spaces} if spaces else {})

    async def _find_direct(self, request: web.Request) -> web.Response:
        if not (space := self.spaces.direct.get(request.query["name"])):
            return error(404, "The specified direct message doesn't exist.")
        return web.json_response(self.spaces.resources[space])

    async def _download(self, request: web.Request) -> web.Response:
        content = self.uploads.get(request.match_info["resource"])
        if content is None or request.query.get("alt") != "media":
            return error(404, "Requested entity was not found.")
        return web.Response(body=content)

    async def _create(self, request: web.Request) -> web.StreamResponse:
        space = request.match_info["space"]
        post = partial(self._post, space, request.query, await request.json())
        return await self.perform(request, Operation.SEND, space, post)

    def _post(self, space: str, query: Mapping[str, str], body: Json) -> web.Response:
        request_id, client_id = query.get("requestId", ""), query.get("messageId", "")
        if first := self.request_ids.get(request_id):
            return web.json_response(body | {"name": first.id, "thread": first.wire["thread"]})
        if client_id and not _CLIENT_ID.fullmatch(client_id):
            return error(400, "The custom message ID is invalid.")
        if self._find(space, client_id):
            return error(409, "A message with this custom ID already exists.")
        if complaint := _complaint(body):
            return error(400, complaint)
        option, thread = query.get("messageReplyOption"), body.get("thread", {}).get("name", "")
        if not (option in (*_FALL_BACK, *_OR_FAIL) and self.spaces.has_thread(space, thread)):
            if option in _OR_FAIL:
                return error(404, "The thread was not found.")
            thread = None
        fields = dict(body)
        if query.get("createMessageNotificationOptions.notificationType") in _SILENT:
            fields["silent"] = True
        message = self.spaces.post(space, APP, fields, thread)
        if request_id:
            self.request_ids[request_id] = message
        if client_id:
            message.wire["clientAssignedMessageId"] = client_id
            self._client_ids[space, client_id] = message
        return web.json_response(message.wire)

    async def _get(self, request: web.Request) -> web.Response:
        message = self._find(request.match_info["space"], request.match_info["id"])
        return web.json_response(message.wire) if message else self._missing()

    async def _patch(self, request: web.Request) -> web.StreamResponse:
        body, mask = await request.json(), request.query.get("updateMask", "").split(",")

        def change(message: ChatMessage) -> web.Response:
            if not all(path in _UPDATABLE for path in mask):
                return error(400, "The update mask has an unsupported path.")
            names = [_UPDATABLE[path] for path in mask]
            kept = {name: value for name, value in message.wire.items() if name not in names}
            wire = kept | {name: body[name] for name in names if name in body}
            if complaint := _complaint(wire):
                return error(400, complaint)
            message.earlier_texts.append(message.text)
            message.wire = wire
            show(message)
            return web.json_response(wire)

        return await self._on_own_message(request, Operation.EDIT, change)

    async def _delete(self, request: web.Request) -> web.StreamResponse:
        def remove(message: ChatMessage) -> web.Response:
            message.deleted = True
            return web.json_response({})

        return await self._on_own_message(request, Operation.DELETE, remove)

    async def _on_own_message(
        self, request: web.Request, operation: Operation, act: Callable[[ChatMessage], web.Response]
    ) -> web.StreamResponse:
        space, id = request.match_info["space"], request.match_info["id"]

        def act_if_own() -> web.Response:
            message = self._find(space, id)
            return act(message) if message and message.from_bot else self._missing()

        return await self.perform(request, operation, space, act_if_own)

    def _find(self, space: str, id: str) -> ChatMessage | None:
        """A deleted message frees its custom id."""
        named = self._client_ids.get((space, id))
        return self.chats.find(space, named.id if named else f"{space}/messages/{id}")

    def _missing(self) -> web.Response:
        return error(self.missing_status, _UNREACHABLE)


def _complaint(message: Json) -> str | None:
    content = {name: message[name] for name in _UPDATABLE.values() if message.get(name)}
    size = len(json.dumps(content, ensure_ascii=False, separators=(",", ":")).encode())
    if size > _MESSAGE_BYTES:
        return "The message is too large."
    if not content.keys() - {"accessoryWidgets"}:
        return "Message cannot be empty."
    return None
