"""The chats and files that exist, and the Bot API's view of a message."""

import mimetypes
from collections.abc import Iterator
from itertools import count

from attrs import Factory, define

from msglife_core.sdk import Clock, Json
from msglife_core.sdk.simulator import ChatMessage, Chats

from ._text import formatted, mentioned_in
from ._wire import Params, Refused, Uploaded

BOT: Params = {"id": 7000001, "is_bot": True, "first_name": "Simulated", "username": "sim_bot"}
BLOCKED = "bot was blocked by the user"

_DETAILS: dict[str, Params] = {
    "photo": {"width": 1280, "height": 960},
    "video": {"width": 1280, "height": 720, "duration": 1},
    "animation": {"width": 320, "height": 240, "duration": 1},
    "audio": {"duration": 1},
    "voice": {"duration": 1, "mime_type": "audio/ogg"},
    "document": {},
}
MEDIA_TYPES = tuple(_DETAILS)


@define
class Chat:
    """A private chat, a group or a channel."""

    id: int
    type: str
    message_ids: Iterator[int]
    topics: set[int] = Factory(set)
    moved_to: int | None = None
    forbidden: str | None = None
    """Why the bot may not write here."""
    is_direct_messages: bool = False
    """It holds what people write to a channel. Each person's id is a topic."""

    @property
    def wire(self) -> Params:
        flags = {"is_direct_messages": True} if self.is_direct_messages else {}
        return {"id": self.id, "type": self.type, **flags}


@define
class World:
    """All that Telegram holds for one bot."""

    clock: Clock
    messages: Chats
    typed_in: list[tuple[str, str | None]]
    chats: dict[str, Chat] = Factory(dict)
    usernames: dict[str, str] = Factory(dict)
    files: dict[str, Uploaded] = Factory(dict)
    file_types: dict[str, str] = Factory(dict)
    fetched_links: list[str] = Factory(list)
    drafts: dict[tuple[str, str | None], tuple[Params, float]] = Factory(dict)
    """By chat and topic, the last draft's parameters and when it runs out."""
    # Private chats and basic groups number their messages together.
    _shared_ids: Iterator[int] = Factory(lambda: count(1))

    def add_chat(self, id: int, type: str) -> Chat:
        ids = count(1) if type in ("supergroup", "channel") else self._shared_ids
        chat = self.chats[str(id)] = Chat(id, type, ids)
        return chat

    def writable_chat(self, params: Params) -> Chat:
        address = str(params.get("chat_id"))
        chat = self.chats.get(self.usernames.get(address.lower(), address))
        if chat is None:
            raise Refused("chat not found")
        if chat.moved_to:
            raise Refused(
                "group chat was upgraded to a supergroup chat", migrate_to_chat_id=chat.moved_to
            )
        if chat.forbidden:
            raise Refused(chat.forbidden, 403)
        return chat

    def add_message(
        self,
        chat: Chat,
        sender: Params,
        content: Params,
        *,
        topic: int | None = None,
        reply_to: ChatMessage | None = None,
    ) -> ChatMessage:
        wire = {
            "message_id": next(chat.message_ids),
            "from": sender,
            "chat": chat.wire,
            "date": int(self.clock.now()),
            **content,
        }
        if topic and chat.is_direct_messages:
            wire["direct_messages_topic"] = {"topic_id": topic, "user": person(topic)}
        elif topic:
            wire |= {"message_thread_id": topic, "is_topic_message": True}
            wire["reply_to_message"] = {
                **{name: wire[name] for name in ("chat", "date")},
                "message_id": topic,
                "from": BOT,
                "forum_topic_created": {"name": "Topic", "icon_color": 7322096},
            }
        if reply_to:
            wire["reply_to_message"] = {
                name: value for name, value in reply_to.wire.items() if name != "reply_to_message"
            }
            if chat.type == "supergroup":
                wire.setdefault("message_thread_id", int(reply_to.id))
        message = ChatMessage(
            id=str(wire["message_id"]),
            conversation=str(chat.id),
            sender=str(sender["id"]),
            sender_name=" ".join(sender[n] for n in ("first_name", "last_name") if n in sender),
            from_bot=sender is BOT,
            at=self.clock.now(),
            text=content.get("text") or content.get("caption") or "",
            thread=str(topic) if topic else None,
            reply_to=reply_to.id if reply_to else None,
            pinged=bool(mentioned_in(content)),
            mentioned=mentioned_in(content),
            wire=wire,
        )
        if message.from_bot:
            self.drafts.pop((message.conversation, message.thread), None)
        return self.messages.add(message)

    def make_ephemeral(self, message: ChatMessage, person: str) -> None:
        message.only_for = person
        message.wire |= {"message_id": 0, "ephemeral_message_id": int(message.id)}

    def add_file(self, type: str, file: Uploaded) -> Params:
        """Keep a file, and return the field of a message that holds it."""
        id = f"file-{len(self.file_types)}"
        self.files[id], self.file_types[id] = file, type
        wire = {"file_id": id, "file_unique_id": id, "file_size": len(file.content)}
        wire |= _DETAILS[type]
        if type == "photo":
            thumbnail = {"file_id": "thumbnail", "file_unique_id": id, "width": 90, "height": 67}
            return {type: [thumbnail, wire]}
        if type == "document" and (media_type := mimetypes.guess_type(file.name)[0]):
            wire["mime_type"] = media_type
        return {type: wire if type == "voice" else wire | {"file_name": file.name}}


def person(id: int) -> Params:
    return {"id": id, "is_bot": False, "first_name": "Person", "last_name": str(id)}


def text_content(params: Params) -> Params:
    if not params.get("text"):
        raise Refused("message text is empty")
    text, entities = formatted(params["text"], _entities(params, "entities"))
    if not text:
        raise Refused("text must be non-empty")
    if len(text) > 4096:
        raise Refused("message is too long")
    return {"text": text} | ({"entities": entities} if entities else {})


def caption_content(params: Params) -> Params:
    text, entities = formatted(params.get("caption", ""), _entities(params, "caption_entities"))
    if len(text) > 1024:
        raise Refused("message caption is too long")
    return {name: v for name, v in {"caption": text, "caption_entities": entities}.items() if v}


def _entities(params: Params, field: str) -> list[Json]:
    # A parse mode overrides entities. Its markup is not simulated, and stays in the text.
    return [] if params.get("parse_mode") else params.get(field, [])
