"""The files that a received message holds."""

from collections.abc import Iterator

from msglife_core.sdk import Json, Media, MediaKind

from . import rich

# Each field that holds a file, with the name and media type to assume where it gives none.
_FILES = {
    "photo": (MediaKind.PHOTO, "photo.jpg", "image/jpeg"),
    "live_photo": (MediaKind.VIDEO, "live_photo.mp4", "video/mp4"),
    "animation": (MediaKind.VIDEO, "animation.mp4", "video/mp4"),
    "video": (MediaKind.VIDEO, "video.mp4", "video/mp4"),
    "video_note": (MediaKind.VIDEO, "video.mp4", "video/mp4"),
    "voice": (MediaKind.VOICE, "voice.ogg", "audio/ogg"),
    "voice_note": (MediaKind.VOICE, "voice.ogg", "audio/ogg"),
    "audio": (MediaKind.AUDIO, "audio.mp3", "audio/mpeg"),
    "sticker": (MediaKind.PHOTO, "sticker.webp", "image/webp"),
    "document": (MediaKind.FILE, "file", "application/octet-stream"),
}
_MOVING_STICKERS = {
    "is_video": (MediaKind.VIDEO, "sticker.webm", "video/webm"),
    "is_animated": (MediaKind.FILE, "sticker.tgs", "application/x-tgsticker"),
}
_WITH_FILES_INSIDE = ("rich_message", "poll", "paid_media")
_HOLDING_FILES = frozenset((*_FILES, *_WITH_FILES_INSIDE))


def media_of(message: Json) -> tuple[Media, ...]:
    if _HOLDING_FILES.isdisjoint(message):
        return ()
    inside = rich.nodes([message[field] for field in _WITH_FILES_INSIDE if field in message])
    return tuple(media for holder in (message, *inside) for media in _files_in(holder))


def _files_in(holder: Json) -> Iterator[Media]:
    for field, usual in _FILES.items():
        # An animation repeats itself under "document".
        if not (file := holder.get(field)) or (field == "document" and "animation" in holder):
            continue
        if field == "photo":
            file = max(file, key=lambda size: size["width"] * size["height"])
        moving = (form for flag, form in _MOVING_STICKERS.items() if file.get(flag))
        kind, name, media_type = next(moving, usual)
        name, media_type = file.get("file_name", name), file.get("mime_type", media_type)
        size, id = file.get("file_size"), file.get("file_unique_id")
        yield Media(file["file_id"], name, kind, media_type, size, id)
