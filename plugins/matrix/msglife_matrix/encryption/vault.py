"""The keys, stretched from the passphrase, under which all others are stored."""

import base64
import json
import secrets
from functools import lru_cache
from typing import Self

import anyio.to_thread
from cryptography.fernet import Fernet, InvalidToken
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from msglife_core.sdk import Json, Secret


class Vault:
    """vodozemac encrypts its own objects under `pickle_key`. Any other secret is sealed."""

    def __init__(self, salt: str, keys: bytes) -> None:
        self.pickle_key = keys[:32]
        self._salt = salt
        self._fernet = Fernet(base64.urlsafe_b64encode(keys[32:]))

    @classmethod
    async def new(cls, passphrase: Secret) -> Self:
        return await cls._derived(passphrase, secrets.token_hex(16))

    @classmethod
    async def behind(cls, sealed: str, passphrase: Secret) -> Self | None:
        """The vault that sealed this, or None if it had another passphrase."""
        vault = await cls._derived(passphrase, sealed.partition(" ")[0])
        return vault if vault.has_sealed(sealed) else None

    @classmethod
    async def _derived(cls, passphrase: Secret, salt: str) -> Self:
        return cls(salt, await anyio.to_thread.run_sync(_stretch, passphrase, salt))

    def seal(self, value: Json) -> str:
        return f"{self._salt} {self._fernet.encrypt(json.dumps(value).encode()).decode()}"

    def has_sealed(self, sealed: str) -> bool:
        try:
            self.unseal(sealed)
        except InvalidToken:
            return False
        return True

    def unseal(self, sealed: str) -> Json:
        return json.loads(self._fernet.decrypt(sealed.partition(" ")[2].encode()))


@lru_cache(maxsize=64)
def _stretch(passphrase: Secret, salt: str) -> bytes:
    return Scrypt(salt.encode(), length=64, n=2**15, r=8, p=1).derive(passphrase.reveal().encode())
