"""The account's secret storage: secrets that the homeserver keeps, encrypted, for any device."""

import hashlib
import hmac
import secrets
from collections.abc import Mapping

import anyio.to_thread
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from msglife_core.sdk import Json, Refusal, Secret

from ..client import Client
from ..settings import Settings, recovery_key_bytes
from .signatures import from_base64, to_base64

_DEFAULT_KEY = "m.secret_storage.default_key"
_KEY = "m.secret_storage.key."
_ITERATIONS = 500_000
_MOST_ITERATIONS = 5_000_000


class SecretStorage:
    """It is opened by the recovery key if there is one, and else by the passphrase."""

    def __init__(self, client: Client, user: str, settings: Settings) -> None:
        self._client = client
        self._user = user
        self._settings = settings

    async def exists(self) -> bool:
        return "key" in await self._get(_DEFAULT_KEY)

    async def create(self, contents: Mapping[str, bytes]) -> None:
        """It exists only once all of `contents` is in it."""
        id = secrets.token_hex(16)
        recipe = {"algorithm": "m.pbkdf2", "salt": secrets.token_hex(16), "iterations": _ITERATIONS}
        key = await _stretch(self._settings.passphrase, recipe)
        check = _encrypt(key, "", bytes(32))
        description = {
            "algorithm": "m.secret_storage.v1.aes-hmac-sha2",
            "passphrase": recipe,
            "iv": check["iv"],
            "mac": check["mac"],
        }
        await self._put(_KEY + id, description)
        for name, secret in contents.items():
            encrypted = _encrypt(key, name, to_base64(secret).encode())
            await self._put(name, {"encrypted": {id: encrypted}})
        await self._put(_DEFAULT_KEY, {"key": id})

    async def read(self, names: list[str]) -> dict[str, bytes]:
        """Those of the secrets that are there, and can be decrypted."""
        id = (await self._get(_DEFAULT_KEY)).get("key")
        key = await self._key(id) if id else None
        found = {}
        for name in names if key else ():
            encrypted = (await self._get(name)).get("encrypted", {}).get(id)
            if key and encrypted and (secret := _decrypt(key, name, encrypted)):
                found[name] = from_base64(secret.decode())
        return found

    async def _key(self, id: str) -> bytes | None:
        if self._settings.recovery_key:
            return recovery_key_bytes(self._settings.recovery_key)
        match (await self._get(_KEY + id)).get("passphrase"):
            case {"algorithm": "m.pbkdf2", "salt": str(), "iterations": int(count)} as recipe if (
                0 < count <= _MOST_ITERATIONS
            ):
                return await _stretch(self._settings.passphrase, recipe)
        return None

    async def _get(self, type: str) -> Json:
        try:
            return await self._client.request("GET", "user", self._user, "account_data", type)
        except Refusal as error:
            if error.code == "M_NOT_FOUND":
                return {}
            raise

    async def _put(self, type: str, content: Json) -> None:
        await self._client.request("PUT", "user", self._user, "account_data", type, body=content)


async def _stretch(passphrase: Secret, recipe: Json) -> bytes:
    words, salt = passphrase.reveal().encode(), recipe["salt"].encode()
    return await anyio.to_thread.run_sync(
        hashlib.pbkdf2_hmac, "sha512", words, salt, recipe["iterations"], 32
    )


def _encrypt(key: bytes, name: str, plaintext: bytes) -> Json:
    aes_key, mac_key = _keys_for(key, name)
    iv = bytearray(secrets.token_bytes(16))
    # The specification clears bit 63, over which implementations of the counter disagree.
    iv[8] &= 0x7F
    ciphertext = _aes_ctr(aes_key, bytes(iv), plaintext)
    mac = hmac.digest(mac_key, ciphertext, "sha256")
    return {"iv": to_base64(bytes(iv)), "ciphertext": to_base64(ciphertext), "mac": to_base64(mac)}


def _decrypt(key: bytes, name: str, encrypted: Json) -> bytes | None:
    aes_key, mac_key = _keys_for(key, name)
    iv, ciphertext, mac = (from_base64(encrypted.get(k, "")) for k in ("iv", "ciphertext", "mac"))
    is_authentic = hmac.compare_digest(mac, hmac.digest(mac_key, ciphertext, "sha256"))
    return _aes_ctr(aes_key, iv, ciphertext) if is_authentic else None


def _keys_for(key: bytes, name: str) -> tuple[bytes, bytes]:
    keys = HKDF(SHA256(), length=64, salt=bytes(32), info=name.encode()).derive(key)
    return keys[:32], keys[32:]


def _aes_ctr(key: bytes, iv: bytes, data: bytes) -> bytes:
    return Cipher(algorithms.AES(key), modes.CTR(iv)).encryptor().update(data)
