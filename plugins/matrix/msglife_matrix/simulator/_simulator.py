"""The proxy between a bot and Synapse, and the view that the test kit works through."""

import json
import math
import mimetypes
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, ClassVar

import aiohttp
import anyio
from aiohttp import web
from yarl import URL

from msglife_core.sdk import Clock, Json, Operation
from msglife_core.sdk.simulator import ChatMessage, Fault, Injection, Speaker
from msglife_core.sdk.simulator.http import HttpSimulator

from ._synapse import Synapse
from ._user import User
from ._view import View

_WRITE = re.compile(r"/_matrix/client/v3/rooms/([^/]+)/(send|redact|typing)/")
_HEADERS = ("Authorization", "Content-Type", "Retry-After")
_PASSPHRASE = "a passphrase for loopback"
_ENCRYPTION = {"type": "m.room.encryption", "content": {"algorithm": "m.megolm.v1.aes-sha2"}}
_REFUSALS = {
    Fault.RATE_LIMIT: (429, "M_LIMIT_EXCEEDED", "Too Many Requests"),
    Fault.AUTH: (401, "M_UNKNOWN_TOKEN", "Invalid access token passed."),
    Fault.PERMISSION: (403, "M_FORBIDDEN", "User not in room"),
    Fault.NOT_FOUND: (400, "M_UNKNOWN", "Can't send relation to unknown event"),
    Fault.INVALID_PAYLOAD: (413, "M_TOO_LARGE", "event too large"),
}


