"""The ship's routes, its faults, and what tests do to it."""

import itertools
import json
import mimetypes
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, ClassVar, Literal

from aiohttp import web

from msglife_core.sdk import Clock, Json, Operation
from msglife_core.sdk.simulator import ChatMessage, Fault, Injection, Speaker
from msglife_core.sdk.simulator.http import HttpSimulator

from ..ids import is_channel, is_dm, writ_id
from ..posts import post_in_fact
from . import _marks
from ._channels import Channel, ChannelsAgent
from ._chat import ChatAgent
from ._eyre import Eyre, Stream
from ._marks import Crash
from ._storage import Storage

BOT = "~sampel-palnet"
PERSON = "~ravmel-ropdyl"
HOST = "~nibset-napwyn"
_SPEAKERS = {
    Speaker.PERSON: PERSON,
    Speaker.SOMEBODY_ELSE: HOST,
    Speaker.BOT: "~pinser-botter-nibset-napwyn",
}
_CODE = "lidlut-tabwed-pillex-ridrup"
_WORDS = [a + b for a in ("mar", "bin", "wan", "sam", "lit") for b in ("nec", "bud", "wes", "sev")]


class _Verdict(web.Response):
    """A refusal that Eyre does not see: the PUT succeeds, and the agent does not do it."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(status=204)
        self.fault = fault


class TlonSimulator(HttpSimulator):
    """The bot's ship. `kind` is what `new_conversation` creates."""

    # A host that forbids a post tells nobody: see `Channel.may_write`.
    supported_faults = frozenset(Fault) - {Fault.PERMISSION}
    native_example: ClassVar[Mapping[str, Json]] = {"blob": '[{"type":"example"}]'}
    mention_example = "~zod"
    lacks = frozenset({"inviters", "several_reactions", "thread_editors"})
    always_given = frozenset(
        {"message_id", "sent_at", "raw", "size", "is_verified", "retry_after", "bot_id"}
    )

    def __init__(
        self, clock: Clock | None = None, kind: Literal["channel", "dm", "club"] = "channel"
    ) -> None:
        super().__init__(clock)
        self.kind = kind
        self.eyre = Eyre(BOT, _CODE, self.clock, on_ack=self._note_ack)
        self.mismatched: set[str] = set()
        """Ships that run another version of Tlon's protocol."""
        give = self.eyre.give
        self.storage = Storage(BOT, self.clock, lambda: self.url)
        uploads = self.storage.public
        self.chat = ChatAgent(
            BOT, self.clock, self.chats, uploads, partial(give, "chat"), self.mismatched
        )
        self.channels = ChannelsAgent(BOT, partial(give, "channels"), self.mismatched)
        self.files: dict[str, bytes] = {}
        """Served to anybody at `/files/NAME`."""
        self.scries_to_fail = 0.0
        self._serials = itertools.count(1)
        self._last_sent = 0
        self._unlisted: Channel | None = None

    def account(self) -> dict[str, Any]:
        return {"plugin": "tlon", "url": self.url, "code": _CODE, "timeout": 5}

    # The people.

    async def new_conversation(self) -> str:
        return {"channel": self.new_channel, "dm": self.new_dm, "club": self.new_club}[self.kind]()

    async def new_direct(self) -> str:
        return self.new_dm()

    async def new_group(self) -> str:
        return self.new_channel()

    def new_channel(self, kind: Literal["chat", "heap", "diary"] = "chat") -> str:
        """A heap is a gallery, and a diary a notebook."""
        nest = f"{kind}/{HOST}/room-{next(self._serials)}"
        self.channels.channels[nest] = Channel(
            nest, BOT, self.clock, self.chats, self.storage.public
        )
        return nest

    def new_dm(self) -> str:
        """An accepted DM with a new ship. To be invited, `post` as one that is not known."""
        ships = (f"~{'-'.join(words)}" for words in itertools.product(_WORDS, repeat=4))
        return self.chat.conversation(next(itertools.islice(ships, next(self._serials), None))).name

    def new_club(self, *, invited_by: str | None = None) -> str:
        id = f"0v4.00000.{next(self._serials):05}"
        meta = dict.fromkeys(("title", "description", "image", "cover"), "")
        team, hive = ([invited_by], [BOT]) if invited_by else ([PERSON, BOT], [])
        self.chat.clubs[id] = {"team": team, "hive": hive, "meta": meta}
        if invited_by:
            self.chat.notice(id, invited_by, "started a group chat")
        return id

    async def new_thread(self, conversation: str) -> str:
        # Written by the bot's ship, and so no message for the bot to answer.
        opening = self.post(conversation, "A thread", author=BOT)
        opening.from_bot = False
        return opening.id

    async def say(self, conversation: str, text: str, *, thread: str | None = None) -> ChatMessage:
        return self.post(conversation, _addressed(conversation, text), thread=thread)

    async def say_in_group(
        self, group: str, text: str, *, speaker: Speaker = Speaker.PERSON, addressed: bool = True
    ) -> ChatMessage:
        if speaker not in _SPEAKERS:
            raise NotImplementedError
        story = _addressed(group, text) if addressed else text
        return self.post(group, story, author=_SPEAKERS[speaker])

    async def reply(self, message: ChatMessage, text: str) -> ChatMessage:
        said = self.post(message.conversation, text, thread=message.thread or message.id)
        said.quote = None if message.thread else message.text
        return said

    async def send_files(
        self, conversation: str, files: Mapping[str, bytes], caption: str
    ) -> Sequence[ChatMessage]:
        self.files.update(files)
        entries = [
            {
                "type": "file",
                "fileUri": f"{self.url}/files/{name}",
                "name": name,
                "mimeType": mimetypes.guess_type(name)[0],
                "size": len(content),
            }
            for name, content in files.items()
        ]
        said = self.post(conversation, _addressed(conversation, caption), blob=json.dumps(entries))
        said.files = list(files.items())
        return [said]

    async def unsend(self, message: ChatMessage) -> None:
        self.revise(message, None)

    async def correct(self, message: ChatMessage, text: str) -> None:
        if not is_channel(message.conversation):
            raise NotImplementedError
        self.revise(message, _addressed(message.conversation, text))

    async def leave_reaction(
        self, message: ChatMessage, emoji: str, *, remove: bool = False
    ) -> None:
        where = message.conversation
        self.react(message, None if remove else emoji, where if is_dm(where) else PERSON)

    async def change_membership(self, group: str, *, remove: bool = False) -> None:
        self.channels.set_joined(self.channel(group), not remove)

    async def do_something_else(self, conversation: str) -> None:
        self.post(conversation, "pinned a message", kind="/chat/notice")

    def post(
        self,
        conversation: str,
        story: str | Sequence[Json],
        *,
        author: Json = None,
        thread: str | None = None,
        sent: int | None = None,
        blob: str | None = None,
        kind: str = "/chat",
    ) -> ChatMessage:
        """Have somebody post exactly this, mentioning nobody unless it does."""
        self._last_sent = max(self._last_sent + 1, int(self.clock.now() * 1000))
        essay: Json = {
            "content": [{"inline": [story]}] if isinstance(story, str) else story,
            "author": author or (conversation if is_dm(conversation) else PERSON),
            # The bot's own counter runs from now, and must not be met by accident.
            "sent": sent or self._last_sent - 86_400_000,
            "blob": blob,
            **({} if thread else {"kind": kind, "meta": None}),
        }
        if conversation in self.channels.channels:
            channel = self.channel(conversation)
            entry = channel.add(essay, parent=channel.posts[thread] if thread else None)
            self.channels.announce(channel, entry)
            return entry.message
        parent = self.chat.conversation(conversation).posts[thread] if thread else None
        id = writ_id(_marks.author_of(essay), essay["sent"])
        return self.chat.add(conversation, id, essay, parent).message

    def revise(self, message: ChatMessage, story: Sequence[Json] | None, **fields: Json) -> None:
        """Have its author edit a channel message, or with None delete any message."""
        nest = message.conversation
        conversation = self.channel(nest) if is_channel(nest) else self.chat.conversation(nest)
        entry = conversation.entry(message.id)
        if story is None and not is_channel(nest):
            self.chat.delete(nest, entry.id, entry.parent)
        elif story is None:
            conversation.delete(entry)
        else:
            conversation.edit(entry, {**entry.essay, "content": story, **fields})
        if isinstance(conversation, Channel):
            self.channels.announce(conversation, entry)

    def react(self, message: ChatMessage, emoji: str | None, author: str) -> None:
        """Replace a ship's reaction to a message, or with None take it back."""
        where = message.conversation
        conversation = self.channel(where) if is_channel(where) else self.chat.conversation(where)
        entry = conversation.entry(message.id)
        conversation.react(entry, author, emoji)
        if isinstance(conversation, Channel):
            self.channels.announce(conversation, entry, {"reacts": entry.reacts})
        elif emoji:
            self.chat.announce(where, entry, {"add-react": {"author": author, "react": emoji}})
        else:
            self.chat.announce(where, entry, {"del-react": author})

    # The ship and the hosts.

    def channel(self, nest: str) -> Channel:
        return self.channels.channels[nest]

    @contextmanager
    def host_away(self, nest: str) -> Iterator[None]:
        """The bot's commands wait for the host, which carries them out on its return."""
        channel = self.channel(nest)
        backlog = channel.backlog = []
        yield
        channel.backlog = None
        for command in backlog:
            command()

    def update_tlon(self) -> None:
        """Reload the agents: they forget which posts they have seen, and kick subscribers."""
        self.channels.seen.clear()
        for stream in self.eyre.streams.values():
            for subscription in list(stream.subscriptions):
                stream.quit(subscription)

    @property
    def is_heard(self) -> bool:
        """A bot is listening for DMs."""
        return any(
            stream.listener is not None and ("chat", "/v4") in stream.subscriptions.values()
            for stream in self.eyre.streams.values()
        )

    def _note_ack(self, fact: Json) -> None:
        if post := post_in_fact(fact):
            self.acknowledged.add(str(post.id))

    # HTTP.

    def add_routes(self, router: web.UrlDispatcher) -> None:
        router.add_post("/~/login", self.eyre.log_in)
        router.add_get("/~/name", self._name)
        router.add_put("/~/channel/{uid}", self._put)
        router.add_get("/~/channel/{uid}", self.eyre.listen)
        router.add_get("/~/scry/{app}/{path:.*}.json", self._scry)
        router.add_get("/files/{name}", self._file)
        self.storage.add_routes(router)

    def refusal(self, injection: Injection) -> web.StreamResponse:
        if injection.fault is Fault.RATE_LIMIT:
            # Eyre has no limits, but a proxy before it may.
            return web.Response(status=429, headers={"Retry-After": f"{injection.seconds:.0f}"})
        if injection.fault is Fault.AUTH:
            self.eyre.sessions.clear()
            self.eyre.logins_to_refuse = 1
            return web.Response(status=403)
        return _Verdict(injection.fault)

    async def _name(self, request: web.Request) -> web.Response:
        return web.Response(text=self.eyre.identify(request))

    async def _file(self, request: web.Request) -> web.Response:
        content = self.files.get(request.match_info["name"])
        return web.Response(status=404) if content is None else web.Response(body=content)

    async def _scry(self, request: web.Request) -> web.Response:
        if self.eyre.identify(request) != BOT:
            raise web.HTTPForbidden
        if self.scries_to_fail:
            self.scries_to_fail -= 1
            raise web.HTTPInternalServerError
        app, path = request.match_info["app"], request.match_info["path"].split("/")
        scries = {
            "chat": self.chat.scry,
            "channels": self.channels.scry,
            "groups": self.channels.scry_groups,
            "storage": self.storage.scry,
            "genuine": self.storage.scry_genuine,
        }
        try:
            result: Json = scries[app](path) if app in scries else None
        except Crash:
            raise web.HTTPInternalServerError from None
        if self._unlisted and request.match_info["path"] == "v2/channels":
            del result[self._unlisted.name]
            self._unlisted = None
        if result is None:
            raise web.HTTPNotFound
        return web.json_response(result)

    def _agent(self, app: str) -> ChatAgent | ChannelsAgent | None:
        return self.chat if app == "chat" else self.channels if app == "channels" else None

    async def _put(self, request: web.Request) -> web.StreamResponse:
        try:
            actions = json.loads(await request.read())
        except ValueError:
            raise web.HTTPBadRequest from None
        if not isinstance(actions, list) or not actions or not all(map(_is_action, actions)):
            raise web.HTTPBadRequest
        stream = self.eyre.stream(request, create=True)

        def act() -> web.Response:
            for action in actions:
                self._act(stream, action)
            return web.Response(status=204)

        if len(actions) > 1 or not (subject := _subject(actions[0].get("json"))):
            return act()
        response = await self.perform(request, *subject, act)
        if isinstance(response, _Verdict):
            self._refuse(stream, actions[0]["id"], response.fault, subject[1])
        return response

    def _refuse(self, stream: Stream, id: int, fault: Fault, conversation: str) -> None:
        if fault is Fault.NOT_FOUND and not is_channel(conversation):
            stream.emit({"id": id, "response": "poke", "ok": "ok"})
            return
        if fault is Fault.NOT_FOUND:
            # Out of the channel for just as long as it takes to notice.
            self._unlisted = self.channel(conversation)
        stream.emit({"id": id, "response": "poke", "err": "gall: poke failed"})

    def _act(self, stream: Stream, action: Json) -> None:
        match action["action"]:
            case "ack":
                self.eyre.acknowledge(stream, action["event-id"])
            case "delete":
                self.eyre.delete(stream)
            case "unsubscribe":
                stream.subscriptions.pop(action["subscription"], None)
            case kind:
                try:
                    self._ask_agent(stream, action)
                    verdict = {"ok": "ok"}
                except Crash as crash:
                    verdict = {"err": f"/app/{action['app']}/hoon\n{crash}"}
                stream.emit({"id": action["id"], "response": kind, **verdict})

    def _ask_agent(self, stream: Stream, action: Json) -> None:
        if stream.owner != BOT or f"~{action['ship']}" != BOT:
            raise Crash("not from our ship")
        agent = self._agent(action["app"])
        if action["action"] == "subscribe":
            if not agent or action["path"] not in agent.paths:
                raise Crash("bad watch path")
            stream.subscriptions[action["id"]] = (action["app"], action["path"])
        elif agent:
            agent.poke(action["mark"], action["json"])
        elif (action["app"], action["mark"]) != ("hood", "helm-hi"):
            raise Crash("no such agent")


