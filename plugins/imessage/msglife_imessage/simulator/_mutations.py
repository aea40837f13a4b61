"""The methods that send or change something."""

import re
import uuid
from pathlib import Path

import anyio
from anyio.abc import TaskGroup

from msglife_core.sdk import Json, Operation, Poll, utf16_length
from msglife_core.sdk.simulator import ChatMessage

from ._messages import OWN_HANDLE, Chat, Messages, Row
from ._protocol import (
    BRIDGE_MUTATIONS,
    applescript_refusal,
    delivery_failure,
    internal_error,
    invalid_params,
)
from ._reads import require_database

OPERATIONS = {
    "send": Operation.SEND,
    "send.tracked": Operation.SEND,
    "poll.send": Operation.SEND,
    "message.edit": Operation.EDIT,
    "message.unsend": Operation.DELETE,
    "tapback": Operation.REACT,
    "typing": Operation.TYPING,
}
_TAPBACKS = {
    "love": "❤️",
    "like": "👍",
    "dislike": "👎",
    "laugh": "😂",
    "emphasize": "‼️",
    "question": "❓",
}
_STYLES = {"bold", "italic", "underline", "strikethrough"}
_SELECTORS = {"chat_id": "id", "chat_guid": "guid", "chat_identifier": "identifier"}
_HANDLE = re.compile(r"\+?\d+|\S+@\S+")
_EDITS, _EDIT_WINDOW, _UNSEND_WINDOW = 5, 15 * 60, 2 * 60


