"""The forms that content comes in, reduced to messages with whole text."""

import asyncio
import hashlib
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Sequence

from attrs import evolve

from .._model.errors import EmptyMessage, InvalidMessage
from .._model.message import Content, Deltas, Markdown, Message
from .closed_streams import maker_of, require_whole
from .render import check_length, source_of

# A stream that never waits would otherwise keep every other task from running.
_DELTAS_BETWEEN_PAUSES = 500


def messages_in(content: Content) -> list[Message]:
    if isinstance(content, str):
        return [Message(content)]
    items = content if isinstance(content, list | tuple) else (content,)
    if not items:
        raise EmptyMessage
    messages = [item if isinstance(item, Message) else Message(item) for item in items]
    for message in messages:
        source = message.text.source if isinstance(message.text, Markdown) else message.text
        if not isinstance(source, str | AsyncIterable):
            raise InvalidMessage(
                f"{type(source).__name__} cannot be sent; give a str, Markdown, a Message, "
                "a list of those, or an async iterator of str."
            )
    return messages


def whole_message(content: Content, step: str) -> Message:
    """For a step that takes one message, with no stream."""
    messages = messages_in(content)
    if len(messages) > 1 or stream_in(messages[0]):
        raise InvalidMessage(f"{step} takes one whole text.")
    return messages[0]


def stream_in(message: Message) -> Deltas | None:
    source = message.text.source if isinstance(message.text, Markdown) else message.text
    return None if isinstance(source, str) else source


def with_text(message: Message, text: str) -> Message:
    return evolve(message, text=Markdown(text) if isinstance(message.text, Markdown) else text)


def digest_of(messages: Sequence[Message]) -> str:
    """Two sends with the same digest say the same."""
    digest = hashlib.sha256()
    for message in messages:
        said = isinstance(message.text, Markdown), source_of(message), message.poll, message.buttons
        digest.update(ascii(said).encode())
        for attachment in message.attachments:
            source = attachment.source
            digest.update(source if isinstance(source, bytes) else ascii(str(source)).encode())
    return digest.hexdigest()[:32]


async def read_stream(
    message: Message,
    stream: Deltas,
    on_growth: Callable[[Callable[[], Message]], None] | None,
) -> Message:
    """`on_growth` gets a function that gives the message so far, so unseen deltas cost nothing."""
    deltas: list[str] = []
    length = count = 0

    def so_far() -> Message:
        deltas[:] = ["".join(deltas)]
        return with_text(message, deltas[0])

    maker = maker_of(stream)
    try:
        async for delta in stream:
            count += 1
            if count % _DELTAS_BETWEEN_PAUSES == 0:
                await asyncio.sleep(0)
            # Models' clients give None for a chunk without text, such as the first and the last.
            if delta is None:
                continue
            if not isinstance(delta, str):
                raise InvalidMessage(f"A stream must yield str, not {type(delta).__name__}.")
            length += len(delta)
            check_length(length)
            deltas.append(delta)
            if on_growth:
                on_growth(so_far)
    finally:
        if isinstance(stream, AsyncGenerator):
            await stream.aclose()
    require_whole(maker)
    return so_far()
