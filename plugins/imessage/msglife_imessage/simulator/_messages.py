"""Messages.app: its chats, its database, and its oddities."""

import mimetypes
import uuid
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

import anyio
from attrs import Factory, define

from msglife_core.sdk import Clock, Json
from msglife_core.sdk.simulator import ChatMessage, Chats

OWN_HANDLE = "+14155550100"
_POLLS = "com.apple.messages.MSMessageExtensionBalloonPlugin:0000000000:com.apple.messages.Polls"


@define(kw_only=True)
class Quirks:
    """How this Mac behaves. A test may change any of it at any time."""

    bridge: bool = True
    version: str = "0.15.4"
    full_disk_access: bool = True
    automation: bool = True
    uppercases_attempt_ids: bool = False
    documented_attachment_keys: bool = False
    """Say `path` and `byte_size`, as imsg's documentation does, unlike its code."""
    writes_twins: bool = True
    """A message to oneself is written again, as received."""
    received_rows_name_destination: bool = True
    """imsg's documentation promises `destination_caller_id` only on sent rows."""
    misflags_own_rows: bool = False
    """Watch reports a send before Messages has set its `is_from_me`."""
    writes_ghost_rows: bool = False
    """AppleScript sends leave an empty row in no chat, and deliver nothing."""
    row_delay: float = 0
    """Real seconds between the bridge's `ok` and the row."""
    send_state: str = "delivered"
    """What new sends become: `pending` and `failed` ones reach nobody."""
    send_error: int = 4
    watch_buffer: int | None = None
    """Overrides a subscription's `buffer_limit`."""
    disposition: tuple[str, bool] | None = None
    """The next send fails with this disposition, having posted or not."""
    errors: dict[str, Json] = Factory(dict)
    """The JSON-RPC error that each of these methods answers with, having done nothing."""


@define
class Chat:
    """A chat. From macOS 26, its service is `any`."""

    id: int
    identifier: str
    is_group: bool
    service: str = "iMessage"
    latest: str | None = None

    @property
    def guid(self) -> str:
        return f"{self.service};{'+' if self.is_group else '-'};{self.identifier}"

    @property
    def conversation(self) -> str:
        return f"chat:{self.identifier}" if self.is_group else self.identifier


@define(kw_only=True)
class Row:
    """A row of the `message` table."""

    id: int
    chat: Chat | None
    message: ChatMessage
    is_from_me: bool
    service: str = "iMessage"
    state: str = "delivered"
    error: int = 0
    previous: str | None = None
    """The GUID of the chat's message before it."""
    is_hidden: bool = False
    """A link preview, which imsg folds into the row before it."""
    is_joined: bool = True
    """False while Messages has not yet joined its attachments to it."""
    paths: list[Path] = Factory(list)
    overrides: dict[str, Json] = Factory(dict)
    """Fields that imsg shows instead of the true ones."""


