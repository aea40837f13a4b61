"""Posting events, each under a transaction id that makes a repeat harmless."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from msglife_core.sdk import (
    Call,
    Context,
    FailureKind,
    Json,
    PlatformError,
    Sent,
    before_posting,
    not_posted,
)

from . import contents
from .client import Client, required
from .contents import ENCRYPTED
from .decrypting import decrypted
from .errors import NoReader, Undecryptable
from .rooms import Rooms
from .uploads import Uploaded, Uploads

if TYPE_CHECKING:
    from .encryption.machine import Encryption

TYPING_INTERVAL = 4
_TYPING_LASTS = 6
_PATIENCE_WITH_TYPING = 2
_CANNOT_ENCRYPT = (
    "the room is end-to-end encrypted; give the account a passphrase, "
    "and install msglife-matrix's `encryption` extra"
)
_NO_READER = (
    "nobody else in the room could decrypt it: they have no device that is verified and has "
    "one-time keys left"
)


class Outbound:
    """Sends, edits, deletes, reacts and shows typing."""

    def __init__(
        self,
        client: Client,
        rooms: Rooms,
        encryption: Encryption | None,
        context: Context,
        me: str,
        *,
        unfurl: bool,
    ) -> None:
        self._client = client
        self._rooms = rooms
        self._encryption = encryption
        self._clock = context.clock
        self._me = me
        self._unfurl = unfurl
        self._uploads = Uploads(client, context)
        self._typing_until: dict[str, float] = {}

    async def send(self, call: Call) -> Sent:
        try:
            return await self._send(call)
        except PlatformError as error:
            failure = error.failure
            if failure.kind is FailureKind.PERMISSION and await self._is_outside(call):
                raise not_posted(failure.detail, failure.kind, recipient_gone=True) from None
            raise

    async def _send(self, call: Call) -> Sent:
        with before_posting():
            room, upload = await self._room(call), None
            if call.part.files:
                upload = await self._uploads.of(call, await self._encryption_for(room))
        await self._stop_typing(room, call)
        content = contents.message(call, upload and upload.content, unfurl=self._unfurl)
        id = await self._post(call, room, "m.room.message", content, upload)
        return Sent(id, upload_ids=[upload.id] if upload else [])

    async def _is_outside(self, call: Call) -> bool:
        """A server refuses with one code whether the bot is out of the room or only muted."""
        with suppress(PlatformError):
            room = await self._room(call)
            return room not in (await self._client.request("GET", "joined_rooms"))["joined_rooms"]
        return False

    async def changes_endpoint(self, call: Call) -> bool:
        """Whether a repeat will be encrypted, though an earlier attempt may not have been."""
        if not self._encryption:
            return False
        room = await self._room(call)
        is_encrypted = await self._rooms.is_encrypted(room)
        return is_encrypted and self._rooms.seemed_plain_at(room, call.first_attempt_at)

    async def edit(self, call: Call) -> None:
        # A server answers 200 to edits that no client will show.
        with before_posting():
            room = await self._room(call)
            original = await self._target(room, call)
        if original["sender"] != self._me:
            raise not_posted("only the bot's own messages can be edited", FailureKind.PERMISSION)
        if not original["content"]:
            raise not_posted("the message has been deleted", FailureKind.NOT_FOUND)
        if original["type"] == ENCRYPTED:
            original = await self._decrypted(room, original)
        await self._stop_typing(room, call)
        content = contents.replacement(call, original["content"], unfurl=self._unfurl)
        await self._post(call, room, "m.room.message", content)

    async def delete(self, call: Call) -> None:
        # It also answers 200 to the redaction of an event that does not exist.
        with before_posting():
            room = await self._room(call)
            target = await self._target(room, call)
            if "redacted_because" in target.get("unsigned", ()):
                return
            is_ours = target["sender"] == self._me
            edits = await self._client.edits_of(room, target["event_id"]) if is_ours else []
        # Each edit keeps its text. They go first, since a server lists none of a deleted message.
        for id in (edit["event_id"] for edit in edits if edit["sender"] == self._me):
            await self._put(room, "redact", id, f"{call.id}{id}", {})
        await self._put(room, "redact", target["event_id"], call.id, {})

    async def react(self, call: Call) -> None:
        with before_posting():
            room = await self._room(call)
        await self._post(call, room, "m.reaction", contents.reaction(call.part))

    async def show_typing(self, conversation: str) -> None:
        room = await self._rooms.find(conversation, as_before=True)
        await self._encryption_for(room)
        self._typing_until[room] = self._clock.monotonic() + _TYPING_LASTS
        await self._set_typing(room, {"typing": True, "timeout": _TYPING_LASTS * 1000})

    async def _room(self, call: Call) -> str:
        return await self._rooms.find(call.conversation, as_before=call.maybe_posted)

    async def _stop_typing(self, room: str, call: Call) -> None:
        """A message does not end the indicator by itself."""
        if call.is_preview or room not in self._typing_until:
            return
        if self._typing_until.pop(room) > self._clock.monotonic():
            with suppress(PlatformError):
                await self._set_typing(room, {"typing": False})

    async def _set_typing(self, room: str, body: Json) -> None:
        await self._client.request(
            "PUT", "rooms", room, "typing", self._me, body=body, timeout=_PATIENCE_WITH_TYPING
        )

    async def _encryption_for(self, room: str) -> Encryption | None:
        """A server takes plain text for an encrypted room, so the refusal has to be ours."""
        return await self._started() if await self._rooms.is_encrypted(room) else None

    async def _started(self) -> Encryption:
        if not self._encryption:
            raise not_posted(_CANNOT_ENCRYPT, FailureKind.PERMISSION)
        await self._encryption.start()
        return self._encryption

    async def _decrypted(self, room: str, event: Json) -> Json:
        with before_posting():
            encryption = await self._started()
        try:
            return decrypted(encryption, room, event)[0]
        except Undecryptable:
            detail = "the bot no longer has the key to the message"
            raise not_posted(detail, FailureKind.NOT_FOUND) from None

    async def _target(self, room: str, call: Call) -> Json:
        if event := await self._client.event(room, call.part.target or ""):
            return event
        raise not_posted("the room has no such message that the bot can see", FailureKind.NOT_FOUND)

    async def _post(
        self, call: Call, room: str, type: str, content: Json, upload: Uploaded | None = None
    ) -> str:
        try:
            with before_posting():
                if encryption := await self._encryption_for(room):
                    if upload and upload.is_plain:
                        raise not_posted("the room was encrypted while its file was uploaded")
                    ciphertext = await encryption.megolm.encrypt(room, type, content)
                    type, content = ENCRYPTED, ciphertext | contents.in_the_clear(content)
        except NoReader:
            raise not_posted(_NO_READER, scope=call.conversation) from None
        return await self._put(room, "send", type, call.id, content)

    async def _put(self, room: str, verb: str, what: str, transaction: str, content: Json) -> str:
        path = ("rooms", room, verb, what, transaction)
        return required(await self._client.request("PUT", *path, body=content), "event_id")
