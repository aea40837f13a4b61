"""The HTTP side of the Web API: encodings, tokens, scopes, rate limits and faults."""

import json
import math
from collections import defaultdict, deque

import anyio
from aiohttp import web

from msglife_core.sdk import Clock, Json, Operation
from msglife_core.sdk.simulator import Fault, Injection
from msglife_core.sdk.simulator.http import HttpSimulator

from ._content import Refusal
from ._events import Events
from ._methods import Methods
from ._workspace import Workspace

_OPERATIONS = {
    "chat.postMessage": Operation.SEND,
    "files.completeUploadExternal": Operation.SEND,
    "chat.postEphemeral": Operation.SEND,
    "chat.startStream": Operation.SEND,
    "chat.appendStream": Operation.EDIT,
    "chat.update": Operation.EDIT,
    "chat.delete": Operation.DELETE,
    "reactions.add": Operation.REACT,
}
_SCOPES = {
    **dict.fromkeys(("chat.postMessage", "chat.update", "chat.delete"), "chat:write"),
    **dict.fromkeys(("conversations.history", "conversations.replies"), "channels:history"),
    **dict.fromkeys(("files.getUploadURLExternal", "files.completeUploadExternal"), "files:write"),
    **dict.fromkeys(("chat.startStream", "chat.appendStream", "chat.stopStream"), "chat:write"),
    "chat.postEphemeral": "chat:write",
    "agents.sessions.setStatus": "assistant:write",
    "files.info": "files:read",
    "reactions.add": "reactions:write",
    "conversations.open": "im:write",
    "users.info": "users:read",
}
_LISTING_SCOPES = {
    "im": "im:read",
    "mpim": "mpim:read",
    "private_channel": "groups:read",
    "public_channel": "channels:read",
}
_IGNORE_JSON = ("files.getUploadURLExternal", "files.info", "conversations.replies")
_STRUCTURED = ("blocks", "attachments", "metadata", "files", "chunks")
_REFUSALS = {
    Fault.AUTH: "token_revoked",
    Fault.PERMISSION: "restricted_action_read_only_channel",
    Fault.NOT_FOUND: "channel_not_found",
    Fault.INVALID_PAYLOAD: "invalid_blocks",
}
_CALLS_A_MINUTE = 50
_OTHER_RATES = {"chat.startStream": 20, "chat.stopStream": 20, "chat.appendStream": 100}


