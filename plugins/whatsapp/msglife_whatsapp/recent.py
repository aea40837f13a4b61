"""What this process has lately heard, where WhatsApp leaves it to the bot to remember."""

from attrs import evolve
from cachetools import LRUCache

from msglife_core.sdk import Event, EventKind

_MOST_REMEMBERED = 10_000


class Recent:
    """Typing must name a message of the person's, and a reaction's removal names no emoji."""

    def __init__(self) -> None:
        self._last_messages = LRUCache[str, str](_MOST_REMEMBERED)
        self._reactions = LRUCache[tuple[str, str | None], str](_MOST_REMEMBERED)

    def note(self, event: Event) -> Event:
        """Return the event, with the emoji that it takes back if that is known."""
        if event.kind in (EventKind.MESSAGE, EventKind.CLICK):
            self._last_messages[event.conversation] = event.id
        elif event.kind is EventKind.REACTION:
            key = event.sender.id, event.message_id
            if event.is_removal:
                return evolve(event, text=self._reactions.get(key, ""))
            self._reactions[key] = event.text
        return event

    def last_message_in(self, conversation: str) -> str | None:
        return self._last_messages.get(conversation)
