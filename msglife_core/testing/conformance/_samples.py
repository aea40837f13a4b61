"""A message of each kind that a channel can send, and the places that it can go."""

import base64
from collections.abc import AsyncIterator, Sequence
from enum import StrEnum

from attrs import evolve

from ... import Attachment, Button, Markdown, Message, Poll
from ...sdk import Capability, MediaMode
from ...sdk.simulator import ChatMessage
from .._hosts import free_address
from ._rig import Rig

PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
_LACKS = "If the platform cannot do that, see `Simulator.lacks`."


class Kind(StrEnum):
    """The kinds of content that channels tend to send, and to recognise, in different ways."""

    TEXT = "text"
    FILE = "file"
    ALBUM = "album"
    POLL = "poll"
    BUTTONS = "buttons"


def picture(rig: Rig, number: int) -> Attachment:
    """Each has its own name, size and content."""
    name = f"pixel{number}.png"
    if rig.profile.media_mode is MediaMode.URL_ONLY:
        return Attachment(f"https://{free_address()}/{name}")
    return Attachment(PIXEL + bytes(number), name=name)


def poll(rig: Rig, question: str, options: Sequence[str]) -> Poll:
    """With a single choice, if the platform has that."""
    return Poll(question, options, multiple="single_choice_polls" in rig.simulator.lacks)


def sample(rig: Rig, kind: Kind, variant: int = 0) -> Message | None:
    """None if the channel has no such content. Two variants are alike in form only."""
    match kind:
        case Kind.TEXT:
            source = f"**Order {variant}** costs a<b & 1.5!\nSee [docs](https://example.org/a_b) 茶"
            return Message(Markdown(source))
        case Kind.FILE if rig.has(Capability.MEDIA):
            return Message(attachments=[picture(rig, variant)])
        case Kind.ALBUM if rig.has(Capability.MEDIA):
            pictures = [picture(rig, 2 * variant), picture(rig, 2 * variant + 1)]
            return Message(f"Album {variant}", attachments=pictures)
        case Kind.POLL if rig.has(Capability.POLL):
            return Message(poll=poll(rig, f"Round {variant}?", ("Oolong", f"Blend {variant}")))
        case Kind.BUTTONS if rig.has(Capability.BUTTONS) or rig.has(Capability.PAYLOAD):
            return Message(
                f"Go on with {variant}?",
                buttons=[Button("Proceed", "yes")] if rig.has(Capability.BUTTONS) else (),
                native=rig.simulator.native_example if rig.has(Capability.PAYLOAD) else {},
            )
    return None


async def placed(rig: Rig, message: Message) -> Message:
    """As a silent, quoting reply in a new thread, or as much of that as the channel has."""
    thread = await rig.new_thread_if_able()
    may_hush = not message.attachments or "silent_files" not in rig.simulator.lacks
    message = evolve(message, thread=thread, silent=may_hush and rig.has(Capability.SILENT))
    may_reply = message.text or "replies_without_text" not in rig.simulator.lacks
    if not (may_reply and rig.has(Capability.REPLY_TO)):
        return message
    (question,) = await rig.deliver(Message("before the passage after", thread=thread))
    quote = "the passage" if rig.has(Capability.NATIVE_QUOTE) else None
    return evolve(message, reply_to=question.id, quote=quote)


def require_in_place(shown: Sequence[ChatMessage], sent: Message) -> None:
    what = "A poll" if sent.poll else "A file" if sent.attachments else "A text"
    assert {message.thread for message in shown} == {sent.thread}, f"{what} left its thread."
    assert {message.silent for message in shown} == {sent.silent}, (
        f"{what} was not silent. {_LACKS}"
    )
    assert shown[0].reply_to == sent.reply_to, f"{what} lost its `reply_to`. {_LACKS}"
    assert shown[0].quote == sent.quote or not sent.quote, f"{what} lost its `quote`."


async def growing(rig: Rig, *deltas: str) -> AsyncIterator[str]:
    """Yield each delta, and wait for its preview if the channel has those."""
    for delta in deltas:
        calls = len(rig.spy.ended("send", "edit"))
        yield delta
        if rig.has(Capability.PREVIEW):
            await next_preview(rig, calls)


async def next_preview(rig: Rig, calls_before: int) -> None:
    """Wait for a preview call. None comes if the text so far renders as it did before."""
    with rig.clock.timeout(3 * rig.profile.preview_interval + 1):
        while len(rig.spy.ended("send", "edit")) == calls_before:
            await rig.spy.next_end()