class WebApi(HttpSimulator):
    """The bot's side of the simulator: routes, tokens, limits and faults."""

    def __init__(self, clock: Clock | None, *, rate_limits: bool) -> None:
        super().__init__(clock)
        self.token = "xoxb-simulated-bot-token"
        self.app_token = "xapp-simulated-app-token"
        self.scopes = {*_SCOPES.values(), *_LISTING_SCOPES.values()}
        self.calls: list[str] = []
        """The method of every request."""
        self.throttled = 0
        self.uploads_stall = False
        self.stalled: dict[str, anyio.Event] = {}
        """A call of one of these methods waits for its event."""
        self.events = Events(self)
        self.workspace = Workspace(self.clock, self.chats, self.events)
        self.methods = Methods(self, self.workspace, self.events)
        self._rate_limits = rate_limits
        self._recent: defaultdict[str, deque[float]] = defaultdict(deque)
        self._scripted: defaultdict[str, deque[web.Response]] = defaultdict(deque)

    def fail(self, method: str, code: str, *, times: int = 1, retry_after: int = 0) -> None:
        """Answer the next calls of a method, or of "upload", with an error."""
        for _ in range(times):
            response = _too_many(retry_after) if retry_after else _error(code)
            self._scripted[method].append(
                web.Response(status=500) if method == "upload" else response
            )

    def add_routes(self, router: web.UrlDispatcher) -> None:
        router.add_route("*", "/api/{method}", self._call)
        router.add_post("/upload/v1/{file}", self._upload)
        router.add_get("/files-pri/{file}", self._download)
        router.add_get("/", _sign_in)
        router.add_get("/link/", self.events.serve)

    def refusal(self, injection: Injection) -> web.StreamResponse:
        if injection.fault is Fault.RATE_LIMIT:
            return _too_many(injection.seconds)
        return _error(_REFUSALS[injection.fault])

    def server_error(self) -> web.StreamResponse:
        return _error("fatal_error")

    async def _call(self, request: web.Request) -> web.StreamResponse:
        self.calls.append(method := request.match_info["method"])
        try:
            arguments = await _arguments(method, request)
            self._authorize(method, arguments, request.headers.get("Authorization", ""))
        except Refusal as refusal:
            return web.json_response(refusal.body)
        if method in self.stalled:
            await self.stalled[method].wait()
        if self._scripted.get(method):
            return self._scripted[method].popleft()
        channel = arguments.get("channel") or arguments.get("channel_id", "")
        if self._rate_limits and (wait := self._wait_for(method, channel)):
            self.throttled += 1
            return _too_many(wait)
        if operation := _OPERATIONS.get(method):
            return await self.perform(
                request, operation, channel, lambda: self._act(method, arguments)
            )
        return self._act(method, arguments)

    def _authorize(self, method: str, arguments: Json, header: str) -> None:
        token = header.removeprefix("Bearer ")
        if method not in self.methods.by_name:
            raise Refusal("unknown_method")
        if token not in (self.token, self.app_token):
            raise Refusal("invalid_auth" if token else "not_authed")
        if (token == self.app_token) != (method == "apps.connections.open"):
            raise Refusal("not_allowed_token_type")
        needed = {_SCOPES[method]} if method in _SCOPES else set()
        if method == "users.conversations":
            types = arguments.setdefault("types", "public_channel").split(",")
            needed = {scope for kind, scope in _LISTING_SCOPES.items() if kind in types}
        if lacking := needed - self.scopes:
            raise Refusal("missing_scope", needed=",".join(sorted(lacking)))

    def _act(self, method: str, arguments: Json) -> web.StreamResponse:
        try:
            body = {"ok": True, **self.methods.by_name[method](arguments)}
        except Refusal as refusal:
            body = refusal.body
        except (KeyError, ValueError, TypeError):
            return _error("invalid_arguments")
        return web.json_response(body, headers={"X-OAuth-Scopes": ",".join(self.scopes)})

    def _wait_for(self, method: str, channel: str) -> float:
        # Posts are limited to about one a second in a channel, with short bursts allowed.
        is_post = method == "chat.postMessage"
        calls, per = (3, 2.5) if is_post else (_OTHER_RATES.get(method, _CALLS_A_MINUTE), 59.5)
        recent, now = self._recent[channel if is_post else method], self.clock.monotonic()
        while recent and recent[0] <= now:
            recent.popleft()
        if len(recent) >= calls:
            return recent[0] - now
        recent.append(now + per)
        return 0

    async def _upload(self, request: web.Request) -> web.StreamResponse:
        self.calls.append("upload")
        file, content = self.workspace.files.get(request.match_info["file"]), await request.read()
        if self.uploads_stall:
            await anyio.sleep_forever()
        if self._scripted.get("upload"):
            return self._scripted["upload"].popleft()
        if not file or file.is_complete or len(content) != file.size:
            raise web.HTTPBadRequest
        file.content = content
        return web.Response(text=f"OK - {file.size}")

    async def _download(self, request: web.Request) -> web.StreamResponse:
        self.calls.append("download")
        is_known = request.headers.get("Authorization") == f"Bearer {self.token}"
        if not is_known or "files:read" not in self.scopes:
            raise web.HTTPFound(f"/?redir={request.path}")
        file = self.workspace.files[request.match_info["file"]]
        if file.moved_to:
            raise web.HTTPFound(file.moved_to)
        return web.Response(body=file.content, content_type=file.wire.get("mimetype") or None)


async def _sign_in(request: web.Request) -> web.StreamResponse:
    return web.Response(text="<html>Sign in to Slack</html>", content_type="text/html")


async def _arguments(method: str, request: web.Request) -> dict[str, Json]:
    arguments: dict[str, Json] = dict(request.query)
    try:
        if request.content_type != "application/json":
            arguments.update(await request.post())
        elif method not in _IGNORE_JSON and request.can_read_body:
            arguments.update(await request.json())
        for name in _STRUCTURED:
            if isinstance(arguments.get(name), str):
                arguments[name] = json.loads(arguments[name])
    except (ValueError, TypeError):
        raise Refusal("invalid_arguments") from None
    return arguments


def _error(code: str) -> web.Response:
    return web.json_response(Refusal(code).body)


def _too_many(seconds: float) -> web.Response:
    headers = {"Retry-After": str(math.ceil(seconds))}
    return web.json_response(Refusal("ratelimited").body, status=429, headers=headers)
