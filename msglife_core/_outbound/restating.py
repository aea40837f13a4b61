"""From stored parts back to a message, for an observer to read."""

from collections.abc import Sequence

from .._model.message import Attachment, Message
from .._model.part import File, Part
from .._plugins.context import Context


async def message_of(parts: Sequence[Part], context: Context) -> Message:
    """Its text is plain, since the markup that it was written in is not stored."""
    if not parts:
        return Message()
    first, last = parts[0], parts[-1]
    return Message(
        "\n\n".join(part.text.plain() for part in parts if part.text),
        attachments=[await _attachment(file, context) for part in parts for file in part.files],
        poll=last.poll,
        buttons=last.buttons,
        reply_to=first.reply_to,
        quote=first.quote,
        thread=first.thread,
        silent=first.silent,
        native=last.native,
    )


async def _attachment(file: File, context: Context) -> Attachment:
    source = file.url or b"".join([chunk async for chunk in context.read(file)])
    return Attachment(source, name=file.name, kind=file.kind, media_type=file.media_type)
