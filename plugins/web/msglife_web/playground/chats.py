"""What has been said in the playground. It lives outside the bot, as on any platform."""

import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, Literal

import anyio
from pydantic import BaseModel, Field

from ..problems import Refusal

DIRECT, GROUP = "direct", "group"
CHAT_NAME = "[A-Za-z0-9_-]{1,40}"
PEOPLE = {"ann": "Ann", "bob": "Bob", "cy": "Cy"}
"""By id. The first is the one in the direct chat."""
BOT, NOTICE = "bot", "notice"
BOT_MENTION = "@bot"
LONGEST_TEXT = 4096
MOST_FILES = 10

_SECONDS_OF_TYPING = 3


class StoredFile(BaseModel):
    """A file that a person or the bot has uploaded."""

    id: str
    name: str
    media_type: str
    size: int
    is_picture: bool


class Button(BaseModel):
    """It opens `url`, or else gives the bot `value`."""

    label: str
    value: str
    url: str | None


class Message(BaseModel):
    """A person's, the bot's, or a notice from the playground itself."""

    id: str = ""
    at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    chat: str
    thread: str | None = None
    sender: str
    body: list[Any]
    """Strings, and nodes with a `style`, a `value` and `children`. It is never markup."""
    files: list[StoredFile] = []
    buttons: list[list[Button]] = []
    reactions: list[str] = []
    reply_to: str | None = None
    is_draft: bool = False


class Update(BaseModel):
    """What a person did, as the bot is told."""

    id: str = ""
    kind: Literal["message", "click"]
    chat: str
    thread: str | None
    message: str
    person: str
    text: str
    files: list[StoredFile] = []


class Chats:
    """Each chat's messages, and the updates that the bot reads."""

    def __init__(self) -> None:
        self.messages: dict[str, dict[str, Message]] = {DIRECT: {}, GROUP: {}}
        """By chat and id. A chat is made when the bot first writes to it."""
        self.updates: list[Update] = []
        self.version = 0
        self._count = 0
        self._by_nonce: dict[str, Message] = {}
        self._typing_until: dict[tuple[str, str | None], float] = {}
        self._changed = anyio.Event()

    def add(self, message: Message, nonce: str | None = None) -> Message:
        """A nonce that was used before adds nothing, and gives the first message."""
        if nonce in self._by_nonce:
            return self._by_nonce[nonce]
        self._count += 1
        message.id = str(self._count)
        self.messages.setdefault(message.chat, {})[message.id] = message
        if nonce:
            self._by_nonce[nonce] = message
        self.note_written(message)
        return message

    def find(self, chat: str, id: str) -> Message:
        if message := self.messages.get(chat, {}).get(id):
            return message
        raise Refusal(404, f"The chat {chat} has no message {id!r}.", "id")

    def tell_bot(self, update: Update) -> None:
        update.id = str(len(self.updates) + 1)
        self.updates.append(update)
        self.note_change()

    def note_written(self, message: Message) -> None:
        """It is new, or has new content. If it is the bot's, the bot is no longer typing."""
        if message.sender == BOT:
            self._typing_until.pop((message.chat, message.thread), None)
        self.note_change()

    def note_typing(self, chat: str, thread: str | None) -> None:
        self._typing_until[chat, thread] = time.monotonic() + _SECONDS_OF_TYPING
        self.note_change()

    def stop_typing(self) -> None:
        self._typing_until.clear()

    def typing_in(self, chat: str) -> list[str | None]:
        """The threads. None is the main line."""
        now, places = time.monotonic(), self._typing_until.items()
        return [thread for (name, thread), until in places if name == chat and until > now]

    def note_change(self) -> None:
        self.version += 1
        self._changed.set()
        self._changed = anyio.Event()

    async def wait_until(self, condition: Callable[[], object], seconds: float) -> None:
        with anyio.move_on_after(seconds):
            while not condition():
                await self._changed.wait()
