"""The words of recent messages. A reply names its parent, and no relay can look a rumor up."""

from collections.abc import Iterable

from attrs import evolve
from cachetools import LRUCache

from msglife_core.sdk import Event, EventKind, File, Media, words

_MOST_CHARACTERS = 4_000_000
# What an entry costs besides its text, so that short ones are bounded too.
_OVERHEAD = 200


def summary(text: str, files: Iterable[File | Media]) -> str:
    """Files are named by their kind, since Nostr keeps no names."""
    return words.join(text, *(words.note(file.kind.capitalize()) for file in files))


class Quotes:
    """Kept by conversation, so that naming an id shows nobody the words of another chat."""

    def __init__(self) -> None:
        self._texts = LRUCache[tuple[str, str], str](
            _MOST_CHARACTERS, getsizeof=lambda text: len(text) + _OVERHEAD
        )

    def note(self, conversation: str, id: str, text: str) -> None:
        if 0 < len(text) <= _MOST_CHARACTERS - _OVERHEAD:
            self._texts[conversation, id] = text

    def fill_in(self, event: Event) -> Event:
        """Give the event the words that it answers, and remember its own. A deletion forgets."""
        if event.kind is EventKind.DELETED and event.message_id:
            self._texts.pop((event.conversation, event.message_id), None)
        said = summary(event.text, event.media)
        if event.is_group or event.kind is not EventKind.MESSAGE or not said.strip():
            return event
        self.note(event.conversation, event.id, said)
        quoted = event.reply_to and self._texts.get((event.conversation, event.reply_to))
        return evolve(event, quoted=quoted) if quoted else event
