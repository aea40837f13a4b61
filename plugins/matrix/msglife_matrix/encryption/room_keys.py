"""The Megolm sessions with which rooms' events are read, each bound to a room and a sender."""

from vodozemac import InboundGroupSession, MegolmMessage, SessionKey

from msglife_core.sdk import Context, Json, parse_json

from .. import ids
from ..errors import MissingKey, Undecryptable
from ..records import Records
from .device import MEGOLM, OwnDevice
from .directory import Directory
from .names import PREFIX
from .olm import Received
from .signatures import canonical, digest
from .vault import Vault

_INDEXES_REMEMBERED = 1000
_LONGEST_DEVICE_KEYS = 4096


class RoomKeys:
    """Decrypts events, and says whether they are their sender's and new."""

    def __init__(
        self, context: Context, vault: Vault, device: OwnDevice, directory: Directory
    ) -> None:
        self._vault = vault
        self._device = device
        self._directory = directory
        self._sessions = Records(context, f"{PREFIX}room")

    def has(self, room: str, session_id: str, index: int) -> bool:
        record = self._sessions.get(f"{room} {session_id}")
        return bool(record and record["first"] <= index)

    def add(self, received: Received) -> None:
        """Take an `m.room_key`."""
        keys = received.device_keys
        origin = {
            "curve25519": received.curve25519,
            "ed25519": received.ed25519,
            "device_keys": keys if len(canonical(keys)) <= _LONGEST_DEVICE_KEYS else None,
        }
        match received.content:
            case {"algorithm": algorithm, "room_id": room, "session_key": str(key)} if (
                algorithm == MEGOLM and ids.is_room(room)
            ):
                self._add(room, SessionKey(key), received.sender, origin)

    def add_own(self, room: str, key: SessionKey) -> None:
        self._add(room, key, self._device.user, None)

    def decrypt(self, room: str, event: Json) -> tuple[Json, int]:
        """The type and content within the event, and its index in its session."""
        match event["content"]:
            case {"algorithm": algorithm, "session_id": str(id), "ciphertext": str(ciphertext)} if (
                algorithm == MEGOLM and ids.is_key(id)
            ):
                record = self._sessions.get(f"{room} {id}")
            case _:
                raise Undecryptable("it is not encrypted with Megolm")
        if record and record["source"] != event["sender"]:
            raise Undecryptable("its key belongs to somebody other than its sender")
        try:
            message = MegolmMessage.from_base64(ciphertext)
            if not self.has(room, id, message.message_index()):
                raise MissingKey(message.message_index())
            session = InboundGroupSession.from_pickle(record["pickle"], self._vault.pickle_key)
            decrypted = session.decrypt(message)
        except ValueError:
            raise Undecryptable("its ciphertext is damaged") from None
        match parse_json(decrypted.plaintext):
            case {"room_id": meant_for, "type": str(type), "content": dict(content)} if (
                meant_for == room
            ):
                return {"type": type, "content": content}, decrypted.message_index
        raise Undecryptable("it holds no event for this room")

    def note_read(self, room: str, event: Json, index: int) -> None:
        """Raises if another event had this index. The same event may be read again."""
        name, mark = _name(room, event), digest(event["event_id"])
        record = self._sessions.get(name)
        read, floor = record["read"], record["floor"]
        if index < floor or read.get(str(index), mark) != mark:
            raise Undecryptable("it replays an earlier message")
        read = {**read, str(index): mark}
        if len(read) > _INDEXES_REMEMBERED:
            floor = min(map(int, read)) + 1
            del read[str(floor - 1)]
        self._update(name, read=read, floor=floor)

    async def is_from_sender(self, room: str, event: Json) -> bool:
        """Whether the key of a decrypted event came from a trusted device of its sender's."""
        name = _name(room, event)
        if not (origin := self._sessions.get(name)["unchecked_origin"]):
            return True
        sender = event["sender"]
        device = await self._directory.find(sender, origin["curve25519"], origin["device_keys"])
        if device and device.ed25519 != origin["ed25519"]:
            raise Undecryptable("its key came from a device that poses as another")
        if device and device.is_trusted:
            self._update(name, unchecked_origin=None)
        return bool(device and device.is_trusted)

    def _add(self, room: str, key: SessionKey, sender: str, origin: Json) -> None:
        session = InboundGroupSession(key)
        name, first = f"{room} {session.session_id}", session.first_known_index
        ratchet = {"pickle": session.pickle(self._vault.pickle_key), "first": first}
        if not (known := self._sessions.get(name)):
            record = {**ratchet, "unchecked_origin": origin, "read": {}, "floor": 0}
            self._sessions.put(name, record, source=sender)
        elif known["source"] == sender and first < known["first"]:
            self._update(name, **ratchet)

    def _update(self, name: str, **changes: Json) -> None:
        if record := self._sessions.get(name):
            self._sessions.put(name, {**record, **changes}, source=record["source"])


def _name(room: str, event: Json) -> str:
    return f"{room} {event['content']['session_id']}"
