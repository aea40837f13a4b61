"""A person's encrypting client: matrix-nio, which shares no protocol code with the channel."""

from typing import Any

import anyio
from nio import AsyncClient, AsyncClientConfig, EncryptionError, ErrorResponse, MegolmEvent
from nio.crypto import decrypt_attachment, encrypt_attachment
from nio.store import SqliteMemoryStore

from msglife_core.sdk import Json

_NOTHING = {"not_types": ["*"]}
_FILTER = {
    "presence": _NOTHING,
    "account_data": _NOTHING,
    "room": {"timeline": {"types": ["m.room.member", "m.room.encryption"]}, "ephemeral": _NOTHING},
}


class NioDevice:
    """It syncs only when it has something to send, or lacks a key."""

    def __init__(self, url: str, user: str, device: str, token: str) -> None:
        config = AsyncClientConfig(store=SqliteMemoryStore, encryption_enabled=True, max_timeouts=0)
        self.client: Any = AsyncClient(url, config=config)
        self.client.restore_login(user, device, token)
        self._lock = anyio.Lock()

    async def sync(self) -> None:
        async with self._lock:
            await self._sync()

    async def post(self, room: str, content: Json, type: str) -> str:
        """Encrypted, if the room is."""
        async with self._lock:
            await self._sync()
            sent = await self.client.room_send(room, type, content, ignore_unverified_devices=True)
        return str(_checked(sent).event_id)

    async def decrypt(self, room: str, event: Json) -> Json:
        """Raises `ValueError` if there is no key, or if nio takes it for a replay."""
        encrypted = MegolmEvent.from_dict({**event, "room_id": room})
        try:
            plain = self.client.decrypt_event(encrypted)
        except EncryptionError:
            await self.sync()
            try:
                plain = self.client.decrypt_event(encrypted)
            except EncryptionError as error:
                raise ValueError(str(error)) from None
        return {**event, "type": plain.source["type"], "content": plain.source["content"]}

    @staticmethod
    def encrypt_file(content: bytes) -> tuple[bytes, Json]:
        ciphertext, file = encrypt_attachment(content)
        return ciphertext, file

    @staticmethod
    def decrypt_file(ciphertext: bytes, file: Json) -> bytes:
        key, sha256 = file["key"]["k"], file["hashes"]["sha256"]
        return bytes(decrypt_attachment(ciphertext, key, sha256, file["iv"]))

    async def _sync(self) -> None:
        client = self.client
        _checked(await client.sync(timeout=0, sync_filter=_FILTER))
        if client.should_upload_keys:
            _checked(await client.keys_upload())
        if client.should_query_keys:
            _checked(await client.keys_query())


def _checked(response: Any) -> Any:
    if isinstance(response, ErrorResponse):
        raise RuntimeError(str(response))
    return response
