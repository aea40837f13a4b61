"""An attachment of an inbound message."""

import os
import secrets
from collections.abc import AsyncIterator, Callable
from pathlib import Path

import anyio

from .._model.event import Media
from .._outbound.attachments import safe_name


class ReceivedFile:
    """Nothing is fetched until it is read. Its `name` is safe to use as a file's name."""

    def __init__(self, media: Media, fetch: Callable[[], AsyncIterator[bytes]]) -> None:
        self.name = safe_name(media.name)
        self.kind = media.kind
        self.media_type = media.media_type
        self.size = media.size
        self._fetch = fetch

    def __repr__(self) -> str:
        return f"<ReceivedFile {self.name!r}, {self.media_type}>"

    def chunks(self) -> AsyncIterator[bytes]:
        """Fetch it a piece at a time."""
        return self._fetch()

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
