"""The REST routes that a bot needs to log in, read and write."""

import json
import re
import zlib
from collections.abc import Awaitable, Callable, Mapping
from email.utils import formatdate

from aiohttp import web

from msglife_core.sdk import Json, Operation

from ._forms import MAX_REQUEST_BYTES, Files, Refusal, invalid
from ._gateway import without_content
from ._guild import Channel
from ._interactions import Interaction
from ._limits import too_many_requests
from ._platform import Platform, Request

_LONGEST_THROTTLE = 30
_USER_AGENT = re.compile(r"DiscordBot \(https?://\S+,? \S+\)")

_Handler = Callable[[Request], Json]


class Rest:
    """Answers requests from what the platform holds."""

    def __init__(self, platform: Platform) -> None:
        self._platform = platform
        self._guild = platform.guild
        self._messages = platform.messages
        self._interactions = platform.interactions

    def add_routes(self, router: web.UrlDispatcher) -> None:
        guild, channel = "/guilds/{guild_id}", "/channels/{channel_id}"
        message = channel + "/messages/{message_id}"
        interaction = "/interactions/{interaction_id}/{interaction_token}"
        webhook = "/webhooks/{webhook_id}/{webhook_token}"
        original = webhook + "/messages/@original"
        routes: list[tuple[str, str, _Handler, Operation | None]] = [
            ("GET", "/users/@me", self._user, None),
            ("POST", "/users/@me/channels", self._open_direct, None),
            ("GET", "/oauth2/applications/@me", self._application, None),
            ("GET", "/gateway/bot", self._gateway, None),
            ("GET", guild + "/roles", lambda _: self._guild.describe_roles(), None),
            ("GET", guild + "/members/{user_id}", self._member, None),
            ("GET", channel, self._describe_channel, None),
            ("POST", channel + "/typing", self._typing, Operation.TYPING),
            ("GET", channel + "/messages", self._history, None),
            ("POST", channel + "/messages", self._post, Operation.SEND),
            ("GET", message, self._message, None),
            ("PATCH", message, self._edit, Operation.EDIT),
            ("DELETE", message, self._delete, Operation.DELETE),
            ("POST", message + "/threads", self._start_thread, None),
            ("PUT", message + "/reactions/{emoji_name}/@me", self._react, Operation.REACT),
            ("PUT", "/applications/{application_id}/commands", self._register, None),
            ("POST", interaction + "/callback", self._respond, None),
            ("POST", webhook, self._follow_up, Operation.SEND),
            ("GET", original, self._original, None),
            ("PATCH", original, self._edit_original, Operation.SEND),
            ("DELETE", original, self._delete_original, None),
        ]
        for method, route, handler, operation in routes:
            router.add_route(method, f"/api/v10{route}", self._endpoint(route, handler, operation))

    def _endpoint(
        self, route: str, handler: _Handler, operation: Operation | None
    ) -> Callable[[web.Request], Awaitable[web.StreamResponse]]:
        async def serve(http: web.Request) -> web.StreamResponse:
            try:
                request = Request(
                    http.method, route, dict(http.match_info), dict(http.query), *await _body(http)
                )
                self._platform.requests.append(request)
                if isinstance(block := self._platform.block, str):
                    return web.Response(status=403, text=block, content_type="text/html")
                if block:
                    raise Refusal(403, block["code"], block["message"])
                self._authorise(http)
                response = await self._within_limits(http, request, handler, operation)
            except Refusal as refusal:
                response = refusal.response()
            response.headers["Date"] = formatdate(self._platform.clock.now(), usegmt=True)
            if response.content_type == "application/json":
                # Clients compare the whole header, and Discord's names no charset.
                response.charset = None
            return response

        return serve

    def _authorise(self, http: web.Request) -> None:
        if _token(http.match_info):
            return
        if not _USER_AGENT.match(http.headers.get("User-Agent", "")):
            raise Refusal(403, 40333, "internal network error")
        if http.headers.get("Authorization") != f"Bot {self._platform.gateway.token}":
            raise Refusal(401, 0, "401: Unauthorized")

    async def _within_limits(
        self, http: web.Request, request: Request, handler: _Handler, operation: Operation | None
    ) -> web.StreamResponse:
        channel_id = request.path.get("channel_id", "")
        throttled_for = self._platform.reads_throttled_until - self._platform.clock.now()
        if request.method == "GET" and channel_id and throttled_for > 0:
            return too_many_requests(min(throttled_for, _LONGEST_THROTTLE))
        response: web.StreamResponse | None = None
        headers: dict[str, str] = {}
        if (limits := self._platform.limits) and not _token(request.path):
            # Routes can share a bucket, which only the header reveals.
            shared = "write" if operation in (Operation.SEND, Operation.EDIT) else None
            bucket = zlib.crc32((shared or request.method + request.route).encode())
            response, headers = limits.admit(f"{bucket:x}", channel_id)
        if response is None and operation:
            interaction = self._interactions.by_token.get(_token(request.path))
            channel = interaction.channel if interaction else self._guild.channels.get(channel_id)
            conversation = channel.conversation if channel else channel_id
            response = await self._platform.perform(
                http, operation, conversation, lambda: _answer(handler, request)
            )
        elif response is None:
            response = _answer(handler, request)
        response.headers.update(headers)
        return response

    def _channel(self, request: Request) -> Channel:
        return self._guild.channel(request.path["channel_id"])

    def _user(self, _: Request) -> Json:
        return {**self._guild.bot, "mfa_enabled": False, "locale": "en-US"}

    def _application(self, _: Request) -> Json:
        return {
            "id": self._guild.application_id,
            "name": "bot",
            "description": "",
            "icon": None,
            "bot_public": False,
            "bot_require_code_grant": False,
            "owner": self._guild.person,
            "verify_key": "0" * 64,
            "flags": 0,
        }

    def _gateway(self, _: Request) -> Json:
        gateway = self._platform.gateway
        return {
            "url": gateway.url,
            "shards": gateway.shards,
            "session_start_limit": gateway.budget(),
        }

    def _member(self, request: Request) -> Json:
        if request.path["user_id"] not in self._guild.users:
            raise Refusal(404, 10007, "Unknown Member")
        return self._guild.describe_member(self._guild.users[request.path["user_id"]])

    def _open_direct(self, request: Request) -> Json:
        channel = self._guild.direct_channel(str(request.form["recipient_id"]))
        return self._guild.describe_channel(channel)

    def _describe_channel(self, request: Request) -> Json:
        return self._guild.describe_channel(self._channel(request))

    def _typing(self, request: Request) -> None:
        channel = self._channel(request)
        thread = channel.id if channel.parent else None
        self._platform.typed_in.append((channel.conversation, thread))

    def _history(self, request: Request) -> Json:
        channel, query = self._channel(request), request.query
        if self._platform.history_is_down or channel.history_is_down:
            raise Refusal(500, 0, "500: Internal Server Error")
        if not 1 <= (limit := int(query.get("limit", 50))) <= 100:
            raise invalid("limit", "Must be between 1 and 100.")
        if "before" in query and "after" in query:
            raise invalid("before", "Cannot be used with after.")
        if not channel.shows_history:
            return []
        after, before = int(query.get("after", 0)), int(query.get("before", 1 << 64))
        found = [
            m for m in channel.messages.values() if not m.deleted and after < int(m.id) < before
        ]
        page = found[:limit] if "after" in query else found[-limit:]
        return [self._readable(channel, self._messages.recall(m)) for m in reversed(page)]

    def _message(self, request: Request) -> Json:
        channel = self._channel(request)
        if not channel.shows_history:
            raise Refusal(403, 50001, "Missing Access")
        message = channel.message(request.path["message_id"])
        return self._readable(channel, self._messages.describe(message))

    def _readable(self, channel: Channel, message: Json) -> Json:
        if channel.recipient or self._platform.gateway.allows_message_content:
            return message
        return without_content(message, self._guild.bot)

    def _post(self, request: Request) -> Json:
        form = request.form
        message = self._messages.post(self._channel(request), self._guild.bot, form, request.files)
        message.media_types = request.media_types
        nonce = {} if form.get("nonce") is None else {"nonce": form["nonce"]}
        return {**self._messages.describe(message), **nonce}

    def _edit(self, request: Request) -> Json:
        channel, id = self._channel(request), request.path["message_id"]
        return self._messages.describe(
            self._messages.edit(channel, id, self._guild.bot, request.form)
        )

    def _delete(self, request: Request) -> None:
        self._messages.delete(self._channel(request), request.path["message_id"])

    def _react(self, request: Request) -> None:
        message = self._channel(request).message(request.path["message_id"])
        emoji = request.path["emoji_name"]
        if emoji.isascii() and ":" not in emoji:
            raise Refusal(400, 10014, "Unknown Emoji")
        if emoji not in message.reactions:
            message.reactions.append(emoji)
            self._messages.react(self._channel(request), message.id, self._guild.bot, emoji, False)

    def _start_thread(self, request: Request) -> Json:
        parent = self._channel(request)
        if parent.recipient or parent.parent:
            raise Refusal(400, 50024, "Cannot execute action on this channel type")
        id = parent.message(request.path["message_id"]).id
        if id in self._guild.channels:
            raise Refusal(400, 160004, "A thread has already been created for this message")
        thread = Channel(id=id, name=request.form["name"], parent=parent)
        return self._platform.create_channel(thread)

    def _register(self, request: Request) -> Json:
        if request.path["application_id"] != self._guild.application_id:
            raise Refusal(404, 10002, "Unknown Application")
        commands = self._interactions.register(request.form)
        self._platform.menu = {command["name"]: command["description"] for command in commands}
        return commands

    def _respond(self, request: Request) -> Json:
        interaction = self._interactions.respond(_token(request.path), request.form)
        if interaction.clicked:
            self._platform.unanswered_clicks -= 1
        else:
            self._platform.unanswered_commands -= 1
        if request.query.get("with_response") not in ("1", "true"):
            return None
        return {"interaction": {"id": interaction.id, "type": interaction.kind}}

    def _interaction(self, request: Request) -> Interaction:
        return self._interactions.opened_by(request.path["webhook_id"], _token(request.path))

    def _follow_up(self, request: Request) -> Json:
        interaction = self._interaction(request)
        message = self._interactions.follow_up(interaction, request.form, request.files)
        if interaction.clicked and message.only_for:
            self._platform.toasts.append((message.only_for, message.text))
        return self._messages.describe(message)

    def _original(self, request: Request) -> Json:
        return self._interactions.describe_original(self._interaction(request))

    def _edit_original(self, request: Request) -> Json:
        interaction = self._interaction(request)
        return self._messages.describe(
            self._interactions.edit_original(interaction, request.form, request.files)
        )

    def _delete_original(self, request: Request) -> None:
        self._interactions.delete_original(self._interaction(request))


