"""Spaces, their threads, and the messages in them."""

import itertools
from collections.abc import Iterator

from msglife_core.sdk import Button, Clock, Json
from msglife_core.sdk.simulator import ChatMessage, Chats

from ._markdown import read_markdown
from ._wire import timestamp

APP = {"name": "users/100000000000000000000", "displayName": "Test Bot", "type": "BOT"}
PERSON = {"name": "users/100000000000000000001", "displayName": "Person", "type": "HUMAN"}


class Spaces:
    """What Chat holds. `ChatMessage.wire` is a `Message` resource."""

    def __init__(self, clock: Clock, chats: Chats) -> None:
        self.resources: dict[str, Json] = {}
        self.direct: dict[str, str] = {}
        """The space that each person has with the app."""
        self.without_app: set[str] = set()
        """The spaces from which the app was removed."""
        self._clock = clock
        self._chats = chats
        self._threads: set[str] = set()
        self._numbers = itertools.count(1)

    def add(self, space_type: str, **fields: Json) -> str:
        name, is_direct = f"spaces/AAAA{next(self._numbers):07}", space_type == "DIRECT_MESSAGE"
        self.resources[name] = {
            "name": name,
            "type": "DM" if is_direct else "ROOM",
            "spaceType": space_type,
            "spaceThreadingState": "THREADED_MESSAGES",
            **({"singleUserBotDm": True} if is_direct else {}),
            **fields,
        }
        return name

    def has_thread(self, space: str, thread: str) -> bool:
        return thread in self._threads and thread.startswith(f"{space}/")

    def post(self, space: str, sender: Json, fields: Json, thread: str | None) -> ChatMessage:
        """Without `thread`, the message begins one."""
        id = f"M{next(self._numbers):010}"
        in_thread = thread or f"{space}/threads/{id}"
        self._threads.add(in_thread)
        wire = fields | {
            "name": f"{space}/messages/{in_thread.rpartition('/')[2]}.{id}",
            "sender": sender,
            "createTime": timestamp(self._clock.now()),
            "space": self.resources[space],
            "thread": {"name": in_thread},
            **({"threadReply": True} if thread else {}),
        }
        message = ChatMessage(
            id=wire["name"],
            conversation=space,
            sender=sender["name"],
            sender_name=sender["displayName"],
            from_bot=sender is APP,
            at=self._clock.now(),
            thread=thread,
            silent=wire.get("silent", False),
            only_for=wire.get("privateMessageViewer", {}).get("name"),
            wire=wire,
        )
        if message.from_bot:
            show(message)
        return self._chats.add(message)


def show(message: ChatMessage) -> None:
    """Bring what a reader sees of the app's message into line with its resource."""
    shown = read_markdown(message.wire.get("text", ""))
    message.text, message.mentioned = shown.text, message.mentioned | shown.mentioned
    message.pinged = bool(message.mentioned)
    message.buttons = [
        Button(button["text"], url=button["onClick"].get("openLink", {}).get("url"))
        for button in buttons_of(message)
    ]
    message.files = [
        (item["onClick"]["openLink"]["url"], b"")
        for widget in _widgets(message.wire)
        if "openLink"
        in (item := widget.get("image") or widget.get("decoratedText", {})).get("onClick", {})
    ]


def buttons_of(message: ChatMessage) -> list[Json]:
    lists = (widget.get("buttonList", {}) for widget in _widgets(message.wire))
    return [button for row in lists for button in row.get("buttons", ())]


def _widgets(wire: Json) -> Iterator[Json]:
    for card in wire.get("cardsV2", ()):
        for section in card["card"].get("sections", ()):
            yield from section.get("widgets", ())
    yield from wire.get("accessoryWidgets", ())
