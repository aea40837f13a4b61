"""The Bot API's HTTP face: tokens, routing, flood control and injected faults."""

import math
import re
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from email.utils import formatdate
from functools import partial
from pathlib import Path

import anyio
from aiohttp import web

from msglife_core.sdk import Clock, Json, Operation
from msglife_core.sdk.simulator import Fault, Injection
from msglife_core.sdk.simulator.http import HttpSimulator

from ._methods import ChatMethods
from ._updates import Updates
from ._wire import Params, Refused, read_params, success
from ._world import BOT, World

_MAX_DOWNLOAD_BYTES = 20_000_000
# The published limits are approximate, and a short burst gets through.
_BURST = 2
_LONGEST_TOAST = 200
_REFUSALS = {
    Fault.AUTH: Refused("Unauthorized", 401),
    Fault.PERMISSION: Refused("bot was blocked by the user", 403),
    Fault.NOT_FOUND: Refused("chat not found"),
    Fault.INVALID_PAYLOAD: Refused("can't parse entities: unsupported entity"),
}


class BotApiServer(HttpSimulator):
    """The bot's side of the simulator: what it can call."""

    def __init__(self, clock: Clock | None, *, flood_control: bool, local_dir: Path | None) -> None:
        super().__init__(clock)
        self.token = f"{BOT['id']}:simulated-token_0123456789"
        """Assign another to revoke it."""
        self.calls: list[tuple[str, Params]] = []
        """The method and parameters of every request, refused or not."""
        self.refusals: list[str] = []
        """Why calls to a chat were refused, injected faults aside."""
        self.answered_clicks: list[str] = []
        self._clickers: dict[str, str] = {}
        self.updates = Updates(self.clock, self.acknowledged, self._call_from_webhook)
        self._world = World(self.clock, self.chats, self.typed_in)
        self.fetched_links = self._world.fetched_links
        """The URLs that Telegram would have fetched, to preview the bot's messages."""
        self._flood_control = flood_control
        self._local_dir = local_dir
        self._timeouts: deque[tuple[float, int]] = deque()
        self._after_next_post: Callable[[Json], Json] | None = None
        self._recent_calls: defaultdict[str, deque[float]] = defaultdict(deque)
        self._scripts: defaultdict[str, deque[web.Response | None]] = defaultdict(deque)
        self._chat_methods = ChatMethods(self._world).table()
        self._other_methods: dict[str, Callable[[Params], Json]] = {
            "getMe": lambda params: BOT,
            "getFile": self._get_file,
            "answerCallbackQuery": self._answer_callback_query,
            "setMyCommands": self._set_commands,
            "setWebhook": self.updates.set_webhook,
            "deleteWebhook": self.updates.delete_webhook,
            "getWebhookInfo": self.updates.get_webhook_info,
        }

    def refuse_next(self, method: str, code: int, description: str, **parameters: int) -> None:
        """Answer the next call of `method` with exactly this error."""
        refused = Refused("", code, **parameters)
        refused.description = description
        self._scripts[method].append(refused.response())

    def answer_next(self, method: str, result: Json) -> None:
        """Answer the next call of `method` with this result, and do nothing."""
        self._scripts[method].append(success(result))

    def stall_next(self, method: str) -> None:
        """Accept the next call of `method`, and never answer it."""
        self._scripts[method].append(None)

    def post_then_rate_limit(self, *, retry_after: int, after: float = 0) -> None:
        """Carry out the next send, and `after` seconds later answer 429, as a timeout can."""
        self._timeouts.append((after, retry_after))

    def remove_next_post(self) -> None:
        def remove(posted: Json) -> Json:
            self.chats.history(str(posted["chat"]["id"]))[-1].deleted = True
            raise Refused("sent message was immediately deleted and can't be returned")

        self._after_next_post = remove

    def withhold_next_id(self) -> None:
        self._after_next_post = lambda posted: posted | {"message_id": 0}

    def limit_rates(self) -> None:
        self._flood_control = True

    def clear_script(self) -> None:
        self._scripts.clear()
        self._timeouts.clear()

    def called(self, method: str) -> list[Params]:
        return [params for name, params in self.calls if name == method]

    def add_routes(self, router: web.UrlDispatcher) -> None:
        router.add_route("*", "/bot{token}/{method}", self._handle)
        router.add_get("/file/bot{token}/files/{id}", self._download)

    def refusal(self, injection: Injection) -> web.StreamResponse:
        if injection.fault is Fault.RATE_LIMIT:
            return Refused.for_flooding(math.ceil(injection.seconds)).response()
        return _REFUSALS[injection.fault].response()

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        try:
            response = await self._route(request, request.match_info["method"])
        except Refused as refused:
            response = refused.response()
        response.headers["Date"] = formatdate(self.clock.now(), usegmt=True)
        return response

    async def _route(self, request: web.Request, method: str) -> web.StreamResponse:
        params = await read_params(request)
        self.calls.append((method, params))
        if request.match_info["token"] != self.token:
            raise Refused("Unauthorized", 401)
        if script := self._scripts.get(method):
            if (response := script.popleft()) is not None:
                return response
            await anyio.sleep_forever()
        if method in self._chat_methods:
            operation, act = self._chat_methods[method]
            chat = str(params.get("chat_id"))
            if self._flood_control and operation in (Operation.SEND, Operation.EDIT):
                self._count_against_limits(chat)
            if self._timeouts and operation is Operation.SEND:
                seconds, retry_after = self._timeouts.popleft()
                act(params)
                await self.clock.sleep(seconds)
                raise Refused.for_flooding(retry_after)
            if operation is Operation.SEND and (answer := self._after_next_post):
                self._after_next_post = None
                return success(answer(act(params)))
            return await self.perform(request, operation, chat, partial(self._answer, act, params))
        if method == "getUpdates":
            self.poll_seconds = params.get("timeout", 0)
            return success(await self.updates.get_updates(params))
        if method in self._other_methods:
            return success(self._other_methods[method](params))
        raise Refused("Not Found: method not found", 404)

    def _answer(self, act: Callable[[Params], Json], params: Params) -> web.StreamResponse:
        try:
            return success(act(params))
        except Refused as refused:
            self.refusals.append(refused.description)
            return refused.response()

    def _count_against_limits(self, chat: str) -> None:
        limits = [("bot", 30, 1), (f"chat {chat}", 1, 1)]
        if chat.startswith("-"):
            limits.append((f"group {chat}", 20, 60))
        now = self.clock.monotonic()
        for key, calls, seconds in limits:
            recent = self._recent_calls[key]
            while recent and recent[0] <= now - seconds:
                recent.popleft()
            if len(recent) >= calls + _BURST:
                raise Refused.for_flooding(math.ceil(recent[0] + seconds - now))
        for key, _, _ in limits:
            self._recent_calls[key].append(now)

    def _call_from_webhook(self, params: Params) -> None:
        if method := self._other_methods.get(params.get("method", "")):
            with suppress(Refused):  # Nobody is told how such a call went.
                method(params)

    def _answer_callback_query(self, params: Params) -> Json:
        if params["callback_query_id"] in self.answered_clicks:
            raise Refused("query is too old and response timeout expired or query ID is invalid")
        if len(text := params.get("text", "")) > _LONGEST_TOAST:
            raise Refused("MESSAGE_TOO_LONG")
        self.answered_clicks.append(query := params["callback_query_id"])
        self.unanswered_clicks = max(self.unanswered_clicks - 1, 0)
        if text:
            self.toasts.append((self._clickers[query], text))
        return True

    def _set_commands(self, params: Params) -> Json:
        menu = {each["command"]: each["description"] for each in params["commands"]}
        if not all(re.fullmatch(r"[a-z0-9_]{1,32}", name) for name in menu):
            raise Refused("BOT_COMMAND_INVALID")
        self.menu = menu
        return True

    def _get_file(self, params: Params) -> Json:
        id = params.get("file_id", "")
        if id not in self._world.files:
            raise Refused("invalid file_id")
        content, path = self._world.files[id].content, Path("files", id)
        if self._local_dir:
            path = self._local_dir / self.token / path
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        elif len(content) > _MAX_DOWNLOAD_BYTES:
            raise Refused("file is too big")
        return {"file_id": id, "file_unique_id": id, "file_path": path.as_posix()}

    async def _download(self, request: web.Request) -> web.StreamResponse:
        file = self._world.files.get(request.match_info["id"])
        if file is None or request.match_info["token"] != self.token:
            return Refused("Not Found", 404).response()
        return web.Response(body=file.content)
