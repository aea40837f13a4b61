"""Taking attachments into the store's keeping."""

import mimetypes
import os
import re
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from pathlib import Path
from urllib.parse import unquote, urlsplit

import anyio
from attrs import evolve

from .._model.errors import InvalidMessage, StoreError
from .._model.failure import PlatformError
from .._model.message import Attachment, MediaKind
from .._model.options import Durability
from .._model.part import File
from .._model.profile import MediaMode
from .._plugins.account import Account
from .._plugins.context import Context
from .._store import blobs
from .._store.store import Store
from .._text.clean import clean
from .file_in_memory import FileInMemory, in_chunks
from .options import Policy

_KINDS = {
    "image/jpeg": MediaKind.PHOTO,
    "image/png": MediaKind.PHOTO,
    "image/webp": MediaKind.PHOTO,
    "video/mp4": MediaKind.VIDEO,
    "audio/mpeg": MediaKind.AUDIO,
    "audio/mp4": MediaKind.AUDIO,
}
_USUAL_NAMES = {
    MediaKind.PHOTO: "photo.jpg",
    MediaKind.VIDEO: "video.mp4",
    MediaKind.AUDIO: "audio.mp3",
    MediaKind.VOICE: "voice.ogg",
}
_LONGEST_NAME = 200


def safe_name(name: str) -> str:
    """A name that is harmless in a header and as a path: no folders, dots alone or controls."""
    last = re.split(r"[/\\]", clean(name))[-1]
    return re.sub(r'[\x00-\x1f\x7f-\x9f":]', "_", last).strip(" .")[-_LONGEST_NAME:] or "file"


async def keep(
    attachment: Attachment,
    account: Account,
    context: Context,
    store: Store,
    policy: Policy,
    earlier: File | None = None,
) -> File:
    """`earlier` is a copy that the store has of it already."""
    source, dry_run = attachment.source, policy.dry_run
    url = source if isinstance(source, str) and re.match(r"https?://", source, re.I) else None
    name = safe_name(attachment.name or _name_from_source(attachment, url))
    media_type = (
        attachment.media_type or mimetypes.guess_type(name)[0] or "application/octet-stream"
    )
    kind = attachment.kind or _KINDS.get(media_type, MediaKind.FILE)

    profile = account.channel.profile
    if url and (dry_run or profile.media_mode is not MediaMode.UPLOAD):
        return File(name, kind, media_type, url=url)
    if profile.media_mode is MediaMode.URL_ONLY:
        raise InvalidMessage(f"Account {account.name} sends attachments only by URL.")
    if profile.media_mode is MediaMode.LINK and not account.options.public_url:
        raise InvalidMessage(
            f"Account {account.name}'s platform fetches media itself, so give {name} as a URL, "
            "or set the account's public_url."
        )

    if earlier:
        _check_size(earlier.size, name, account)
        return earlier
    try:
        if url:
            chunks = context.http.download(url)
        else:
            size = len(source) if isinstance(source, bytes) else Path(source).stat().st_size
            _check_size(size, name, account)
            if dry_run:
                return File(name, kind, media_type, size)
            chunks = in_chunks(source) if isinstance(source, bytes) else _read(source)
        copy = _copy_to_store if policy.durability is Durability.REQUIRED else _copy_to_both
        async with aclosing(_within_limit(chunks, name, account)) as limited:
            file = await copy(File(name, kind, media_type), limited, store, context.clock.now())
    except OSError as error:
        raise InvalidMessage(
            f"The attachment {source!s} cannot be read: {error.strerror}."
        ) from None
    except PlatformError as error:
        raise InvalidMessage(f"The attachment {name} cannot be downloaded: {error}.") from None
    if not file.size:
        raise InvalidMessage(f"The attachment {name} is empty.")
    return file


async def _copy_to_store(
    file: File, chunks: AsyncIterator[bytes], store: Store, now: float
) -> File:
    blob, size = await blobs.keep(store, chunks, now)
    return evolve(file, blob=blob, size=size)


async def _copy_to_both(
    file: File, chunks: AsyncIterator[bytes], store: Store, now: float
) -> FileInMemory:
    """To memory, and to the store if it works: only later is it known whether the intent is."""
    data = b"".join([chunk async for chunk in chunks])
    kept = FileInMemory(file.name, file.kind, file.media_type, len(data), data=data)
    try:
        blob, _ = await blobs.keep(store, in_chunks(data), now)
    except StoreError as error:
        return evolve(kept, not_stored=error)
    return evolve(kept, blob=blob)


def _name_from_source(attachment: Attachment, url: str | None) -> str:
    if isinstance(attachment.source, bytes):
        return _USUAL_NAMES.get(attachment.kind or MediaKind.FILE, "file")
    return unquote(urlsplit(url).path) if url else os.fspath(attachment.source)


async def _read(source: str | os.PathLike[str]) -> AsyncIterator[bytes]:
    # Opened in the usual way, a pipe with no writer would block its thread past any cancellation.
    async with await anyio.open_file(source, "rb", buffering=0, opener=_without_blocking) as file:
        while (chunk := await file.read(blobs.CHUNK_BYTES)) != b"":
            if chunk is None:
                await anyio.wait_readable(file.wrapped.fileno())
            else:
                yield chunk


def _without_blocking(path: str, flags: int) -> int:
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))


async def _within_limit(
    chunks: AsyncIterator[bytes], name: str, account: Account
) -> AsyncGenerator[bytes]:
    size = 0
    try:
        async for chunk in chunks:
            size += len(chunk)
            _check_size(size, name, account)
            yield chunk
    finally:
        if isinstance(chunks, AsyncGenerator):
            await chunks.aclose()


def _check_size(size: int, name: str, account: Account) -> None:
    limit = account.channel.profile.max_attachment_bytes
    if size > limit:
        raise InvalidMessage(
            f"The attachment {name} is larger than account {account.name}'s limit "
            f"of {limit:,} bytes."
        )
