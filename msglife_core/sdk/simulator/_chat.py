"""Conversations as the people in them see them."""

from collections import defaultdict

from attrs import Factory, define

from ..._model.jsontype import Json
from ..._model.message import Button, Poll


@define(kw_only=True)
class ChatMessage:
    """One message, as its reader sees it."""

    id: str
    """As receipts and `Event.message_id` spell it."""
    conversation: str
    sender: str
    """As `Sender.id` spells it."""
    sender_name: str | None = None
    """If the platform tells the bot."""
    from_bot: bool
    """The account under test posted it."""
    at: float
    text: str = ""
    """What a reader sees, with the platform's markup and escapes resolved."""
    thread: str | None = None
    thread_name: str | None = None
    """If the bot had to name the thread in order to post this."""
    reply_to: str | None = None
    quote: str | None = None
    """The passage that it quotes. For a person's reply, the words that the bot is given."""
    silent: bool = False
    pinged: bool = False
    """A mention in it notified somebody."""
    mentioned: set[str] = Factory(set)
    """Whom, on a channel with the `mention` hook: ids, and any other mention as it is spelt."""
    only_for: str | None = None
    """The one person in the conversation who sees it."""
    files: list[tuple[str, bytes]] = Factory(list)
    """Each file's name and content. For a link that is not fetched, its URL and no bytes.

    The name is empty if the platform keeps none.
    """
    media_types: list[str] = Factory(list)
    """The type that the bot declared for each file, if the platform is told one."""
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
    """Every conversation's messages."""

    def __init__(self) -> None:
        self._messages: defaultdict[str, list[ChatMessage]] = defaultdict(list)
        self._positions: dict[tuple[str, str], int] = {}

    def add(self, message: ChatMessage) -> ChatMessage:
        """Show a new post. One that has the id of an earlier one is a second copy."""
        messages = self._messages[message.conversation]
        self._positions.setdefault((message.conversation, message.id), len(messages))
        messages.append(message)
        return message

    def update(self, message: ChatMessage) -> ChatMessage:
        """Show a message in place of the one with its id, on a platform whose ids never repeat."""
        position = self._positions.get((message.conversation, message.id))
        if position is None:
            return self.add(message)
        self._messages[message.conversation][position] = message
        return message

    def find(self, conversation: str, id: str) -> ChatMessage | None:
        """The first message with this id, unless there is none or it was deleted."""
        position = self._positions.get((conversation, id))
        message = None if position is None else self._messages[conversation][position]
        return None if message is None or message.deleted else message

    def history(self, conversation: str) -> list[ChatMessage]:
        """Everything ever posted, oldest first, deleted or not."""
        return list(self._messages[conversation])

    def from_bot(self, conversation: str) -> list[ChatMessage]:
        """The bot's visible messages, oldest first."""
        return [m for m in self.history(conversation) if m.from_bot and not m.deleted]

    def texts(self, conversation: str) -> list[str]:
        return [message.text for message in self.from_bot(conversation)]