class Messages:
    """The app and its database."""

    def __init__(self, quirks: Quirks, chats: Chats, clock: Clock) -> None:
        self.quirks = quirks
        self.clock = clock
        self.folder = Path()
        self.chats: list[Chat] = []
        self.rows: list[Row] = []
        """Replacing the database binds a new list, and a running watch keeps the old one."""
        self.reserved: set[str] = set()
        self.typing: set[str] = set()
        self.changed = anyio.Event()
        self._seen_by_people = chats
        self._by_guid: dict[str, Row] = {}
        self._last_rowid = 0

    def add_chat(self, identifier: str, *, is_group: bool, service: str = "iMessage") -> Chat:
        self.chats.append(Chat(len(self.chats) + 1, identifier, is_group, service))
        return self.chats[-1]

    def chat_of(self, conversation: str) -> Chat:
        return next(chat for chat in reversed(self.chats) if chat.conversation == conversation)

    def find(self, guid: str) -> Row | None:
        return self._by_guid.get(guid)

    def compose(self, chat: Chat, text: str, *, sender: str, from_bot: bool) -> ChatMessage:
        return ChatMessage(
            id=str(uuid.uuid4()).upper(),
            conversation=chat.conversation,
            sender=sender,
            from_bot=from_bot,
            at=self.clock.now(),
            text=text,
        )

    def post(self, chat: Chat, message: ChatMessage) -> Row:
        """Write a message that somebody sent, and show it to the people in the chat."""
        row = self.write(chat, message, is_from_me=message.sender == OWN_HANDLE)
        if message.from_bot:
            self.typing.discard(chat.conversation)
            row.state = self.quirks.send_state
            row.error = self.quirks.send_error if row.state == "failed" else 0
        if row.state in ("sent", "delivered"):
            self.deliver(row)
        return row

    def deliver(self, row: Row) -> None:
        row.state = "delivered"
        message = self._seen_by_people.add(row.message)
        if row.chat and row.chat.identifier == OWN_HANDLE and self.quirks.writes_twins:
            twin = self.compose(row.chat, message.text, sender=OWN_HANDLE, from_bot=False)
            twin.at, twin.files, twin.poll = message.at + 0.2, message.files, message.poll
            self.write(row.chat, twin, is_from_me=False)

    def write(self, chat: Chat | None, message: ChatMessage, *, is_from_me: bool) -> Row:
        """Add a row to the database, and to nobody's screen."""
        self._last_rowid += 1
        row = Row(id=self._last_rowid, chat=chat, message=message, is_from_me=is_from_me)
        if chat:
            row.service = "iMessage" if chat.service == "any" else chat.service
            row.previous, chat.latest = chat.latest, message.id
        for name, content in message.files:
            row.paths.append(self.folder / f"{uuid.uuid4().hex} {name[-40:]}")
            row.paths[-1].write_bytes(content)
        self.rows.append(row)
        self._by_guid[message.id] = row
        self.notify()
        return row

    def tap_back(self, target: ChatMessage, emoji: str, *, sender: str, is_add: bool = True) -> Row:
        """A tapback is a row of its own, and so is its removal."""
        chat = self.chat_of(target.conversation)
        words = f"Reacted {emoji} to “{target.text}”"
        message = self.compose(chat, words, sender=sender, from_bot=False)
        row = self.write(chat, message, is_from_me=sender == OWN_HANDLE)
        row.overrides = {
            "is_reaction": True,
            "reaction_emoji": emoji,
            "is_reaction_add": is_add,
            "reacted_to_guid": target.id,
        }
        return row

    def notify(self) -> None:
        self.changed.set()
        self.changed = anyio.Event()

    def remove(self, guid: str) -> None:
        """Delete a row, as a person can. Its number is not used again."""
        self.rows.remove(self._by_guid.pop(guid))

    def replace_database(self, keep: Sequence[Row] = ()) -> None:
        """Start a new database file, in which these rows are numbered afresh."""
        self.rows, self._by_guid, self._last_rowid = [], {}, 0
        for row in keep:
            self.write(row.chat, row.message, is_from_me=row.is_from_me)

    def wire(self, row: Row, *, attachments: bool) -> Json:
        message, chat = row.message, row.chat
        assert chat
        # An own row has the other party's handle, so `sender` does not show whose it is.
        sender = chat.identifier if row.is_from_me and not chat.is_group else message.sender
        files = [] if message.deleted else list(zip(message.files, row.paths, strict=True))
        joined = files if attachments and row.is_joined else []
        wire: dict[str, Json] = {
            "id": row.id,
            "guid": message.id,
            "chat_id": chat.id,
            "chat_guid": chat.guid,
            "chat_identifier": chat.identifier,
            "is_group": chat.is_group,
            "sender": sender,
            "is_from_me": row.is_from_me,
            "text": "" if message.deleted else "\ufffc" * len(files) + message.text,
            "created_at": timestamp(message.at),
            "attachments": [self._attachment(*file, path) for file, path in joined],
            "reactions": [],
        }
        if row.is_from_me or self.quirks.received_rows_name_destination:
            wire["destination_caller_id"] = OWN_HANDLE
        if (poll := message.poll) and not message.deleted:
            options = [{"id": str(n), "text": text} for n, text in enumerate(poll.options)]
            wire["poll"] = {"kind": "created", "question": poll.question, "options": options}
            wire["text"], wire["balloon_bundle_id"] = "\ufffd", _POLLS
        return wire | self._reply_fields(row) | row.overrides

    def _reply_fields(self, row: Row) -> dict[str, Json]:
        thread = row.message.reply_to
        while thread and (parent := self.find(thread)) and parent.message.reply_to:
            thread = parent.message.reply_to
        fields = {"thread_originator_guid": thread, "reply_to_guid": row.previous}
        # Messages fills `reply_to_guid` on any message, and imsg falls back on its words.
        parents = filter(None, map(self.find, filter(None, fields.values())))
        fields["reply_to_text"] = next((parent.message.text for parent in parents), None)
        return {key: value for key, value in fields.items() if value}

    def _attachment(self, name: str, content: bytes, path: Path) -> Json:
        documented = self.quirks.documented_attachment_keys
        return {
            "transfer_name": name,
            "mime_type": mimetypes.guess_type(name)[0] or "",
            "path" if documented else "original_path": str(path),
            "byte_size" if documented else "total_bytes": len(content),
            "missing": not path.exists(),
        }


def timestamp(at: float) -> str:
    moment = datetime.fromtimestamp(at, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
