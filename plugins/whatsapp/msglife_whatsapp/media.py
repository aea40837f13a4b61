"""Which of WhatsApp's kinds of message carries a file."""

from msglife_core.sdk import File, InvalidMessage, Json, MediaKind

MAX_FILE_BYTES = 100_000_000

_AUDIO = ("audio/aac", "audio/amr", "audio/mpeg", "audio/mp4", "audio/ogg")
_KINDS = {
    MediaKind.PHOTO: ("image", ("image/jpeg", "image/png"), 5_000_000),
    MediaKind.VIDEO: ("video", ("video/mp4", "video/3gpp"), 16_000_000),
    MediaKind.AUDIO: ("audio", _AUDIO, 16_000_000),
    MediaKind.VOICE: ("audio", _AUDIO, 16_000_000),
}
_LIMITS = {
    "image/webp": ("WebP", 500_000),
    **{type: (kind, limit) for kind, types, limit in _KINDS.values() for type in types},
}
_TEXT = ("text/", "application/json", "application/xml")
_SPELLINGS = {"audio/x-m4a": "audio/mp4", "audio/opus": "audio/ogg", "audio/3gpp": "video/3gpp"}


def upload_type(file: File) -> str:
    """WhatsApp knows one type of text, and shows a document by its name."""
    if file.media_type.startswith(_TEXT):
        return "text/plain"
    return _SPELLINGS.get(file.media_type, file.media_type)


def carrier(file: File, media_id: str, *, has_text: bool) -> tuple[str, dict[str, Json]]:
    """The type of message and its object. Audio has no caption, so with text it is a document."""
    kind, media_types, _ = _KINDS.get(file.kind, ("document", (), 0))
    if upload_type(file) not in media_types or (kind == "audio" and has_text):
        return "document", {"id": media_id, "filename": file.name}
    if file.kind is MediaKind.VOICE and upload_type(file) == "audio/ogg":
        return kind, {"id": media_id, "voice": True}
    return kind, {"id": media_id}


def validate(file: File) -> None:
    """The limit goes by the type of the upload, whatever kind of message then carries it."""
    if not file.size:
        raise InvalidMessage(f"{file.name} is empty, and WhatsApp takes no empty file.")
    kind, limit = _LIMITS.get(upload_type(file), ("other", MAX_FILE_BYTES))
    if file.size > limit:
        raise InvalidMessage(
            f"{file.name} is over WhatsApp's limit of {limit / 1_000_000:g} MB for {kind} files."
        )
