"""Conversations as the people in them see them."""

from collections import defaultdict

from attrs import Factory, define

from ..._model.jsontype import Json
from ..._model.message import Button, Poll


@define(kw_only=True)
class ChatMessage:
    id: str
    """As receipts and `Event.message_id` spell it."""
    conversation: str
    sender: str
    from_bot: bool
    """The account under test posted it."""
    at: float
    text: str = ""
    """What a reader sees, with the platform's markup and escapes resolved."""
    thread: str | None = None
    reply_to: str | None = None
    quote: str | None = None
    silent: bool = False
    pinged: bool = False
    """A mention in it notified somebody."""
    files: list[tuple[str, bytes]] = Factory(list)
    """Each file's name and content. For a link that is not fetched, its URL and no bytes."""
    poll: Poll | None = None
    buttons: list[Button] = Factory(list)
    reactions: list[str] = Factory(list)
    origin: str | None = None
    earlier_texts: list[str] = Factory(list)
    deleted: bool = False
    wire: Json = None
    """The platform's own form of it."""

    def edit(self, text: str) -> None:
        self.earlier_texts.append(self.text)
        self.text = text


class Chats:
    def __init__(self) -> None:
        self._messages: defaultdict[str, dict[str, ChatMessage]] = defaultdict(dict)

    def add(self, message: ChatMessage) -> ChatMessage:
        self._messages[message.conversation][message.id] = message
        return message

    def find(self, conversation: str, id: str) -> ChatMessage | None:
        """The message, unless it never existed or was deleted."""
        message = self._messages[conversation].get(id)
        return None if message is None or message.deleted else message

    def history(self, conversation: str) -> list[ChatMessage]:
        """Everything ever posted, oldest first, deleted or not."""
        return list(self._messages[conversation].values())

    def from_bot(self, conversation: str) -> list[ChatMessage]:
        """The bot's visible messages, oldest first."""
        return [m for m in self.history(conversation) if m.from_bot and not m.deleted]

    def texts(self, conversation: str) -> list[str]:
        return [message.text for message in self.from_bot(conversation)]
