"""Which of Telegram's media types carries a file, and which files share an album."""

from collections.abc import Sequence

from msglife_core.sdk import File, Json, MediaKind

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


def file_ids(files: Sequence[File], messages: Sequence[Json]) -> list[str]:
    """Of the files that these messages hold.

    One that Telegram has converted, such as a silent video to an animation, is left out: its id
    would be refused under the type that we send it as.
    """
    ids = []
    for file, message in zip(files, messages, strict=False):
        match message.get(media_type_of(file)):
            # A photo comes in several sizes, the largest last.
            case {"file_id": str(id)} | [*_, {"file_id": str(id)}]:
                ids.append(id)
    return ids
