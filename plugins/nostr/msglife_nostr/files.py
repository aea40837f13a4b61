"""Encrypted files (kind 15): AES-GCM under a key of their own, which goes inside the wrap."""

import hashlib
import mimetypes
import re
import secrets
from collections.abc import AsyncIterable, AsyncIterator

import anyio
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from msglife_core.sdk import Context, FailureKind, File, Json, Media, MediaKind, PlatformError

from .blossom import Blossom
from .events import Rumor, tag_values

_ALGORITHM = "aes-gcm"
_TAG_BYTES = 16
_CHUNK = 64 * 1024
_KEY = re.compile(r"([0-9a-f]{16}){2,4}", re.IGNORECASE)
_NONCE = re.compile(r"([0-9a-f]{2}){12,16}", re.IGNORECASE)
_MEDIA_TYPE = re.compile(r"[\w.+-]{1,100}/[\w.+-]{1,100}", re.ASCII)
_SIZE = re.compile(r"[0-9]{1,15}")


async def upload(file: File, context: Context, blossom: Blossom) -> Json:
    """Returns the `url` and the `tags` of its rumor. A server learns only its size."""
    # NIP-17 fixes no lengths. These are Amethyst's.
    key, nonce = secrets.token_bytes(32), secrets.token_bytes(16)

    async def ciphertext() -> AsyncIterator[bytes]:
        cipher = Cipher(algorithms.AES(key), modes.GCM(nonce)).encryptor()
        async for chunk in context.read(file):
            yield cipher.update(chunk)
        yield cipher.finalize() + cipher.tag

    digest, size = await _sha256(ciphertext()), file.size + _TAG_BYTES
    tags = {
        "file-type": file.media_type,
        "encryption-algorithm": _ALGORITHM,
        "decryption-key": key.hex(),
        "decryption-nonce": nonce.hex(),
        "x": digest,
        "ox": await _sha256(context.read(file)),
        "size": str(size),
    }
    return {"url": await blossom.upload(ciphertext, digest, size), "tags": tags}


def media_in(rumor: Rumor) -> Media | None:
    """None if it is encrypted in a way that is not known."""

    def tag(name: str) -> str:
        return next(iter(tag_values(rumor.tags, name)), "")

    key, nonce, digest = tag("decryption-key"), tag("decryption-nonce"), tag("x").lower()
    is_known = tag("encryption-algorithm").lower() == _ALGORITHM
    if not (is_known and _KEY.fullmatch(key) and _NONCE.fullmatch(nonce)):
        return None
    declared = _MEDIA_TYPE.match(tag("file-type").lower())
    media_type = declared[0] if declared else "application/octet-stream"
    return Media(
        {"url": rumor.content.strip(), "key": key, "nonce": nonce, "x": digest},
        name=f"file{mimetypes.guess_extension(media_type) or ''}",
        kind=MediaKind.of(media_type),
        media_type=media_type,
        size=max(int(tag("size")) - _TAG_BYTES, 0) if _SIZE.fullmatch(tag("size")) else None,
        id=rumor.id,
    )


async def decrypt(ciphertext: AsyncIterator[bytes], ref: Json, most: int) -> AsyncIterator[bytes]:
    """No byte is given before all are checked, so the ciphertext waits in a temporary file."""
    hashed, size = hashlib.sha256(), -_TAG_BYTES
    async with anyio.TemporaryFile() as waiting:
        async for chunk in ciphertext:
            if (size := size + len(chunk)) > most:
                raise _unusable(f"it exceeds max_attachment_bytes ({most:,})")
            hashed.update(chunk)
            await waiting.write(chunk)
        if size < 0 or ref["x"] not in ("", hashed.hexdigest()):
            raise _unusable("it is not the file that was sent")
        try:
            async for _ in _plaintext(waiting, size, ref):
                pass
        except InvalidTag:
            raise _unusable("its key does not open it") from None
        async for chunk in _plaintext(waiting, size, ref):
            yield chunk


async def _plaintext(file: anyio.AsyncFile[bytes], size: int, ref: Json) -> AsyncIterator[bytes]:
    key, nonce = bytes.fromhex(ref["key"]), bytes.fromhex(ref["nonce"])
    cipher = Cipher(algorithms.AES(key), modes.GCM(nonce)).decryptor()
    await file.seek(0)
    for start in range(0, size, _CHUNK):
        yield cipher.update(await file.read(min(_CHUNK, size - start)))
    cipher.finalize_with_tag(await file.read())


async def _sha256(chunks: AsyncIterable[bytes]) -> str:
    hashed = hashlib.sha256()
    async for chunk in chunks:
        hashed.update(chunk)
    return hashed.hexdigest()


def _unusable(why: str) -> PlatformError:
    return PlatformError(FailureKind.INVALID_PAYLOAD, f"the attachment cannot be decrypted: {why}")
