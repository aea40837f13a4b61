"""The workspace's state, and the events that each change to it causes."""

from collections.abc import Mapping
from itertools import count

from attrs import Factory, define

from msglife_core.sdk import Clock, Json
from msglife_core.sdk.simulator import ChatMessage, Chats

from ._content import Content, Refusal
from ._events import APP, BOT_USER, Events

BOT: Mapping[str, Json] = {"user": BOT_USER, "bot_id": "B0MSGLIFE1", "app_id": APP}
DISGUISED_BOT: Mapping[str, Json] = {"bot_id": BOT["bot_id"], "app_id": APP}
"""The bot, when it posts under another name or icon."""
OTHER_BOT: Mapping[str, Json] = {
    "user": "U0OTHERBOT",
    "bot_id": "B0OTHERBOT",
    "app_id": "A0OTHERBOT",
}
PERSON: Mapping[str, Json] = {"user": "U0PERSON01"}


@define
class Channel:
    """A conversation, and whether the bot may write in it."""

    id: str
    is_member: bool = True
    is_archived: bool = False


@define
class StoredFile:
    """An upload, from its announcement to the messages that share it."""

    id: str
    name: str
    size: int
    wire: Json
    content: bytes | None = None
    is_complete: bool = False
    moved_to: str | None = None
    """A URL to which its own redirects."""
    shares: dict[str, list[Json]] = Factory(dict)


class Workspace:
    """The channels, files and messages. Each change to a message is announced."""

    def __init__(self, clock: Clock, chats: Chats, events: Events) -> None:
        self.channels: dict[str, Channel] = {}
        self.files: dict[str, StoredFile] = {}
        self.names: dict[str, str] = {PERSON["user"]: "Person One"}
        self.deactivated: set[str] = set()
        self._direct: dict[str, str] = {}
        self._clock = clock
        self._chats = chats
        self._events = events
        self._serials = count(1)
        self._last_microsecond = 0

    def new_id(self, letter: str) -> str:
        return f"{letter}{next(self._serials):010}"

    def new_ts(self) -> str:
        self._last_microsecond = max(self._last_microsecond + 1, int(self._clock.now() * 1e6))
        return "{}.{:06}".format(*divmod(self._last_microsecond, 10**6))

    def add_channel(self, letter: str) -> str:
        id = self.new_id(letter)
        self.channels[id] = Channel(id)
        return id

    def direct_channel(self, user: str) -> str:
        if user not in self._direct:
            self._direct[user] = self.add_channel("D")
        return self._direct[user]

    def add_file(self, name: str, size: int, base_url: str) -> StoredFile:
        id = self.new_id("F")
        wire = {"id": id, "name": name, "size": size, "url_private": f"{base_url}/files-pri/{id}"}
        self.files[id] = StoredFile(id, name, size, wire)
        return self.files[id]

    def channel(self, id: str, *, writing: bool = True) -> str:
        if id not in self.channels:
            raise Refusal("channel_not_found")
        if not self.channels[id].is_member:
            raise Refusal("not_in_channel")
        if writing and self.channels[id].is_archived:
            raise Refusal("is_archived")
        return id

    def message(self, channel: str, ts: Json, missing: str = "message_not_found") -> ChatMessage:
        # A timestamp that was sent as a number matches nothing.
        if (message := self._chats.find(channel, ts)) and not message.only_for:
            return message
        raise Refusal(missing)

    def root(self, channel: str, ts: Json) -> ChatMessage:
        # A thread outlives its root.
        roots = (m for m in self._chats.history(channel) if m.id == ts and "latest_reply" in m.wire)
        message = next(roots, None) or self.message(channel, ts, "thread_not_found")
        return self.root(channel, message.thread) if message.thread else message

    def post(
        self,
        channel: str,
        author: Mapping[str, Json],
        fields: Json,
        content: Content,
        thread: str | None,
        only_for: str | None = None,
    ) -> ChatMessage:
        wire = {"type": "message", **fields, **author, "ts": self.new_ts()}
        if thread:
            root = self.root(channel, thread)
            root.wire = root.wire | {"thread_ts": root.id, "latest_reply": wire["ts"]}
            is_broadcast = wire.get("subtype") == "thread_broadcast"
            wire |= {"root": root.wire} if is_broadcast else {"parent_user_id": root.sender}
            wire["thread_ts"] = root.id
        files = [self.files[f["id"]] for f in wire.get("files", ()) if f["id"] in self.files]
        for file in files:
            share = {name: wire[name] for name in ("ts", "thread_ts") if name in wire}
            file.shares.setdefault(channel, []).append(share)
        is_notice = wire.get("metadata", {}).get("event_type") == "msglife_failure"
        message = ChatMessage(
            id=wire["ts"],
            conversation=channel,
            sender=author.get("user") or author["bot_id"],
            from_bot=author in (BOT, DISGUISED_BOT),
            at=self._clock.now(),
            text=content.text,
            thread=wire.get("thread_ts"),
            pinged=content.pinged,
            mentioned=content.mentioned,
            only_for=only_for,
            files=[(file.name, file.content or b"") for file in files],
            buttons=content.buttons,
            origin="msglife.failure" if is_notice else None,
            wire=wire,
        )
        self._chats.add(message)
        if not only_for:
            self._events.announce(message)
        return message

    def change(self, message: ChatMessage, fields: Json, content: Content | None = None) -> None:
        """With no `content` it is Slack that changes it, as when a link unfurls."""
        previous, message.wire = message.wire, message.wire | fields
        if content:
            message.wire["edited"] = {
                "user": message.sender,
                "ts": f"{int(self._clock.now())}.000000",
            }
            message.edit(content.text)
            message.buttons = content.buttons
            message.mentioned |= content.mentioned
            message.pinged = bool(message.mentioned)
        self._hidden_event(
            message, "message_changed", message=message.wire, previous_message=previous
        )

    def delete(self, message: ChatMessage) -> Json:
        """Return the event that tells of it."""
        message.deleted = True
        previous = {"previous_message": message.wire}
        if "latest_reply" in message.wire:
            # The root of a thread leaves a stand-in, under which its replies stay.
            place = {name: message.wire[name] for name in ("type", "ts", "thread_ts")}
            stand_in = {"subtype": "tombstone", "user": "USLACKBOT", "hidden": True, **place}
            stand_in["text"] = "This message was deleted."
            return self._hidden_event(message, "message_changed", message=stand_in, **previous)
        return self._hidden_event(message, "message_deleted", deleted_ts=message.id, **previous)

    def _hidden_event(self, about: ChatMessage, subtype: str, **fields: Json) -> Json:
        event = {"type": "message", "subtype": subtype, "hidden": True, "ts": self.new_ts()}
        self._events.emit(event := event | fields | {"channel": about.conversation})
        return event