class Mutation:
    """One request. Building it checks the target and stages the file; `apply` acts."""

    def __init__(self, mac: Messages, tasks: TaskGroup, method: str, params: Json) -> None:
        self._mac, self._tasks, self._method, self._params = mac, tasks, method, params
        self._chat = self._find_chat()
        self.conversation: str = self._chat.conversation if self._chat else params["to"]
        self.uses_bridge = (
            mac.quirks.bridge
            and self._chat is not None
            and params.get("transport") != "applescript"
        )
        self._files = [self._stage(Path(params["file"]))] if "file" in params else []

    def apply(self) -> Json:
        if self._method in BRIDGE_MUTATIONS and not self.uses_bridge:
            if self._mac.quirks.bridge or self._method == "send.tracked":
                raise invalid_params("bridge transport requires an existing chat target")
            raise delivery_failure("not_started", "The bridge is not started.", bridge=True)
        act = {
            "send": self._send,
            "send.tracked": self._send_tracked,
            "poll.send": self._send_poll,
            "message.edit": self._edit,
            "message.unsend": self._unsend,
            "tapback": self._tapback,
            "typing": self._typing,
        }[self._method]
        return {"ok": True} | (act() or {})

    def _find_chat(self) -> Chat | None:
        given = [key for key in ("to", *_SELECTORS) if key in self._params]
        if len(given) != 1:
            raise invalid_params("exactly one of to, chat_id, chat_guid, chat_identifier")
        value = self._params[given[0]]
        name = _SELECTORS.get(given[0], "identifier")
        if chat := next((c for c in self._mac.chats if getattr(c, name) == value), None):
            return chat
        if given != ["to"]:
            if self._mac.quirks.bridge:
                raise delivery_failure("not_started", f"Chat not found: {value}", bridge=True)
            raise applescript_refusal(-1728)
        if not _HANDLE.fullmatch(value):
            raise invalid_params("Contacts access is unavailable; specify a phone number or email")
        return None

    @staticmethod
    def _stage(path: Path) -> tuple[str, bytes]:
        if not path.is_file() or path.resolve() != path:
            raise internal_error("The attachment is missing, or behind a symbolic link.")
        return path.name, path.read_bytes()

    def _compose(self, text: str) -> ChatMessage:
        if self._chat is None:
            self._chat = self._mac.add_chat(self.conversation, is_group=False)
        message = self._mac.compose(self._chat, text, sender=OWN_HANDLE, from_bot=True)
        message.wire, message.files = self._params, self._files
        message.reply_to = self._params.get("reply_to")
        if message.reply_to and not self._mac.find(message.reply_to):
            detail = "Could not resolve reply thread; message was not sent"
            raise delivery_failure("not_started", detail, bridge=True)
        return message

    def _text(self) -> str:
        text: str = self._params.get("text", "")
        if not text and not self._files:
            raise invalid_params("text or file is required")
        for span in self._params.get("text_formatting", ()):
            is_inside = 0 <= span["start"] < span["start"] + span["length"] <= utf16_length(text)
            if not is_inside or not set(span["styles"]) <= _STYLES:
                raise invalid_params("invalid text_formatting")
        return text

    def _send(self) -> Json:
        text = self._text()
        if self.uses_bridge:
            return self._through_bridge(self._compose(text))
        if "reply_to" in self._params:
            raise invalid_params("reply_to requires bridge transport; AppleScript cannot do it")
        if not self._mac.quirks.automation:
            raise applescript_refusal(-1743)
        message = self._compose(text)
        if self._mac.quirks.writes_ghost_rows:
            message.text = ""
            ghost = self._mac.write(None, message, is_from_me=True)
            detail = f"Messages wrote an unjoined empty outgoing row ({ghost.id})"
            raise delivery_failure("may_have_completed", detail, bridge=False)
        assert self._chat
        # imsg looks for an equal text from 2 s before, and can find that before the new row.
        twin = next(
            (row for row in self._mac.rows[-4:] if self._could_pass_for(row, message)), None
        )
        posted = self._mac.post(self._chat, message)
        if not text or not self._mac.quirks.full_disk_access:
            return {"transport": "applescript"}
        row = twin or posted
        return {"transport": "applescript", "id": row.id, "guid": row.message.id}

    def _could_pass_for(self, row: Row, message: ChatMessage) -> bool:
        is_alike = row.is_from_me and row.chat is self._chat and row.message.text == message.text
        return is_alike and message.at - row.message.at <= 2

    def _send_tracked(self) -> Json:
        require_database(self._mac)
        try:
            guid = str(uuid.UUID(self._params.get("attempt_id", "")))
        except ValueError:
            raise invalid_params("attempt_id must be a UUID") from None
        message = self._compose(self._text())
        message.id = guid.upper() if self._mac.quirks.uppercases_attempt_ids else guid
        if self._mac.find(message.id):
            detail = "attempt_id already identifies a message; choose a new UUID"
            raise delivery_failure("not_started", detail, bridge=True)
        if guid in self._mac.reserved:
            detail = "clientMessageGuid is already reserved by another tracked send"
            raise delivery_failure("not_started", detail, bridge=True)
        self._mac.reserved.add(guid)
        return self._through_bridge(message) | {"attempt_id": message.id}

    def _send_poll(self) -> Json:
        question, options = self._params.get("question"), self._params.get("options", ())
        if not question or len(options) < 2:
            raise invalid_params("a question and at least two poll options are required")
        message = self._compose("")
        message.poll = Poll(question, options, multiple=True)
        result = self._through_bridge(message)
        if not self._params.get("suppress_comment"):
            self._through_bridge(self._compose(question))
        return result

    def _through_bridge(self, message: ChatMessage) -> dict[str, Json]:
        chat, delay = self._chat, self._mac.quirks.row_delay
        assert chat

        async def post_later() -> None:
            await anyio.sleep(delay)
            self._mac.post(chat, message)

        if delay:
            self._tasks.start_soon(post_later)
        else:
            self._mac.post(chat, message)
        return {"transport": "bridge", "guid": message.id, "chat_guid": chat.guid}

    def _target(self) -> ChatMessage:
        guid = self._params.get("message_guid", "")
        row = self._mac.find(guid)
        if row is None or row.chat is not self._chat:
            raise delivery_failure("may_have_completed", f"Message not found: {guid}", bridge=True)
        return row.message

    # Past Apple's limits, these two do nothing and still answer `ok`.

    def _edit(self) -> None:
        message, text = self._target(), self._text()
        is_fresh = self._mac.clock.now() - message.at <= _EDIT_WINDOW
        if is_fresh and len(message.earlier_texts) < _EDITS and not message.deleted:
            message.edit(text)

    def _unsend(self) -> None:
        message = self._target()
        if self._mac.clock.now() - message.at <= _UNSEND_WINDOW:
            message.deleted = True

    def _tapback(self) -> None:
        if (emoji := _TAPBACKS.get(self._params.get("reaction"))) is None:
            raise invalid_params("unsupported tapback reaction")
        target = self._target()
        target.reactions = [emoji]
        self._mac.tap_back(target, emoji, sender=OWN_HANDLE)

    def _typing(self) -> None:
        if not self.uses_bridge:
            raise internal_error("imagent refused the connection")
        if self._params.get("typing", True):
            self._mac.typing.add(self.conversation)
        else:
            self._mac.typing.discard(self.conversation)
