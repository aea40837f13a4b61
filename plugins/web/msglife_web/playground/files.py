"""Uploaded files, in the playground's temporary folder."""

import secrets
from collections.abc import Sequence
from pathlib import Path

import anyio
from fastapi import Request
from fastapi.responses import FileResponse

from ..problems import Refusal
from .chats import StoredFile

_UNKNOWN = "application/octet-stream"
# Any other kind could hold a script, so it is only ever downloaded.
_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_HEADERS = {
    "Content-Security-Policy": "sandbox; default-src 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Uploads:
    """A file's name on disk is random, and owes nothing to the name that it came with."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: dict[str, StoredFile] = {}

    async def save(self, request: Request, name: str) -> StoredFile:
        """Take the request's body as a file."""
        id, size = secrets.token_hex(12), 0
        async with await anyio.open_file(self._folder / id, "wb") as file:
            async for chunk in request.stream():
                size += await file.write(chunk)
        media_type = request.headers.get("content-type", "").partition(";")[0].strip() or _UNKNOWN
        self._files[id] = StoredFile(
            id=id, name=name, media_type=media_type, size=size, is_picture=media_type in _PICTURES
        )
        return self._files[id]

    def find(self, ids: Sequence[str]) -> list[StoredFile]:
        if not all(id in self._files for id in ids):
            raise Refusal(404, "No such file was uploaded.", "files")
        return [self._files[id] for id in ids]

    async def serve(self, id: str) -> FileResponse:
        [file] = self.find([id])
        return FileResponse(
            self._folder / file.id,
            headers=_HEADERS,
            media_type=file.media_type if file.is_picture else _UNKNOWN,
            filename=file.name,
            content_disposition_type="inline" if file.is_picture else "attachment",
        )
