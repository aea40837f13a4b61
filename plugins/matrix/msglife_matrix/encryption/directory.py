"""Users' devices as the homeserver lists them, and which of them to trust."""

from collections.abc import Collection

import anyio.lowlevel
from attrs import frozen

from msglife_core.sdk import Context, Json, not_posted

from ..client import Client
from ..errors import log
from ..records import Records
from .names import PREFIX
from .signatures import is_signed


@frozen
class Device:
    """A device that has signed its own keys."""

    user: str
    id: str
    curve25519: str
    ed25519: str
    is_cross_signed: bool
    is_trusted: bool
    """It is given room keys, and its messages count as its user's."""

    @property
    def name(self) -> str:
        return f"{self.user} {self.curve25519}"


class Directory:
    """Asks the server each time, since a process that only sends hears of no changes.

    Of a user who has set up cross-signing, only the devices that they have signed are trusted.
    """

    def __init__(self, client: Client, context: Context, *, trusts_all: bool) -> None:
        self._client = client
        self._trusts_all = trusts_all
        self._identities = Records(context, f"{PREFIX}identity")

    async def devices_of(self, users: Collection[str]) -> list[Device]:
        answer, devices = await self._client.keys_of(users), []
        for user in users:
            devices += self._read(answer, user, _listed(answer, user))
            # Checking the signatures of a large room takes a while.
            await anyio.lowlevel.checkpoint()
        return devices

    async def find(self, user: str, curve25519: str, described: Json) -> Device | None:
        """`described` is what the device said of itself, for one that has since logged out."""
        answer = await self._client.keys_of([user])
        former = [each for each in self._read(answer, user, [described]) if each.is_cross_signed]
        for device in (*self._read(answer, user, _listed(answer, user)), *former):
            if device.curve25519 == curve25519:
                return device
        if user.partition(":")[2] in answer.get("failures", ()):
            raise not_posted(f"the devices of {user} cannot be looked up")
        return None

    def _read(self, answer: Json, user: str, described: list[Json]) -> list[Device]:
        master = public_key(answer.get("master_keys", {}).get(user))
        signer = self_signing_key(answer, user)
        trusts_all = not self._has_identity(user, master) or self._trusts_all
        devices = (read_device(keys, user, signer, trusts_all=trusts_all) for keys in described)
        return [device for device in devices if device]

    def _has_identity(self, user: str, master: str | None) -> bool:
        """A server that hides a known identity does not thereby get its own devices trusted."""
        known = self._identities.get(user)
        if master and (not known or known["master"] != master):
            if known:
                log.warning("%r has a new cross-signing identity, which is trusted from now.", user)
            self._identities.put(user, {"master": master}, source=user.partition(":")[2])
        return bool(master or known)


def read_device(
    keys: Json, user: str, signer: str | None = None, *, trusts_all: bool = False
) -> Device | None:
    """None unless these are keys of `user`'s that the device itself has signed."""
    match keys:
        case {"user_id": owner, "device_id": str(id), "keys": dict(public)} if owner == user:
            curve25519, ed25519 = public.get(f"curve25519:{id}"), public.get(f"ed25519:{id}", "")
            if isinstance(curve25519, str) and is_signed(keys, user, id, ed25519):
                is_cross_signed = signer is not None and is_signed(keys, user, signer, signer)
                is_trusted = is_cross_signed or trusts_all
                return Device(user, id, curve25519, ed25519, is_cross_signed, is_trusted)
    return None


def self_signing_key(answer: Json, user: str) -> str | None:
    """The key with which the user signs their devices, if their master key vouches for it."""
    master = public_key(answer.get("master_keys", {}).get(user))
    signer = answer.get("self_signing_keys", {}).get(user)
    return public_key(signer) if master and is_signed(signer, user, master, master) else None


def public_key(cross_signing_key: Json) -> str | None:
    match cross_signing_key:
        case {"keys": dict(keys)}:
            return next((key for key in keys.values() if isinstance(key, str)), None)
    return None


def _listed(answer: Json, user: str) -> list[Json]:
    devices = answer.get("device_keys", {}).get(user, {})
    return [k for id, k in devices.items() if isinstance(k, dict) and k.get("device_id") == id]
