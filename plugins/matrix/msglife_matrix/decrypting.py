"""Encrypted events as plain ones, and the wait for a key that comes after its message."""

from __future__ import annotations

from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING

from msglife_core.sdk import Context, Json, PlatformError

from . import bodies, ids
from .bodies import get
from .contents import ENCRYPTED
from .errors import MissingKey, Undecryptable

if TYPE_CHECKING:
    from .encryption.machine import Encryption

_WAITING = "waiting "
_PATIENCE = 3600
_MOST_WAITING_IN_A_ROOM = 200
_LONGEST_NAME = 256
# These mean something only if the server has checked them.
_NEVER_ENCRYPTED = (ENCRYPTED, "m.room.member", "m.room.redaction")


def decrypted(encryption: Encryption, room: str, event: Json) -> tuple[Json, int]:
    """The event as it would be in a plain room, and its index in its session."""
    inner, index = encryption.room_keys.decrypt(room, event)
    if inner["type"] in _NEVER_ENCRYPTED or "state_key" in event:
        raise Undecryptable("it holds an event that cannot be encrypted")
    if relation := event["content"].get("m.relates_to"):
        inner["content"]["m.relates_to"] = relation
    return {**event, **inner}, index


class Decrypter:
    """Only the id of an event that waits is stored, so one that is deleted meanwhile stays so."""

    def __init__(self, encryption: Encryption, context: Context) -> None:
        self._encryption = encryption
        self._context = context

    async def read(
        self, room: str, event: Json, name: str, *, skips_failures: bool
    ) -> tuple[Json, bool] | None:
        """The plain event and whether it is surely its sender's, or None while it waits."""
        try:
            plain, index = decrypted(self._encryption, room, event)
        except MissingKey as missing:
            self._wait(room, event, name, missing.index)
            return None
        self._encryption.room_keys.note_read(room, event, index)
        is_verified = False
        with suppress(PlatformError) if skips_failures else nullcontext():
            is_verified = await self._encryption.room_keys.is_from_sender(room, event)
        return self._sealing_keys(plain), is_verified

    def look_at(self, room: str, event: Json) -> Json:
        """An earlier event with its latest edit. What cannot be decrypted stays as it is."""
        try:
            plain, _ = decrypted(self._encryption, room, event)
        except Undecryptable:
            return event
        edit = get(get(event, "unsigned", dict), "m.relations", dict).get("m.replace")
        # An edit in the clear does not count for an encrypted message.
        is_encrypted = isinstance(edit, dict) and edit.get("type") == ENCRYPTED
        edit = self.look_at(room, edit) if is_encrypted else None
        is_valid = edit and (edit["type"], edit["sender"]) == (plain["type"], plain["sender"])
        unsigned = {"m.relations": {"m.replace": edit}} if is_valid else {}
        return self._sealing_keys({**plain, "unsigned": unsigned})

    def rooms_due(self) -> list[str]:
        keys = [key for key in self._context.state if key.startswith(_WAITING)]
        return [room for key in keys if self.due(room := key.removeprefix(_WAITING))]

    def due(self, room: str) -> list[Json]:
        """The entries of the events whose key has come, or that have waited long enough."""
        has_key = self._encryption.room_keys.has
        return [
            entry
            for entry in self._waiting(room)
            if has_key(room, entry["session_id"], entry["index"]) or self._is_overdue(entry)
        ]

    def stop_waiting(self, room: str, event_id: str) -> None:
        waiting = self._waiting(room)
        rest = [entry for entry in waiting if entry["event_id"] != event_id]
        if not rest:
            self._context.state.pop(_WAITING + room, None)
        elif len(rest) < len(waiting):
            self._context.state[_WAITING + room] = rest

    def forget(self, room: str) -> None:
        self._context.state.pop(_WAITING + room, None)
        self._encryption.megolm.forget(room)

    def _wait(self, room: str, event: Json, name: str, index: int) -> None:
        waiting, content = self._waiting(room), event["content"]
        for entry in waiting:
            if entry["event_id"] == event["event_id"]:
                if self._is_overdue(entry):
                    raise Undecryptable("its key did not come within an hour")
                return
        if len(waiting) >= _MOST_WAITING_IN_A_ROOM:
            raise Undecryptable("its key has not come, and too many of the room's wait already")
        entry = {
            "event_id": event["event_id"],
            "sender": event["sender"],
            "name": name[:_LONGEST_NAME],
            "session_id": content["session_id"],
            "index": index,
            "since": self._context.clock.now(),
        }
        self._context.state[_WAITING + room] = [*waiting, entry]
        device = content.get("sender_key")
        self._encryption.renew_session(event["sender"], device if ids.is_key(device) else None)

    def _waiting(self, room: str) -> list[Json]:
        return list(self._context.state.get(_WAITING + room, ()))

    def _is_overdue(self, entry: Json) -> bool:
        return bool(self._context.clock.now() - entry["since"] > _PATIENCE)

    def _sealing_keys(self, event: Json) -> Json:
        """The event is journalled, and an attachment's key must not be, in the clear."""

        def sealed(content: Json) -> Json:
            content = dict(content)
            if file := get(content, "file", dict):
                secret = self._encryption.vault.seal(file)
                content["file"] = {"url": file.get("url"), bodies.SEALED: secret}
            if info := get(content, "info", dict):
                content["info"] = {k: v for k, v in info.items() if k != "thumbnail_file"}
            return content

        content = sealed(event["content"])
        if new := get(content, "m.new_content", dict):
            content["m.new_content"] = sealed(new)
        return {**event, "content": content}
