"""The blob of an essay that the bot writes: its uploaded files, beside the `native` entries.

Photos and files that were given by URL are in the story instead.
"""

import json
from collections.abc import Sequence

from msglife_core.sdk import File, InvalidMessage, Json, MediaKind, parse_json

from .render import storable

_TYPES = {MediaKind.VIDEO: "video", MediaKind.VOICE: "voicememo"}


def belongs_in_blob(file: File) -> bool:
    """An entry must give the size, which is not known of a URL."""
    return bool(file.blob or not file.url) and file.kind is not MediaKind.PHOTO


def entry(file: File) -> Json:
    return {
        "type": _TYPES.get(file.kind, "file"),
        "version": 1,
        "fileUri": file.url,
        "size": file.size,
        "name": storable(file.name),
        "mimeType": file.media_type,
    }


def files_in(blob: Json) -> list[Json]:
    entries = parse_json(blob) if isinstance(blob, str) else None
    return [each for each in entries if _uri(each)] if isinstance(entries, list) else []


def with_files(files: Sequence[Json], native: Json) -> Json:
    """Raises `InvalidMessage` if there are files, and `native` is no blob that can hold them."""
    if not files:
        return native
    others = parse_json(native) if isinstance(native, str) else [] if native is None else None
    if not isinstance(others, list):
        raise InvalidMessage("Beside files, a native blob must be a string of a JSON array.")
    replaced = set(filter(None, map(_uri, others)))
    return json.dumps([*(file for file in files if _uri(file) not in replaced), *others])


def _uri(entry: Json) -> str | None:
    match entry:
        case {"fileUri": str(uri)}:
            return uri
    return None
