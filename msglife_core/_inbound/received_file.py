"""An attachment of an inbound message."""

import os
import secrets
from collections.abc import AsyncIterator
from pathlib import Path

import anyio

from .._model.errors import MsglifeError
from .._model.event import Media
from .._outbound.attachments import safe_name
from .._plugins.channel import Channel
from .._plugins.context import Context


class ReceivedFile:
    """Nothing is fetched until it is read. Its `name` is safe to use as a file's name."""

    def __init__(self, media: Media, channel: Channel, context: Context) -> None:
        self.name = safe_name(media.name)
        self.kind = media.kind
        self.media_type = media.media_type
        self.size = media.size
        self._media = media
        self._channel = channel
        self._context = context

    def __repr__(self) -> str:
        return f"<ReceivedFile {self.name!r}, {self.media_type}>"

    def chunks(self) -> AsyncIterator[bytes]:
        """Fetch it a piece at a time."""
        if "fetch_media" not in self._channel.hooks:
            raise MsglifeError(f"Account {self._context.account} cannot fetch attachments.")
        return self._channel.fetch_media(self._media, self._context)

    async def read(self) -> bytes:
        """Fetch all of it into memory."""
        return b"".join([chunk async for chunk in self.chunks()])

    async def save(self, folder: str | os.PathLike[str]) -> Path:
        """Stream it into a new file in `folder`. The sender's name for it is only its ending."""
        path = Path(folder, f"{secrets.token_hex(4)}-{self.name[-50:]}")
        async with await anyio.open_file(path, "xb") as file:
            async for chunk in self.chunks():
                await file.write(chunk)
        return path
