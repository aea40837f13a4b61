"""What a message needs of a channel."""

from itertools import compress
from operator import attrgetter

from .._model.message import Message
from .._model.profile import Capability

_WORDS = {
    Capability.TEXT: "text",
    Capability.MEDIA: "attachments",
    Capability.POLL: "polls",
    Capability.BUTTONS: "buttons",
    Capability.PAYLOAD: "native options",
    Capability.SILENT: "silent messages",
    Capability.REPLY_TO: "replies",
    Capability.THREAD: "threads",
    Capability.NATIVE_QUOTE: "quotes",
    Capability.PRIVATE_REPLY: "replies that only one person sees",
    Capability.EDIT: "editing",
    Capability.DELETE: "deleting",
    Capability.REACT: "reactions",
}
_NEEDED_BY_FIELD = {
    "text": Capability.TEXT,
    "attachments": Capability.MEDIA,
    "poll": Capability.POLL,
    "buttons": Capability.BUTTONS,
    "native": Capability.PAYLOAD,
    "silent": Capability.SILENT,
    "reply_to": Capability.REPLY_TO,
    "thread": Capability.THREAD,
    "quote": Capability.NATIVE_QUOTE,
}
_fields_of = attrgetter(*_NEEDED_BY_FIELD)


def needs(message: Message) -> set[Capability]:
    return set(compress(_NEEDED_BY_FIELD.values(), _fields_of(message)))


def in_words(capabilities: set[Capability]) -> str:
    return " or ".join(sorted(_WORDS[capability] for capability in capabilities))
