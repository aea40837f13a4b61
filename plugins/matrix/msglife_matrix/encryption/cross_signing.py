"""Signing the bot's device with its user's identity, without which clients may shun it."""

import secrets

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from msglife_core.sdk import Json

from ..client import Client
from .device import OwnDevice
from .directory import self_signing_key
from .secret_storage import SecretStorage
from .signatures import signed, to_base64

_NAME = "m.cross_signing."
_USAGES = ("master", "self_signing", "user_signing")


class _Key:
    """One of a user's cross-signing keys."""

    def __init__(self, user: str, usage: str, seed: bytes) -> None:
        self._user = user
        self._private = Ed25519PrivateKey.from_private_bytes(seed)
        self.public = public = to_base64(self._private.public_key().public_bytes_raw())
        self.described = {"user_id": user, "usage": [usage], "keys": {f"ed25519:{public}": public}}

    def sign(self, value: Json) -> Json:
        return signed(value, self._user, self.public, lambda b: to_base64(self._private.sign(b)))


async def cross_sign(
    device: OwnDevice, published: Json, storage: SecretStorage, client: Client
) -> bool:
    """Make an identity if the user has none. An existing one is never replaced.

    Its private keys are only in secret storage, where a later device finds them. Returns False if
    they cannot be had from there. `published` is the server's answer on the user's keys.
    """
    user, names = device.user, [_NAME + usage for usage in _USAGES]
    has_identity = user in published.get("master_keys", ())
    if has_identity or await storage.exists():
        seeds = await storage.read(names)
    else:
        seeds = {name: secrets.token_bytes(32) for name in names}
        await storage.create(seeds)
    keys = {u: _Key(user, u, seeds[_NAME + u]) for u in _USAGES if _NAME + u in seeds}
    signer = keys.get("self_signing")
    if has_identity:
        if not signer or signer.public != self_signing_key(published, user):
            return False
    elif signer and len(keys) == len(_USAGES):
        identity = {f"{usage}_key": keys["master"].sign(keys[usage].described) for usage in keys}
        await client.request("POST", "keys", "device_signing", "upload", body=identity)
    else:
        return False
    signatures = {user: {device.id: signer.sign(device.keys)}}
    answer = await client.request("POST", "keys", "signatures", "upload", body=signatures)
    return not answer.get("failures")
