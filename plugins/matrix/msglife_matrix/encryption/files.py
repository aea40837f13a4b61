"""Encrypted attachments: AES-256-CTR under a key of their own, with a hash of the ciphertext."""

import hashlib
import secrets
from collections.abc import AsyncIterator

import anyio
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from msglife_core.sdk import Context, FailureKind, File, Json, PlatformError, Secret
from msglife_core.sdk.http import Upload

from ..client import Client
from .signatures import from_base64, to_base64
from .vault import Vault

_CHUNK = 64 * 1024


async def upload(file: File, client: Client, context: Context) -> Json:
    """Returns the content's `file`. The server learns neither the name nor the type."""
    key, iv = secrets.token_bytes(32), secrets.token_bytes(8) + bytes(8)
    cipher, hashed = Cipher(algorithms.AES(key), modes.CTR(iv)).encryptor(), hashlib.sha256()

    async def ciphertext() -> AsyncIterator[bytes]:
        async for chunk in context.read(file):
            hashed.update(encrypted := cipher.update(chunk))
            yield encrypted

    url = await client.upload(Upload(ciphertext(), file.size))
    return {
        "v": "v2",
        "url": url,
        "key": {
            "kty": "oct",
            "alg": "A256CTR",
            "ext": True,
            "key_ops": ["encrypt", "decrypt"],
            "k": to_base64(key).replace("+", "-").replace("/", "_"),
        },
        "iv": to_base64(iv),
        "hashes": {"sha256": to_base64(hashed.digest())},
    }


async def decrypt(
    ciphertext: AsyncIterator[bytes], sealed: str, passphrase: Secret, most_bytes: int
) -> AsyncIterator[bytes]:
    """No byte is given before the hash is checked, so the ciphertext waits in a temporary file."""
    if not (vault := await Vault.behind(sealed, passphrase)):
        raise _unusable("its key was stored under another passphrase")
    file = vault.unseal(sealed)
    try:
        key, iv = from_base64(file["key"]["k"]), from_base64(file["iv"])
        cipher = Cipher(algorithms.AES256(key), modes.CTR(iv)).decryptor()
        expected = from_base64(file["hashes"]["sha256"])
    except (AttributeError, KeyError, TypeError, ValueError):
        raise _unusable("its key is malformed") from None
    hashed, size = hashlib.sha256(), 0
    async with anyio.TemporaryFile() as waiting:
        async for chunk in ciphertext:
            if (size := size + len(chunk)) > most_bytes:
                raise _unusable(f"it exceeds max_attachment_bytes ({most_bytes:,})")
            hashed.update(chunk)
            await waiting.write(chunk)
        if hashed.digest() != expected:
            raise _unusable("it is not the file that was sent")
        await waiting.seek(0)
        while chunk := await waiting.read(_CHUNK):
            yield cipher.update(chunk)


def _unusable(why: str) -> PlatformError:
    return PlatformError(FailureKind.INVALID_PAYLOAD, f"the attachment cannot be decrypted: {why}")