def _token(path: Mapping[str, str]) -> str:
    """An interaction's, on the routes that take it in place of the bot's."""
    return path.get("interaction_token") or path.get("webhook_token", "")


def _answer(handler: _Handler, request: Request) -> web.Response:
    try:
        answer = request.answer = handler(request)
    except Refusal as refusal:
        return refusal.response()
    if answer is None:
        return web.Response(status=204)
    return web.json_response(answer, status=201 if request.route.endswith("/threads") else 200)


async def _body(http: web.Request) -> tuple[Json, Files, list[str]]:
    if (http.content_length or 0) > MAX_REQUEST_BYTES:
        await http.read()
        raise Refusal(413, 40005, "Request entity too large")
    if http.content_type != "multipart/form-data":
        return _parse(await http.read()) if http.can_read_body else None, (), []
    form: Json = {}
    files, media_types = {}, []
    for name, value in (await http.post()).items():
        if isinstance(value, web.FileField):
            with value.file:
                files[name] = (value.filename, value.file.read())
            media_types.append(value.content_type)
        elif name == "payload_json":
            form = _parse(value)
    for attachment in form.get("attachments") or ():
        field = f"files[{attachment['id']}]"
        if field not in files:
            raise invalid("attachments", "Attachment data not found")
        if attachment.get("filename") == "":
            raise invalid("attachments.filename", "Must be between 1 and 1024 in length.")
        files[field] = (attachment.get("filename") or files[field][0], files[field][1])
    return form, list(files.values()), media_types


def _parse(text: str | bytes | bytearray) -> Json:
    try:
        return json.loads(text)
    except ValueError:
        raise Refusal(400, 50109, "The request body contains invalid JSON.") from None
