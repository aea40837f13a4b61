"""A row of the Messages database, as imsg shows it."""

from __future__ import annotations

from datetime import datetime
from pathlib import PurePosixPath
from typing import TypeVar

from attrs import field, frozen

from msglife_core.sdk import Json

from . import fingerprints
from .handles import conversation_of, normalise_handle
from .stored_text import ATTACHMENT_PLACEHOLDER, DEBRIS, typed_text

T = TypeVar("T")

_PAYLOAD_SUFFIX = ".pluginpayloadattachment"


@frozen
class Mark:
    """A place in the database. The GUID tells whether it is still the same database."""

    rowid: int = 0
    guid: str = ""
    at: float = field(default=0, eq=False)

    @classmethod
    def undated(cls, wire: Json) -> Mark | None:
        """A row's place, which even one that cannot be read usually tells."""
        match wire:
            case {"id": int(rowid), "guid": str(guid)} if rowid > 0 and guid.strip():
                return cls(rowid, guid)
        return None


@frozen(kw_only=True)
class Attachment:
    """A file that is joined to a row."""

    name: str
    path: str
    media_type: str
    size: int | None
    is_sticker: bool
    is_missing: bool
    """It is not on the Mac's disk, as while Messages downloads it."""
    is_payload: bool
    """Apple's private data for drawing a link's preview or an app's bubble."""

    @classmethod
    def parse(cls, wire: Json) -> Attachment:
        stored_as = _field(wire, "filename", str)
        name = _field(wire, "transfer_name", str) or PurePosixPath(stored_as).name
        # imsg's code and its documentation name the path and the size differently.
        path = _field(wire, "original_path", str) or _field(wire, "path", str) or stored_as
        media_type = _field(wire, "mime_type", str)
        labels = (name, path, media_type, _field(wire, "uti", str))
        return cls(
            name=name,
            path=path,
            media_type=media_type or "application/octet-stream",
            size=_field(wire, "total_bytes", int) or _field(wire, "byte_size", int) or None,
            is_sticker=bool(wire.get("is_sticker")),
            is_missing=bool(wire.get("missing")) or not path,
            is_payload=any(label.lower().endswith(_PAYLOAD_SUFFIX) for label in labels),
        )


@frozen(kw_only=True)
class Row:
    """One message, or one notice such as the renaming of a group."""

    mark: Mark
    conversation: str | None
    """None for a row that Messages has joined to no chat."""
    is_group: bool
    sender: str
    is_from_me: bool
    is_self_chat: bool
    text: str
    has_debris: bool
    attachments: list[Attachment]
    unjoined: int
    """How many more attachments the text has places for. Messages can join them later."""
    thread: str
    """For a reply, the GUID of the message that its thread began with."""
    balloon: str
    """The bundle id of the app that draws it, unless it is an ordinary message."""
    poll: dict[str, Json]
    is_tapback: bool
    wire: Json

    @classmethod
    def parse(cls, wire: Json, region: str) -> Row:
        """Raises if the row is garbled."""

        def handle(key: str) -> str:
            spelt = _field(wire, key, str)
            return normalise_handle(spelt, region) or spelt

        if (place := Mark.undated(wire)) is None:
            raise ValueError("the row has no id or no guid")
        is_group = _field(wire, "is_group", bool)
        identifier = _field(wire, "chat_identifier", str)
        chat = conversation_of(identifier, is_group=is_group, region=region) if identifier else None
        sender, text = handle("sender"), _field(wire, "text", str)
        files = list(map(Attachment.parse, _field(wire, "attachments", list)))
        balloon, poll = _field(wire, "balloon_bundle_id", str), _field(wire, "poll", dict)
        # An app's bubble has one of the special characters in place of its content.
        is_plain = not (balloon or poll or wire.get("is_reaction"))
        at = datetime.fromisoformat(wire["created_at"]).timestamp()
        return cls(
            mark=Mark(place.rowid, place.guid, at),
            conversation=chat,
            is_group=is_group,
            sender=sender,
            is_from_me=_field(wire, "is_from_me", bool),
            is_self_chat=chat == sender == handle("destination_caller_id"),
            text=typed_text(text),
            has_debris=is_plain and text.startswith(tuple(DEBRIS)),
            attachments=[file for file in files if not file.is_payload],
            unjoined=max(0, text.count(ATTACHMENT_PLACEHOLDER) - len(files)) if is_plain else 0,
            # Not `reply_to_guid`, which on an ordinary message names the one before it.
            thread=_field(wire, "thread_originator_guid", str),
            balloon=balloon,
            poll=poll,
            is_tapback=_field(wire, "is_reaction", bool),
            wire=wire,
        )

    @property
    def guid(self) -> str:
        return self.mark.guid

    @property
    def is_outgoing(self) -> bool:
        """In the self-chat, a row that the account sent can still be somebody's input."""
        return self.is_from_me and not self.is_self_chat

    @property
    def fingerprint(self) -> str:
        if self.poll.get("kind") == "created":
            options = _field(self.poll, "options", list)
            return fingerprints.of_poll(_field(option, "text", str) for option in options)
        if self.attachments and not self.text.strip():
            return fingerprints.of_file(self.attachments[0].name)
        return fingerprints.of_text(self.text)


def _field(wire: Json, key: str, kind: type[T]) -> T:
    """imsg leaves out a field that does not apply, which reads as the empty value."""
    value = wire.get(key)
    if value is None:
        return kind()
    if not isinstance(value, kind):
        raise TypeError(f"{key} is not of the type {kind.__name__}")
    return value