def _is_action(action: Json) -> bool:
    match action:
        case {"action": "poke", "id": int(), "ship": str(ship), "app": str(), "mark": str()}:
            return "json" in action and not ship.startswith("~")
        case {"action": "subscribe", "id": int(), "ship": str(ship), "app": str(), "path": str()}:
            return not ship.startswith("~")
        case (
            {"action": "unsubscribe", "subscription": int()}
            | {"action": "ack", "event-id": int()}
            | {"action": "delete"}
        ):
            return True
    return False


def _subject(body: Json) -> tuple[Operation, str] | None:
    """What a poke would do to which conversation, if it is about a message."""
    match body:
        case (
            {"channel": {"nest": str(conversation), "action": {"post": change}}}
            | {"ship": str(conversation), "diff": {"delta": change}}
            | {"id": str(conversation), "diff": {"delta": {"writ": {"delta": change}}}}
        ):
            match change:
                case {"reply": {"action": inner} | {"delta": inner}}:
                    change = inner
            operations = {"add": Operation.SEND, "edit": Operation.EDIT, "del": Operation.DELETE}
            for key, operation in operations.items():
                if isinstance(change, dict) and key in change:
                    return operation, conversation
    return None


def _addressed(conversation: str, text: str) -> list[Json]:
    return [{"inline": [text] if is_dm(conversation) else [{"ship": BOT}, f" {text}"]}]