class MatrixSimulator(HttpSimulator):
    """A new bot and a new person on `server`, or on a Synapse of its own.

    `chats` is read back from the server as the person, after each write of the bot and each
    `say`. Call `refresh` to see anything else.

    With `encrypted`, so is each new room, the account has a passphrase, and people use matrix-nio.
    """

    native_example: ClassVar[Mapping[str, Json]] = {"org.example.ticket": {"number": 7}}
    mention_example = "@room"
    always_given = frozenset(
        {"message_id", "sent_at", "raw", "size", "is_verified", "retry_after", "bot_id"}
    )
    lacks = frozenset({"silent_files"})
    server: Synapse
    bot: User
    person: User

    def __init__(
        self, clock: Clock | None = None, server: Synapse | None = None, *, encrypted: bool = False
    ) -> None:
        super().__init__(clock)
        self.requests: list[tuple[str, URL]] = []
        """The method and URL of all that the bot asked."""
        self.broken: dict[str, Fault] = {}
        """The fate of any request whose URL matches one of these patterns."""
        self.lost_answers = 0
        """Writes that the server carried out, and whose answer the proxy dropped."""
        self.breaches: list[str] = []
        """The bot's events in encrypted rooms that are plain, unreadable, or reuse an index."""
        self.ciphertexts: dict[tuple[str, int], str] = {}
        """All that the bot tried to post, by Megolm session and index."""
        self._is_encrypted = encrypted
        self._shared_server = server
        self._third_members: dict[str, User] = {}
        self._clients: list[Any] = []
        self._reactions: dict[tuple[str, str], str] = {}
        self._watched: set[str] = set()
        self._delivered_by: dict[str, list[str]] = {}

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            self.server = self._shared_server or stack.enter_context(Synapse.running())
            # No limit, since each long poll holds a connection.
            self._http = aiohttp.ClientSession(
                self.server.url, connector=aiohttp.TCPConnector(limit=0)
            )
            stack.push_async_callback(self._hang_up)
            self.bot = await User(self._http).register(self.server, "Bot")
            self.person = await self.new_user("Person")
            self._view = View(self.chats, self.person, self.bot, self.breaches)
            await stack.enter_async_context(super().serving())
            yield

    def account(self) -> dict[str, Any]:
        return {
            "plugin": "matrix",
            "homeserver": self.url,
            "token": self.bot.token,
            "message_burst": 1000,
            "messages_per_second": 1000,
            **({"passphrase": _PASSPHRASE} if self._is_encrypted else {}),
        }

    async def new_user(self, name: str, *, admin: bool = False) -> User:
        return await self._equipped(await User(self._http).register(self.server, name, admin=admin))

    async def new_device(self, user: User) -> User:
        """Another login of a person's."""
        return await self._equipped(await User(self._http).log_in(user.id))

    async def new_room(self, **options: Json) -> str:
        """A room of the person's, which the bot has not joined. `options` are `createRoom`'s."""
        if self._is_encrypted:
            options.setdefault("initial_state", [_ENCRYPTION])
        room = await self.person.create_room(**options)
        self._watched.add(room)
        return room

    async def new_conversation(self, **options: Json) -> str:
        room = await self.new_room(**options)
        await self.bot.join(room)
        return room

    async def new_direct(self) -> str:
        return await self.new_conversation()

    async def new_group(self) -> str:
        room = await self.new_room()
        self._third_members[room] = await self.new_user("Another")
        await self._third_members[room].join(room)
        await self.bot.join(room)
        return room

    async def new_thread(self, conversation: str) -> str:
        return await self.person.write(conversation, "A new topic", {"msgtype": "m.notice"})

    async def say(self, conversation: str, text: str, *, thread: str | None = None) -> ChatMessage:
        extra: Json = {"m.mentions": {"user_ids": [self.bot.id]}}
        if thread:
            extra["m.relates_to"] = {"rel_type": "m.thread", "event_id": thread}
        return await self._seen(conversation, await self.person.write(conversation, text, extra))

    async def say_in_group(
        self, group: str, text: str, *, speaker: Speaker = Speaker.PERSON, addressed: bool = True
    ) -> ChatMessage:
        if speaker is Speaker.IMPOSTOR:
            raise NotImplementedError
        extra: Json = {"m.mentions": {"user_ids": [self.bot.id] if addressed else []}}
        if speaker in (Speaker.BOT, Speaker.FAILING_BOT):
            extra["msgtype"] = "m.notice"
        if speaker is Speaker.FAILING_BOT:
            extra["dev.msglife.origin"] = "msglife.failure"
        author = self.person if speaker is Speaker.PERSON else self._third_members[group]
        return await self._seen(group, await author.write(group, text, extra))

    async def reply(self, message: ChatMessage, text: str) -> ChatMessage:
        room, extra = message.conversation, {"m.in_reply_to": {"event_id": message.id}}
        said = await self._seen(room, await self.person.write(room, text, {"m.relates_to": extra}))
        said.quote = message.text
        return said

    async def send_files(
        self, conversation: str, files: Mapping[str, bytes], caption: str
    ) -> Sequence[ChatMessage]:
        """Matrix has no albums."""
        (name, content), *others = files.items()
        if others:
            raise NotImplementedError
        media_type = mimetypes.guess_type(name)[0] or ""
        extra = {
            "msgtype": "m.image" if media_type.startswith("image/") else "m.file",
            "filename": name,
            **await self.person.upload(content),
            "info": {"mimetype": media_type, "size": len(content)},
        }
        id = await self.person.write(conversation, caption, extra)
        return [await self._seen(conversation, id)]

    async def unsend(self, message: ChatMessage) -> None:
        await self.person.redact(message.conversation, message.id)
        await self.refresh(message.conversation)

    async def correct(self, message: ChatMessage, text: str) -> None:
        extra = {
            "m.new_content": {"msgtype": "m.text", "body": text},
            "m.relates_to": {"rel_type": "m.replace", "event_id": message.id},
        }
        await self.person.write(message.conversation, f"* {text}", extra)
        await self.refresh(message.conversation)

    async def leave_reaction(
        self, message: ChatMessage, emoji: str, *, remove: bool = False
    ) -> None:
        room = message.conversation
        if remove:
            await self.person.redact(room, self._reactions.pop((message.id, emoji)))
        else:
            relation = {"rel_type": "m.annotation", "event_id": message.id, "key": emoji}
            id = await self.person.post(room, {"m.relates_to": relation}, "m.reaction")
            self._reactions[message.id, emoji] = id

    async def do_something_else(self, conversation: str) -> None:
        """The person hangs up a call."""
        await self.person.post(conversation, {"call_id": "1", "version": "1"}, "m.call.hangup")

    async def change_membership(self, group: str, *, remove: bool = False) -> None:
        """The bot's user accepts at once, having left first if it was there."""
        bot = {"user_id": self.bot.id}
        if remove:
            await self.person.call("POST", f"rooms/{group}/kick", bot)
            return
        if group in (await self.bot.call("GET", "joined_rooms"))["joined_rooms"]:
            await self.bot.call("POST", f"rooms/{group}/leave", {})
        await self.person.call("POST", f"rooms/{group}/invite", bot)
        await self.bot.join(group)

    async def refresh(self, conversation: str) -> None:
        await self._view.refresh(conversation)

    def add_routes(self, router: web.UrlDispatcher) -> None:
        router.add_route("*", "/_matrix/{rest:.*}", self._handle)

    def refusal(self, injection: Injection) -> web.StreamResponse:
        status, errcode, error = _REFUSALS[injection.fault]
        headers = {"Retry-After": str(math.ceil(injection.seconds))} if status == 429 else {}
        return web.json_response(
            {"errcode": errcode, "error": error}, status=status, headers=headers
        )

    async def _seen(self, room: str, event_id: str) -> ChatMessage:
        await self.refresh(room)
        message = self.chats.find(room, event_id)
        assert message
        return message

    async def _equipped(self, user: User) -> User:
        if self._is_encrypted:
            from ._nio import NioDevice

            user.nio = NioDevice(self.server.url, user.id, user.device, user.token)
            self._clients.append(user.nio.client)
            await user.nio.sync()
        return user

    def _note_index(self, content: Json) -> None:
        from vodozemac import MegolmMessage

        ciphertext = content["ciphertext"]
        place = content["session_id"], MegolmMessage.from_base64(ciphertext).message_index()
        if self.ciphertexts.setdefault(place, ciphertext) != ciphertext:
            self.breaches.append(f"index {place[1]} of session {place[0]} is used again")

    async def _hang_up(self) -> None:
        with anyio.CancelScope(shield=True):
            for client in self._clients:
                await client.close()
            await self._http.close()

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        self.requests.append((request.method, request.rel_url))
        body, room, injection = await request.read(), None, None
        if write := _WRITE.match(request.path):
            operation = _operation(write[2], json.loads(body))
            if "/send/m.room.encrypted/" in request.path:
                self._note_index(json.loads(body))
            injection = self.faults.draw(operation, write[1])
            room = None if operation is Operation.TYPING else write[1]
        for pattern, fault in self.broken.items():
            if re.search(pattern, str(request.rel_url)):
                injection = Injection(fault)

        async def pass_on() -> web.Response:
            answer = await self._pass_on(request, body, room)
            if injection and injection.fault.posts_first:
                self.lost_answers += answer.status == 200
            return answer

        return await self.obey(request, injection, pass_on)

    async def _pass_on(self, request: web.Request, body: bytes, room: str | None) -> web.Response:
        if room is None:
            return await self._forward(request, body)

        answers, done = [], anyio.Event()

        async def write() -> None:
            answers.append(await self._forward(request, body))
            if answers[0].status == 200 and room in self._watched:
                await self.refresh(room)
            done.set()

        # A write goes on when its sender is killed, as it does behind any proxy.
        self.tasks.start_soon(write)
        await done.wait()
        return answers[0]

    async def _forward(self, request: web.Request, body: bytes) -> web.Response:
        is_sync = request.path.endswith("/sync")
        if is_sync:
            self.acknowledged.update(self._delivered_by.pop(request.query.get("since", ""), ()))
        try:
            async with self._http.request(
                request.method, request.rel_url, data=body or None, headers=_passed(request.headers)
            ) as answer:
                content = await answer.read()
        except aiohttp.ClientError:
            return web.Response(status=502)
        if is_sync and answer.status == 200:
            self._note_delivery(json.loads(content))
        return web.Response(status=answer.status, body=content, headers=_passed(answer.headers))

    def _note_delivery(self, sync: Json) -> None:
        """Asking for what follows these events is as near as Matrix comes to an ack."""
        rooms = sync.get("rooms", {}).get("join", {}).values()
        ids = [event["event_id"] for room in rooms for event in room["timeline"]["events"]]
        self._delivered_by[sync["next_batch"]] = ids


def _operation(verb: str, content: Json) -> Operation:
    match verb, content.get("m.relates_to", {}).get("rel_type"):
        case "typing", _:
            return Operation.TYPING
        case "redact", _:
            return Operation.DELETE
        case _, "m.replace":
            return Operation.EDIT
        case _, "m.annotation":
            return Operation.REACT
    return Operation.SEND


def _passed(headers: Mapping[str, str]) -> dict[str, str]:
    return {name: headers[name] for name in _HEADERS if name in headers}
