"""Finding the room behind an address, and whether it is encrypted."""

import math

from msglife_core.sdk import Context, Json, Refusal

from .client import Client, required

_ALIAS = "alias "
_ENCRYPTED = "encrypted "
_ALIAS_TRUSTED_FOR = 300


class Rooms:
    """Stores the room that each alias last led to, and the rooms that are encrypted."""

    def __init__(self, client: Client, context: Context) -> None:
        self._client = client
        self._context = context
        self._trusted_until: dict[str, float] = {}

    async def find(self, conversation: str, *, as_before: bool = False) -> str:
        """`as_before` keeps a call in doubt in its room, though the alias may have moved."""
        if not conversation.startswith("#"):
            return conversation
        state, now = self._context.state, self._context.clock.monotonic()
        known: str | None = state.get(_ALIAS + conversation)
        if known and (as_before or now < self._trusted_until.get(conversation, now)):
            return known
        entry = await self._client.request("GET", "directory", "room", conversation)
        room = state[_ALIAS + conversation] = required(entry, "room_id")
        await self._context.save()
        self._trusted_until[conversation] = now + _ALIAS_TRUSTED_FOR
        return room

    async def is_encrypted(self, room: str) -> bool:
        """Encryption can be turned on at any moment and never off, so only a yes is kept."""
        if _ENCRYPTED + room not in self._context.state:
            try:
                await self._client.request("GET", "rooms", room, "state", "m.room.encryption", "")
            except Refusal as error:
                if error.code == "M_NOT_FOUND":
                    return False
                raise
            self._note_encrypted(room, self._context.clock.now() * 1000)
        return True

    def note_state(self, room: str, events: list[Json]) -> None:
        for event in events:
            match event:
                case {"type": "m.room.encryption", "state_key": "", "origin_server_ts": int(at)}:
                    self._note_encrypted(room, at)

    def was_encrypted_before(self, room: str, event: Json) -> bool:
        known = self._context.state.get(_ENCRYPTED + room)
        return bool(known and known["since_ms"] < event["origin_server_ts"])

    def seemed_plain_at(self, room: str, moment: float) -> bool:
        """Whether a room that is encrypted now may have been taken for plain then."""
        return bool(moment <= self._context.state[_ENCRYPTED + room]["learnt_at"])

    def forget(self, room: str) -> None:
        self._context.state.pop(_ENCRYPTED + room, None)

    def _note_encrypted(self, room: str, since_ms: float) -> None:
        state = self._context.state
        known = state.get(_ENCRYPTED + room, {"learnt_at": self._context.clock.now()})
        if since_ms < known.get("since_ms", math.inf):
            state[_ENCRYPTED + room] = {**known, "since_ms": since_ms}
