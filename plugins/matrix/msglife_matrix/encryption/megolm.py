"""The bot's own Megolm session in each room: sharing it, replacing it, and encrypting with it."""

import asyncio
import json
from copy import deepcopy
from weakref import WeakValueDictionary

from attrs import asdict, define, field
from cachetools import LRUCache
from vodozemac import GroupSession, MegolmMessage

from msglife_core.sdk import Context, Json, RareWarning

from ..client import Client
from ..contents import ENCRYPTED
from ..errors import NoReader, log
from ..records import Records
from .audience import Audience, audience_of
from .device import MEGOLM, OwnDevice
from .directory import Device, Directory
from .names import PREFIX
from .olm import Olm
from .room_keys import RoomKeys
from .vault import Vault

_ROOMS_CHECKED = 10_000
_WITHHELD = {
    "m.unverified": "The bot shares keys only with devices that their owner has verified.",
    "m.no_olm": "This device has no one-time key left.",
}


@define
class _Session:
    """A session as it is stored. Devices go by their `name`."""

    pickle: str
    era: str
    terms: str
    started_at: float
    entitled: dict[str, str] = field(factory=dict)
    """The index from which each device may read, noted before the key is sent."""
    keys: dict[str, str] = field(factory=dict)
    """The sealed key at each of those indexes, for a device that gets it late or again."""
    delivered: dict[str, int] = field(factory=dict)
    """The devices that were sent the key, with their `Olm.renewals_by` then."""
    withheld: list[str] = field(factory=list)
    """The devices that were told why they lack the key."""


class Megolm:
    """Each attempt takes a new index, which is stored as used before its ciphertext leaves."""

    def __init__(
        self,
        client: Client,
        context: Context,
        vault: Vault,
        device: OwnDevice,
        directory: Directory,
        olm: Olm,
        room_keys: RoomKeys,
    ) -> None:
        self._client = client
        self._context = context
        self._vault = vault
        self._device = device
        self._directory = directory
        self._olm = olm
        self._room_keys = room_keys
        self._sessions = Records(context, f"{PREFIX}megolm")
        # A room's id and its alias are two conversations, whose sends may overlap.
        self._locks = WeakValueDictionary[str, asyncio.Lock]()
        self._checked = LRUCache[str, bool](_ROOMS_CHECKED)
        self._warn = RareWarning()

    def forget(self, room: str) -> None:
        self._sessions.discard(room)

    async def encrypt(self, room: str, type: str, content: Json) -> Json:
        """Raises `NoReader` if the room has other members, and none of them could read it."""
        async with self._locks.setdefault(room, asyncio.Lock()):
            await self._check_for_rollback(room)
            audience = audience_of(await self._client.state_of(room))
            devices = await self._directory.devices_of(audience.users)
            devices = [each for each in devices if each.curve25519 != self._device.curve25519]
            stored = self._current(room, audience, devices) or self._start(room, audience)
            session = GroupSession.from_pickle(stored.pickle, self._vault.pickle_key)
            await self._share(room, stored, session, [d for d in devices if d.is_trusted])
            others = set(audience.users) - {self._device.user}
            unserved = others - {d.user for d in devices if d.name in stored.delivered}
            if others and unserved == others:
                raise NoReader
            if unserved:
                self._warn("No device of %r can be given the key of %r.", min(unserved), room)
            await self._tell_withheld(room, stored, session.session_id, devices)

            event = {"room_id": room, "type": type, "content": content}
            plaintext = json.dumps(event, ensure_ascii=False, separators=(",", ":"))
            message = session.encrypt(plaintext.encode(errors="backslashreplace"))
            stored.pickle = session.pickle(self._vault.pickle_key)
            self._store(room, stored)
            await self._context.save()
        return {
            **self._names(session.session_id),
            "device_id": self._device.id,
            "ciphertext": message.to_base64(),
        }

    def _current(self, room: str, audience: Audience, devices: list[Device]) -> _Session | None:
        if not (stored := self._load(room)):
            return None
        session = GroupSession.from_pickle(stored.pickle, self._vault.pickle_key)
        is_good = (
            stored.terms == audience.terms
            and stored.entitled.keys() <= {each.name for each in devices if each.is_trusted}
            and session.message_index < audience.messages
            and abs(self._context.clock.now() - stored.started_at) < audience.seconds
        )
        return stored if is_good else None

    def _start(self, room: str, audience: Audience) -> _Session:
        session = GroupSession()
        self._room_keys.add_own(room, session.session_key)
        pickle = session.pickle(self._vault.pickle_key)
        return _Session(pickle, self._device.era, audience.terms, self._context.clock.now())

    async def _share(
        self, room: str, stored: _Session, session: GroupSession, devices: list[Device]
    ) -> None:
        renewals = {device: self._olm.renewals_by(device) for device in devices}
        lacking = [d for d in devices if stored.delivered.get(d.name) != renewals[d]]
        index = str(session.message_index)
        for device in lacking:
            if stored.entitled.setdefault(device.name, index) not in stored.keys:
                stored.keys[index] = self._vault.seal(session.session_key.to_base64())
        self._store(room, stored)

        def room_key(device: Device) -> Json:
            return {
                "algorithm": MEGOLM,
                "room_id": room,
                "session_id": session.session_id,
                "session_key": self._vault.unseal(stored.keys[stored.entitled[device.name]]),
            }

        if reached := await self._olm.reach(lacking):
            await self._olm.send("m.room_key", {device: room_key(device) for device in reached})
            stored.delivered |= {device.name: renewals[device] for device in reached}

    async def _tell_withheld(
        self, room: str, stored: _Session, session_id: str, devices: list[Device]
    ) -> None:
        """Their clients can then say why they cannot show the message."""
        left_out = [device for device in devices if device.name not in stored.delivered]
        notices = {}
        for device in (device for device in left_out if device.name not in stored.withheld):
            code = "m.no_olm" if device.is_trusted else "m.unverified"
            why = {"code": code, "reason": _WITHHELD[code]}
            notices[device] = {**self._names(session_id), "room_id": room, **why}
        await self._olm.send_in_the_clear("m.room_key.withheld", notices)
        stored.withheld = [device.name for device in left_out]

    async def _check_for_rollback(self, room: str) -> None:
        """An old copy of the store may have been started without `msglife restore`."""
        if room not in self._checked and (stored := self._load(room)):
            session = GroupSession.from_pickle(stored.pickle, self._vault.pickle_key)
            latest = await self._client.latest_from(room, self._device.user, ENCRYPTED)
            if any(self._is_ahead(room, event["content"], session) for event in latest):
                log.warning("The store is older than %r shows, so new keys are made.", room)
                self._device.note_rollback()
        self._checked[room] = True

    def _is_ahead(self, room: str, posted: Json, session: GroupSession) -> bool:
        if posted.get("sender_key") != self._device.curve25519:
            return False
        index: int = MegolmMessage.from_base64(posted["ciphertext"]).message_index()
        if posted["session_id"] != session.session_id:
            return not self._room_keys.has(room, posted["session_id"], index)
        return index >= int(session.message_index)

    def _names(self, session_id: str) -> Json:
        return {
            "algorithm": MEGOLM,
            "sender_key": self._device.curve25519,
            "session_id": session_id,
        }

    def _load(self, room: str) -> _Session | None:
        record = self._sessions.get(room)
        is_usable = record and record["session"]["era"] == self._device.era
        return _Session(**deepcopy(record["session"])) if is_usable else None

    def _store(self, room: str, stored: _Session) -> None:
        self._sessions.put(room, {"session": asdict(stored)}, source=room)
