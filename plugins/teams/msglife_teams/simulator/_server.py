"""The bot's side of Teams: the Bot Connector's endpoints."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from aiohttp import web
from attrs import frozen

from msglife_core.sdk import Clock, Json, Operation
from msglife_core.sdk.simulator import ChatMessage, Fault, Injection

from ._identity import APP_ID, BOT_ID, OPENID_PATH, TENANT
from ._people import PERSON, People, object_id_of
from ._reading import Refused, views_of

_REFUSALS = {
    Fault.RATE_LIMIT: (429, "Throttled", "Too many requests."),
    Fault.AUTH: (401, "BotNotRegistered", "No registration found for this bot."),
    Fault.PERMISSION: (403, "BotDisabledByAdmin", "The tenant admin disabled this bot"),
    Fault.NOT_FOUND: (404, "ConversationNotFound", "Conversation not found."),
    Fault.INVALID_PAYLOAD: (400, "BadArgument", "The activity is not valid."),
}
_CALLS_IN_SECONDS = {1: 7, 2: 8, 30: 60, 3600: 1800}


@frozen
class Request:
    """One request about a conversation's activities."""

    method: str
    region: str
    """The service URL's path. `teams` is the one that serves every region."""
    is_targeted: bool
    body: Json


class TeamsSimulator(People):
    """It makes no webhook request by itself: `webhook_for` and its like return each one.

    Args:
        settings: Added to those that `account` gives.
    """

    native_example: ClassVar[Mapping[str, Json]] = {"importance": "high"}
    mention_example = f"<@{PERSON}|Ann> look"

    def __init__(self, clock: Clock | None = None, **settings: Any) -> None:
        super().__init__(clock)
        self.requests: list[Request] = []
        """Every one that arrived, accepted or not."""
        self.answers: list[web.Response] = []
        """Each is given, once, in place of carrying out a request."""
        self._settings = settings
        self._withholds_id = False
        self._calls: defaultdict[str, list[float]] | None = None

    def account(self) -> dict[str, Any]:
        return {
            "plugin": "teams",
            "app_id": APP_ID,
            "client_secret": self.identity.client_secret,
            "tenant_id": TENANT,
            "service_url": f"{self.url}/teams",
            "login_url": self.url,
            "openid_url": self.url + OPENID_PATH,
            **self._settings,
        }

    def add_routes(self, router: web.UrlDispatcher) -> None:
        self.identity.add_routes(router)
        activities = "/{region}/v3/conversations/{conversation}/activities"
        router.add_post("/{region}/v3/conversations", self._open_chat)
        router.add_post(activities, self._post)
        router.add_put(activities + "/{id}", self._put)
        router.add_delete(activities + "/{id}", self._delete)
        router.add_put(activities + "/{id}/reactions/{name}", self._react)
        router.add_get("/{region}/v3/attachments/{id}/views/original", self._picture)
        router.add_get("/download/{id}", self._file)

    def refusal(self, injection: Injection) -> web.Response:
        response = _error(*_REFUSALS[injection.fault])
        if injection.fault is Fault.RATE_LIMIT:
            response.headers["Retry-After"] = f"{injection.seconds:.0f}"
        return response

    def server_error(self) -> web.Response:
        return _error(502, "ServiceError", "Service dependency issue.")

    def withhold_next_id(self) -> None:
        self._withholds_id = True

    def limit_rates(self) -> None:
        self._calls = defaultdict(list)

    def _is_throttled(self, conversation: str) -> bool:
        if self._calls is None:
            return False
        now, calls = self.clock.monotonic(), self._calls[conversation]
        calls.append(now)
        # One more is let through, since the earliest may have been delayed on its way.
        limits = _CALLS_IN_SECONDS.items()
        return any(sum(now - at < seconds for at in calls) > most + 1 for seconds, most in limits)

    async def _open_chat(self, request: web.Request) -> web.Response:
        if not self.identity.admits(request):
            return _unauthorized()
        body = await request.json()
        chat = self.personal_chats.get(body["members"][0]["id"])
        if not chat or body["tenantId"] != TENANT:
            return _error(403, "ForbiddenOperationException", "Bot is not installed for the user")
        return web.json_response({"id": chat}, status=201)

    async def _post(self, request: web.Request) -> web.StreamResponse:
        activity = await request.json()

        def type(conversation: str, thread: str | None) -> web.Response:
            self.typed_in.append((conversation, thread))
            return web.json_response({}, status=202)

        def post(conversation: str, thread: str | None) -> web.Response:
            if thread and not self.chats.find(conversation, thread):
                raise Refused(*_REFUSALS[Fault.NOT_FOUND])
            views, viewer = views_of(activity), activity.get("recipient", {})
            is_targeted = "isTargetedActivity" in request.query and viewer.get("isTargeted")
            for view in views:
                message = ChatMessage(
                    id=str(next(self._numbers)),
                    conversation=conversation,
                    sender=BOT_ID,
                    from_bot=True,
                    at=self.clock.now(),
                    text=view.text,
                    thread=thread,
                    pinged=bool(view.mentioned),
                    mentioned=view.mentioned,
                    only_for=object_id_of(viewer["id"]) if is_targeted else None,
                    files=view.files,
                    buttons=view.buttons,
                    wire=activity,
                )
                self.chats.add(message)
            if len(views) > 1 or self._withholds_id:
                self._withholds_id = False
                return web.Response(status=202)
            return web.json_response({"id": message.id}, status=201)

        if activity["type"] == "typing":
            return await self._carry_out(request, Operation.TYPING, type)
        return await self._carry_out(request, Operation.SEND, post)

    async def _put(self, request: web.Request) -> web.StreamResponse:
        activity = await request.json()

        def edit(conversation: str, thread: str | None) -> web.Response:
            message, (view, *more) = self._own(conversation, request), views_of(activity)
            if more:
                raise Refused(400, "BadSyntax", "Activity resulted into multiple skype activities")
            message.edit(view.text)
            message.files, message.buttons, message.wire = view.files, view.buttons, activity
            message.pinged |= bool(view.mentioned)
            return web.json_response({"id": message.id})

        return await self._carry_out(request, Operation.EDIT, edit)

    async def _delete(self, request: web.Request) -> web.StreamResponse:
        def delete(conversation: str, thread: str | None) -> web.Response:
            self._own(conversation, request).deleted = True
            return web.Response()

        return await self._carry_out(request, Operation.DELETE, delete)

    async def _react(self, request: web.Request) -> web.StreamResponse:
        def react(conversation: str, thread: str | None) -> web.Response:
            message, name = self._named(conversation, request), request.match_info["name"]
            if name not in message.reactions:
                message.reactions.append(name)
            return web.Response()

        return await self._carry_out(request, Operation.REACT, react)

    async def _carry_out(
        self,
        request: web.Request,
        operation: Operation,
        change: Callable[[str, str | None], web.Response],
    ) -> web.StreamResponse:
        body = await request.json() if await request.read() else None
        is_targeted = request.query.get("isTargetedActivity") == "true"
        self.requests.append(
            Request(request.method, request.match_info["region"], is_targeted, body)
        )
        if not self.identity.admits(request):
            return _unauthorized()
        conversation, _, thread = request.match_info["conversation"].partition(";messageid=")

        def act() -> web.Response:
            if self.answers and operation is not Operation.TYPING:
                return self.answers.pop(0)
            if self._is_throttled(conversation):
                return _error(*_REFUSALS[Fault.RATE_LIMIT])
            if conversation not in self.kinds or (thread and self.kinds[conversation] != "channel"):
                return _error(*_REFUSALS[Fault.NOT_FOUND])
            try:
                return change(conversation, thread or None)
            except Refused as refused:
                return _error(*refused.args)

        return await self.perform(request, operation, conversation, act)

    def _named(self, conversation: str, request: web.Request) -> ChatMessage:
        if message := self.chats.find(conversation, request.match_info["id"]):
            return message
        raise Refused(404, "ActivityNotFoundInConversation", "Conversation not found.")

    def _own(self, conversation: str, request: web.Request) -> ChatMessage:
        if (message := self._named(conversation, request)).from_bot:
            return message
        raise Refused(403, "NotEnoughPermissions", "The message is not the bot's.")

    async def _picture(self, request: web.Request) -> web.Response:
        if not self.identity.admits(request):
            return _unauthorized()
        return web.Response(body=self._contents[request.match_info["id"]])

    async def _file(self, request: web.Request) -> web.Response:
        """SharePoint refuses a token that is not its own."""
        if "Authorization" in request.headers:
            return _unauthorized()
        return web.Response(body=self._contents[request.match_info["id"]])


def _error(status: int, code: str, message: str) -> web.Response:
    return web.json_response({"error": {"code": code, "message": message}}, status=status)


def _unauthorized() -> web.Response:
    message = "Authorization has been denied for this request."
    return web.json_response({"message": message}, status=401)
