"""The people's side of Zalo: their chats, and the updates that tell of what they write."""

import json
from collections import deque
from collections.abc import Mapping, Sequence
from itertools import count

import anyio

from msglife_core.sdk import Clock, Json, WebhookRequest
from msglife_core.sdk.simulator import ChatMessage, Speaker
from msglife_core.sdk.simulator.http import HttpSimulator

BOT_ID = "1000000000000000001"
BOT_NAME = "Bot Trợ lý"
WEBHOOK_SECRET = "simulated-webhook-secret"

_NAME = "Người dùng"


class Updates(HttpSimulator):
    """What people do, and how the bot hears of it."""

    always_given = frozenset({"message_id", "sent_at", "raw", "is_verified"})

    def __init__(self, clock: Clock | None, *, repeats_updates: bool) -> None:
        super().__init__(clock)
        self.repeats_updates = repeats_updates
        self.wraps_webhooks = True
        """False sends an update bare, without the documented envelope."""
        self.photo_field = "photo_url"
        """Also reported as `photo`."""
        self.webhook_url: str | None = None
        self.webhook_secret = WEBHOOK_SECRET
        self._chat_types: dict[str, str] = {}
        self._strangers: set[str] = set()
        self._files: dict[str, bytes] = {}
        self._waiting: deque[Json] = deque()
        self._last_polled: Json = None
        self._arrival: anyio.Event | None = None
        self._numbers = count(0xA000_0000_0000_0000_0001)

    async def new_conversation(self, *, group: bool = False, has_written: bool = True) -> str:
        """Zalo refuses to send to a person who has not written to the bot."""
        conversation = self._new_id()
        self._chat_types[conversation] = "GROUP" if group else "PRIVATE"
        if not has_written:
            self._strangers.add(conversation)
        return conversation

    async def new_direct(self) -> str:
        return await self.new_conversation()

    async def new_group(self) -> str:
        return await self.new_conversation(group=True)

    async def say(
        self,
        conversation: str,
        text: str,
        *,
        thread: str | None = None,
        sender: str | None = None,
        is_bot: bool = False,
        mention: bool = False,
        photo: bytes | None = None,
        message_id: str | None = None,
    ) -> ChatMessage:
        text = f"@{BOT_NAME} {text}" if mention else text
        kind, content = "text", {"text": text}
        if photo is not None:
            kind, content = "image", {self.photo_field: self.hosted(photo), "caption": text}
        return self.write(
            conversation, kind, sender=sender, is_bot=is_bot, message_id=message_id, **content
        )

    async def say_in_group(
        self, group: str, text: str, *, speaker: Speaker = Speaker.PERSON, addressed: bool = True
    ) -> ChatMessage:
        # Zalo tells a bot only what is addressed to it.
        if not addressed or speaker in (Speaker.IMPOSTOR, Speaker.FAILING_BOT):
            raise NotImplementedError
        sender, is_bot = speaker.name.lower(), speaker is Speaker.BOT
        return await self.say(group, text, sender=sender, is_bot=is_bot, mention=True)

    async def send_files(
        self, conversation: str, files: Mapping[str, bytes], caption: str
    ) -> Sequence[ChatMessage]:
        """A bot is given only photos, one at a time."""
        (name, photo), *others = files.items()
        if others or not name.endswith(".png"):
            raise NotImplementedError
        said = await self.say(conversation, caption, photo=photo)
        said.files = [("", photo)]
        return [said]

    def redeliver(self, message: ChatMessage) -> None:
        self.offer(message.wire)

    def hosted(self, file: bytes) -> str:
        """The URL at which Zalo serves a file that a person sends."""
        id = self._new_id()
        self._files[id] = file
        return f"{self.url}/files/{id}"

    def write(
        self,
        conversation: str,
        kind: str,
        *,
        sender: str | None = None,
        is_bot: bool = False,
        message_id: str | None = None,
        **content: Json,
    ) -> ChatMessage:
        """Any message: `voice` with a `voice_url`, `sticker` with a `url`, or `unsupported`."""
        id, sender, now = message_id or self._new_id(), sender or conversation, self.clock.now()
        text = content.get("text") or content.get("caption", "")
        message = {
            "message_id": id,
            "date": int(now * 1000),
            "from": {"id": sender, "display_name": _NAME, "is_bot": is_bot},
            "chat": {"id": conversation, "chat_type": self._chat_types[conversation]},
            **content,
        }
        update = {"event_name": f"message.{kind}.received", "message": message}
        self._strangers.discard(conversation)
        self.offer(update)
        said = ChatMessage(
            id=id, conversation=conversation, sender=sender, from_bot=False, at=now, text=text
        )
        said.sender_name, said.wire = _NAME, update
        # An echo of the bot's own message is no second message.
        return said if self.chats.find(conversation, id) else self.chats.add(said)

    def offer(self, update: Json) -> None:
        """Queue any update for polling. With a webhook, nothing is queued."""
        if not self.webhook_url:
            self._waiting.append(update)
            if self._arrival:
                self._arrival.set()

    def webhook(self, update: Json) -> WebhookRequest:
        body = {"ok": True, "result": update} if self.wraps_webhooks else update
        headers = {
            "Content-Type": "application/json",
            "X-Bot-Api-Secret-Token": self.webhook_secret,
        }
        return WebhookRequest(json.dumps(body).encode(), headers)

    def probe(self) -> WebhookRequest:
        """The request with which Zalo tests a webhook."""
        message = {"message_id": self._new_id(), "date": int(self.clock.now() * 1000)}
        return self.webhook({"event_name": "webhook.test", "message": message | {"text": "test"}})

    async def _next_update(self, seconds: float) -> Json:
        self.poll_seconds = seconds
        if not self._waiting and self.repeats_updates and self._last_polled:
            return self._last_polled
        with anyio.move_on_after(seconds):
            while not self._waiting:
                if not self._arrival or self._arrival.is_set():
                    self._arrival = anyio.Event()
                await self._arrival.wait()
            self._last_polled = self._waiting.popleft()
            return self._last_polled
        return None

    def _new_id(self) -> str:
        return f"{next(self._numbers):020x}"
