"""Which of Telegram's media types carries a file, and which files share an album."""

from collections.abc import Sequence

from msglife_core.sdk import File, MediaKind

MAX_UPLOAD_BYTES = 50_000_000
_MAX_PHOTO_BYTES = 10_000_000
_MAX_ALBUM = 10
_ALBUM_FAMILIES = ({"photo", "video"}, {"audio"}, {"document"})


def media_type_of(file: File) -> str:
    """The name that Telegram has for it, in methods, fields and albums alike."""
    if file.kind is MediaKind.FILE:
        return "document"
    if file.kind is MediaKind.PHOTO:
        if file.media_type == "image/gif":
            return "animation"
        if file.size > _MAX_PHOTO_BYTES:
            return "document"
    return file.kind.value


def is_album(files: Sequence[File]) -> bool:
    types = {media_type_of(file) for file in files}
    return (
        len(files) <= _MAX_ALBUM
        and sum(file.size for file in files) <= MAX_UPLOAD_BYTES
        and any(types <= family for family in _ALBUM_FAMILIES)
    )
