"""What a message needs of a channel."""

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
    Capability.EDIT: "editing",
    Capability.DELETE: "deleting",
    Capability.REACT: "reactions",
}


def needs(message: Message) -> set[Capability]:
    wanted = (
        (message.text, Capability.TEXT),
        (message.attachments, Capability.MEDIA),
        (message.poll, Capability.POLL),
        (message.buttons, Capability.BUTTONS),
        (message.native, Capability.PAYLOAD),
        (message.silent, Capability.SILENT),
        (message.reply_to, Capability.REPLY_TO),
        (message.thread, Capability.THREAD),
        (message.quote, Capability.NATIVE_QUOTE),
    )
    return {capability for used, capability in wanted if used}


def in_words(capabilities: set[Capability]) -> str:
    return " or ".join(sorted(_WORDS[capability] for capability in capabilities))
