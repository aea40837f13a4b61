"""Olm sessions with other devices, which carry room keys.

A session is read from the state, advanced and put back with no `await` between, so that tasks
never share a ratchet's position.
"""

import secrets
from collections.abc import Iterable, Mapping
from contextlib import suppress

from attrs import frozen
from vodozemac import AnyOlmMessage, Session

from msglife_core.sdk import Context, Json, parse_json

from ..client import Client
from ..contents import ENCRYPTED
from ..errors import Undecryptable
from ..records import Records
from .device import OLM, ONE_TIME_KEY, OwnDevice
from .directory import Device, read_device
from .names import PREFIX
from .signatures import canonical, from_base64, is_signed, to_base64
from .vault import Vault

_SESSIONS_FOR_EACH_DEVICE = 5
_DEVICES_IN_A_REQUEST = 100
_BETWEEN_RENEWALS = 3600
_DUMMY = "m.dummy"


class BrokenSession(Undecryptable):
    """No session with the device can read its message."""


@frozen
class Received:
    """A message from the holder of `curve25519`. That this is `sender`'s is not yet checked."""

    sender: str
    curve25519: str
    ed25519: str
    device_keys: Json
    type: str
    content: Json


class Olm:
    """Sends to devices, and reads what they send."""

    def __init__(self, client: Client, context: Context, vault: Vault, device: OwnDevice) -> None:
        self._client = client
        self._context = context
        self._vault = vault
        self._device = device
        self._peers = Records(context, f"{PREFIX}olm")

    def renewals_by(self, device: Device) -> int:
        """How often the device has said that it could not read what was sent to it."""
        return int(self._peer(device.name)["renewals"])

    async def reach(self, devices: list[Device]) -> list[Device]:
        """Those with which there is a session, or one can be started."""
        await self._start_sessions([device for device in devices if not self._sender_to(device)])
        return [device for device in devices if self._sender_to(device)]

    async def send(self, type: str, contents: Mapping[Device, Json]) -> None:
        """To devices that were reached. The ratchets are stored before any message leaves."""
        encrypted = {to: self._encrypt(to, type, content) for to, content in contents.items()}
        await self._context.save()
        await self.send_in_the_clear(ENCRYPTED, encrypted)

    async def send_in_the_clear(self, type: str, contents: Mapping[Device, Json]) -> None:
        items = list(contents.items())
        for start in range(0, len(items), _DEVICES_IN_A_REQUEST):
            body = {"messages": _by_user(items[start : start + _DEVICES_IN_A_REQUEST])}
            await self._client.request("PUT", "sendToDevice", type, secrets.token_hex(8), body=body)

    async def renew(self, devices: list[Device]) -> None:
        """Replace sessions that seem broken. Current clients then send their room keys again."""
        now = self._context.clock.now()
        due = [
            d for d in devices if abs(now - self._peer(d.name)["renewed_at"]) > _BETWEEN_RENEWALS
        ]
        started = await self._start_sessions(due)
        await self.send(_DUMMY, {device: {} for device in started})
        for device in started:
            self._update(device.name, renewed_at=now)

    def receive(self, sender: str, curve25519: str, kind: int, body: str) -> Received:
        """Raises `Undecryptable` for a message that fails the specification's checks."""
        name = f"{sender} {curve25519}"
        try:
            message = AnyOlmMessage.from_parts(kind, from_base64(body))
            plaintext = self._decrypt(name, curve25519, message)
        except (TypeError, ValueError):
            raise BrokenSession("no session can read it") from None
        match payload := parse_json(plaintext):
            case {
                "sender": claimed,
                "recipient": self._device.user,
                "recipient_keys": {"ed25519": self._device.ed25519},
                "keys": {"ed25519": str(ed25519)},
                "type": str(type),
                "content": dict(content),
            } if claimed == sender:
                keys = payload.get("sender_device_keys")
            case _:
                raise Undecryptable("it names another sender or recipient")
        described = read_device(keys, sender)
        own_keys = described and (described.curve25519, described.ed25519)
        if keys is not None and own_keys != (curve25519, ed25519):
            raise Undecryptable("it describes another device than the one that sent it")
        if type == _DUMMY:
            self._update(name, renewals=self._peer(name)["renewals"] + 1)
        return Received(sender, curve25519, ed25519, keys, type, content)

    def _decrypt(self, name: str, curve25519: str, message: AnyOlmMessage) -> bytes:
        first = message.to_pre_key()
        for stored in self._peer(name)["sessions"]:
            session = Session.from_pickle(stored["pickle"], self._vault.pickle_key)
            if first and not session.session_matches(first):
                continue
            with suppress(ValueError):
                plaintext: bytes = session.decrypt(message)
                self._keep(name, session, stored["era"])
                return plaintext
            if first:
                raise ValueError("its session has read it before")
        if not first:
            raise ValueError("it belongs to no session")
        session, plaintext = self._device.accept_session(curve25519, first)
        self._keep(name, session, self._device.era)
        return plaintext

    def _encrypt(self, device: Device, type: str, content: Json) -> Json:
        own = self._device
        payload = {
            "type": type,
            "content": content,
            "sender": own.user,
            "sender_device": own.id,
            "sender_device_keys": own.keys,
            "keys": {"ed25519": own.ed25519},
            "recipient": device.user,
            "recipient_keys": {"ed25519": device.ed25519},
        }
        session = Session.from_pickle(self._sender_to(device)["pickle"], self._vault.pickle_key)
        kind, body = session.encrypt(canonical(payload)).to_parts()
        self._keep(device.name, session, own.era)
        ciphertext = {device.curve25519: {"type": kind, "body": to_base64(body)}}
        return {"algorithm": OLM, "sender_key": own.curve25519, "ciphertext": ciphertext}

    async def _start_sessions(self, devices: list[Device]) -> list[Device]:
        """Returns those that had a one-time key left."""
        if not devices:
            return []
        wanted = {"one_time_keys": _by_user((device, ONE_TIME_KEY) for device in devices)}
        answer = await self._client.request("POST", "keys", "claim", body=wanted)
        started = []
        for device in devices:
            keys = answer["one_time_keys"].get(device.user, {}).get(device.id, {})
            key = next(iter(keys.values()), None)
            if key and is_signed(key, device.user, device.id, device.ed25519):
                with suppress(KeyError, TypeError, ValueError):
                    session = self._device.start_session(device.curve25519, key["key"])
                    self._keep(device.name, session, self._device.era)
                    started.append(device)
        return started

    def _sender_to(self, device: Device) -> Json:
        """The stored session to send with, if any. One of another era may only read."""
        sessions = self._peer(device.name)["sessions"]
        return next((each for each in sessions if each["era"] == self._device.era), None)

    def _keep(self, name: str, session: Session, era: str) -> None:
        pickle = session.pickle(self._vault.pickle_key)
        others = [each for each in self._peer(name)["sessions"] if each["id"] != session.session_id]
        sessions = [{"id": session.session_id, "era": era, "pickle": pickle}, *others]
        self._update(name, sessions=sessions[:_SESSIONS_FOR_EACH_DEVICE])

    def _peer(self, name: str) -> Json:
        return self._peers.get(name) or {"sessions": [], "renewals": 0, "renewed_at": 0}

    def _update(self, name: str, **changes: Json) -> None:
        self._peers.put(name, {**self._peer(name), **changes}, source=name.rpartition(" ")[0])


def _by_user(items: Iterable[tuple[Device, Json]]) -> dict[str, dict[str, Json]]:
    users: dict[str, dict[str, Json]] = {}
    for device, value in items:
        users.setdefault(device.user, {})[device.id] = value
    return users
