"""The bot's side of WhatsApp: the Cloud API's endpoints."""

import hashlib
import json
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, ClassVar

from aiohttp import web

from msglife_core.sdk import Clock, Json, Operation, WebhookRequest
from msglife_core.sdk.simulator import ChatMessage, Fault, Injection

from . import _rules
from ._people import DISPLAY_NUMBER, PHONE_NUMBER_ID, People, Person
from ._statuses import StatusQueue, free_address

_Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

_DAY = 24 * 3600
_URL_LIFE = 300
_RECEIVED_FILE_LIFE = 7 * _DAY
_TITLES = {
    100: "Invalid parameter",
    190: "Error validating access token: Session has expired",
    130429: "Rate limit hit",
    131000: "Something went wrong",
    131026: "Message undeliverable",
    131030: "Recipient phone number not in allowed list",
    131047: "Re-engagement message",
    132001: "Template name does not exist in the translation",
}
_REFUSALS = {
    Fault.RATE_LIMIT: 130429,
    Fault.AUTH: 190,
    Fault.PERMISSION: 131030,
    Fault.NOT_FOUND: 131026,
    Fault.INVALID_PAYLOAD: 100,
}


class WhatsAppSimulator(People):
    """With a `clock` it makes no request by itself: a test passes on `statuses` and `webhook_for`.

    Without one it runs on real time, and posts each status to the `listen` address of `account`.

    Args:
        settings: Added to those that `account` gives.
    """

    token = "EAASimulated0system0user0token"
    verify_token = "simulated-handshake-words"
    native_example: ClassVar[Mapping[str, Json]] = {"recipient_identity_key_hash": "DF2lS5v2W6x="}

    def __init__(self, clock: Clock | None = None, **settings: Any) -> None:
        super().__init__(clock)
        self.requests: list[Json] = []
        """The body of every request to `/messages`, accepted or not."""
        self.window: float = _DAY
        """For how long after a person's last message they can be sent more than templates."""
        self.templates = {("hello_world", "en_US"): "Hello World"}
        """The approved ones, by name and language. `{{1}}` and `{{name}}` are placeholders."""
        self.errors: list[tuple[int, Json]] = []
        """The HTTP status and the `error` with which to answer each of the next requests."""
        self.late_errors: list[int] = []
        """The code with which each of the next accepted messages is to fail."""
        self.webhook_url: str | None = "https://bot.invalid/bot"
        self._statuses = StatusQueue(lambda statuses: self.webhook(statuses=statuses))
        self._listen = None if clock else free_address()
        self._settings = settings

    def account(self) -> dict[str, Any]:
        # Short waits on real time, and none for a delivery that nobody is going to report.
        waits = {"listen": self._listen, "order_wait": 0.5, "status_wait": 2}
        return {
            "plugin": "whatsapp",
            "api_url": f"{self.url}/v26.0",
            "phone_number_id": PHONE_NUMBER_ID,
            "token": self.token,
            "app_secret": self.app_secret,
            "verify_token": self.verify_token,
            **(waits if self._listen else {"order_wait": 0}),
            **self._settings,
        }

    def statuses(self) -> list[WebhookRequest]:
        """Take a request for each status that has arisen since the last call."""
        return self._statuses.take()

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        async with super().serving():
            if self._listen:
                self.tasks.start_soon(self._statuses.keep_posting, f"http://{self._listen}/bot")
            yield

    def add_routes(self, router: web.UrlDispatcher) -> None:
        for method, path, handler in (
            ("GET", "/files/{file}", self._download),
            ("GET", "/{version}/{id}", self._describe),
            ("POST", "/{version}/{id}/conversational_automation", self._set_commands),
            ("POST", "/{version}/{id}/media", self._upload),
            ("POST", "/{version}/{id}/messages", self._messages),
        ):
            router.add_route(method, path, self._guarded(handler))

    def refusal(self, injection: Injection) -> web.Response:
        return _refused(_REFUSALS[injection.fault])

    def server_error(self) -> web.Response:
        return web.json_response({"error": _error(131000)}, status=500)

    def _guarded(self, handler: _Handler) -> _Handler:
        async def guarded(request: web.Request) -> web.StreamResponse:
            id = request.match_info.get("id", PHONE_NUMBER_ID)
            if request.headers.get("Authorization") != f"Bearer {self.token}":
                return _refused(190)
            if id != PHONE_NUMBER_ID and not (request.method == "GET" and self._is_kept(id)):
                return _refused(100, f"Object with ID '{id}' does not exist", error_subcode=33)
            if self.errors and request.method == "POST":
                status, error = self.errors.pop(0)
                return web.json_response({"error": error}, status=status)
            return await handler(request)

        return guarded

    def _is_kept(self, id: str) -> bool:
        file = self.files.get(id)
        return file is not None and self.clock.now() - file.stored_at < _RECEIVED_FILE_LIFE

    async def _describe(self, request: web.Request) -> web.Response:
        id = request.match_info["id"]
        if file := self.files.get(id):
            url = f"{self.url}/files/{id}?until={self.clock.now() + _URL_LIFE}"
            digest, size = hashlib.sha256(file.content).hexdigest(), len(file.content)
            details = {"mime_type": file.media_type, "sha256": digest, "file_size": size}
            return web.json_response({"id": id, "url": url, **details})
        number: dict[str, Json] = {"id": id, "display_phone_number": f"+{DISPLAY_NUMBER}"}
        if self.webhook_url:
            number["webhook_configuration"] = {"application": self.webhook_url}
        wanted = request.query.get("fields", "display_phone_number").split(",")
        return web.json_response({k: v for k, v in number.items() if k in ("id", *wanted)})

    async def _download(self, request: web.Request) -> web.Response:
        if self.clock.now() > float(request.query.get("until", -math.inf)):
            return web.Response(status=404)
        return web.Response(body=self.files[request.match_info["file"]].content)

    async def _set_commands(self, request: web.Request) -> web.Response:
        commands = (await request.json())["commands"]
        # The Graph API also takes a parameter as JSON within a string.
        listed = json.loads(commands) if isinstance(commands, str) else commands
        self.menu = {each["command_name"]: each["command_description"] for each in listed}
        return web.json_response({"success": True})

    async def _upload(self, request: web.Request) -> web.Response:
        form = await request.post()
        file = form.get("file")
        if form.get("messaging_product") != "whatsapp" or not isinstance(file, web.FileField):
            return _refused(100, "The parameters messaging_product and file are required")
        content = file.file.read()
        if file.content_type not in _rules.UPLOAD_LIMITS:
            return _refused(100, f"Received file of type '{file.content_type}'")
        if len(content) > _rules.UPLOAD_LIMITS[file.content_type]:
            return _refused(100, "File Too Large")
        return web.json_response({"id": self.new_file(content, file.content_type)["id"]})

    async def _messages(self, request: web.Request) -> web.StreamResponse:
        body = await request.json()
        self.requests.append(body)
        if body.get("status") == "read":
            chats = (id for id in self.people if self.chats.find(id, body.get("message_id")))
            chat = next(chats, "")
            return await self.perform(request, Operation.TYPING, chat, partial(self._type, chat))
        person, to = self._recipient(body), body.get("to") or body.get("recipient", "")
        chat = person.user_id if person else f"group:{to}"
        operation = Operation.REACT if body.get("type") == "reaction" else Operation.SEND
        return await self.perform(request, operation, chat, partial(self._take, body, chat, person))

    def _type(self, chat: str) -> web.Response:
        if chat:
            self.typed_in.append((chat, None))
        return web.json_response({"success": True})

    def _recipient(self, body: Json) -> Person | None:
        if to := body.get("to"):
            return next((p for p in self.people.values() if p.phone == to.lstrip("+")), None)
        return self.people.get(body.get("recipient"))

    def _take(self, body: Json, chat: str, person: Person | None) -> web.Response:
        """The answer says only that the request is in order. A status says the rest."""
        try:
            violation = next(_rules.violations(body, self.files), None)
        except (LookupError, TypeError) as flaw:
            violation = f"A parameter is missing or has the wrong type: {flaw}"
        if violation:
            return _refused(100, violation)
        if body["type"] == "template" and self._template_text(body["template"]) is None:
            return _refused(132001)
        id, code = self._new_message_id(), self._late_error(body, chat, person)
        if code:
            error = {**_error(code), "title": _TITLES.get(code, "Error")}
            self._report(id, body, person, "failed", errors=[error])
        else:
            self._show(id, body, chat)
            self._report(id, body, person, "sent")
            if body["type"] != "reaction" and (person is None or person.is_online):
                self._report(id, body, person, "delivered")
        contact = {"input": body.get("to") or body.get("recipient")}
        if person:
            contact |= {"wa_id": person.phone} if "to" in body else {"user_id": person.user_id}
        answer = {"contacts": [contact], "messages": [{"id": id}]}
        return web.json_response({"messaging_product": "whatsapp", **answer})

    def _late_error(self, body: Json, chat: str, person: Person | None) -> int | None:
        if self.late_errors:
            return self.late_errors.pop(0)
        if person is None:
            return None if chat in self.groups else 131026
        if body["type"] == "reaction" and not self.chats.find(chat, body["reaction"]["message_id"]):
            return 131009
        wrote_at = person.last_wrote_at
        is_open = wrote_at is not None and self.clock.now() - wrote_at < self.window
        return None if is_open or body["type"] == "template" else 131047

    def _report(self, id: str, body: Json, to: Person | None, state: str, **more: Json) -> None:
        status = {"id": id, "status": state, "timestamp": str(int(self.clock.now())), **more}
        if phone := to.phone if to else body.get("to"):
            status["recipient_id"] = phone.lstrip("+")
        if to:
            status["recipient_user_id"] = to.user_id
        if marker := body.get("biz_opaque_callback_data"):
            status["biz_opaque_callback_data"] = marker
        self._statuses.add(status)

    def _template_text(self, template: Json) -> str | None:
        text = self.templates.get((template["name"], template["language"]["code"]))
        bodies = (c for c in template.get("components", ()) if c["type"].lower() == "body")
        for number, value in enumerate(next(bodies, {"parameters": ()})["parameters"], start=1):
            placeholder = f"{{{{{value.get('parameter_name', number)}}}}}"
            text = text and text.replace(placeholder, value["text"])
        return text

    def _show(self, id: str, body: Json, chat: str) -> None:
        if body["type"] == "reaction":
            if target := self.chats.find(chat, body["reaction"]["message_id"]):
                target.reactions[:] = filter(None, [body["reaction"]["emoji"]])
            return
        is_template = body["type"] == "template"
        text = self._template_text(body["template"]) if is_template else _rules.text_in(body)
        message = ChatMessage(
            id=id,
            conversation=chat,
            sender=PHONE_NUMBER_ID,
            from_bot=True,
            at=self.clock.now(),
            text=_rules.as_shown(text or ""),
            reply_to=body.get("context", {}).get("message_id"),
            buttons=_rules.buttons_in(body),
            wire=body,
        )
        match _rules.file_in(body):
            case _, {"id": media_id, **file}:
                message.files = [(str(file.get("filename", "")), self.files[media_id].content)]
            case _, {"link": url}:
                message.files = [(url, b"")]
        self.chats.add(message)


def _error(code: int, details: str = "") -> dict[str, Json]:
    title = _TITLES.get(code, "Error")
    return {"code": code, "message": title, "error_data": {"details": details or title}}


def _refused(code: int, details: str = "", **more: Json) -> web.Response:
    error = {**_error(code, details), "type": "OAuthException", "fbtrace_id": "Az8or2yh", **more}
    return web.json_response({"error": error}, status=401 if code == 190 else 400)
