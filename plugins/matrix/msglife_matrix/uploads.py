"""Putting a part's file on the homeserver, which keeps every copy, as seldom as possible."""

from __future__ import annotations

from typing import TYPE_CHECKING

from attrs import frozen
from cachetools import LRUCache

from msglife_core.sdk import Call, Context, File, Json
from msglife_core.sdk.http import Upload

from .client import Client

if TYPE_CHECKING:
    from .encryption.machine import Encryption

_REMEMBERED = 256


@frozen
class Uploaded:
    """A file on the homeserver."""

    id: str
    """For `Sent.upload_ids`, which are stored: its URL, or sealed, an encrypted file's key."""
    content: Json
    """Where a message says that it is: under `url`, or encrypted under `file`."""

    @property
    def is_plain(self) -> bool:
        return "url" in self.content


class Uploads:
    """One upload serves all attempts of this process, and all of a broadcast's rooms of a kind."""

    def __init__(self, client: Client, context: Context) -> None:
        self._client = client
        self._context = context
        self._recent = LRUCache[tuple[str, bool], Uploaded](_REMEMBERED)

    async def of(self, call: Call, encryption: Encryption | None) -> Uploaded:
        """`encryption` is None for a plain room."""
        (file,), key = call.part.files, (call.id, bool(encryption))
        uploaded = self._recent.get(key) or _earlier(file, encryption)
        self._recent[key] = uploaded = uploaded or await self._upload(file, encryption)
        return uploaded

    async def _upload(self, file: File, encryption: Encryption | None) -> Uploaded:
        if encryption:
            described = await encryption.upload(file)
            return Uploaded(encryption.vault.seal(described), {"file": described})
        content = Upload(self._context.read(file), file.size, file.name, file.media_type)
        url = await self._client.upload(content)
        return Uploaded(url, {"url": url})


def _earlier(file: File, encryption: Encryption | None) -> Uploaded | None:
    """An encrypted room must not get a file that the server can read, nor a plain one a key."""
    id = file.upload_id or ""
    if encryption and encryption.vault.has_sealed(id):
        return Uploaded(id, {"file": encryption.vault.unseal(id)})
    if not encryption and id.startswith("mxc://"):
        return Uploaded(id, {"url": id})
    return None
