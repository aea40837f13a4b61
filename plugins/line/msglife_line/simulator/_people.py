"""The people's side of LINE: their chats, what they do, and the webhooks that tell of it."""

import base64
import hmac
import json
import secrets
from collections.abc import Mapping
from itertools import count
from typing import Any

from attrs import define

from msglife_core.sdk import Clock, Json, WebhookRequest, utf16_length
from msglife_core.sdk.simulator import ChatMessage, Speaker
from msglife_core.sdk.simulator.http import HttpSimulator

BOT_ID = "U" + "b0" * 16
PERSON = "U" + "a1" * 16
"""Who speaks in a group, unless a test names somebody else."""
BOT_MENTION = "@Bot 🤖"

_SPEAKERS = {Speaker.PERSON: PERSON, Speaker.SOMEBODY_ELSE: "U" + "c2" * 16}
_TOKEN_LIFE = 60
_OLDEST_REDELIVERY = 20 * 60
_MEDIA_TYPES = {"jpg": "image", "png": "image", "mp4": "video", "m4a": "audio"}


@define
class ReplyToken:
    """Good for one reply, until it expires."""

    conversation: str
    issued_at: float
    expires_at: float
    is_used: bool = False


class People(HttpSimulator):
    """What people do, and how the bot hears of it."""

    channel_secret = "5ec2e75ec2e75ec2e75ec2e75ec2e700"
    always_given = frozenset({"message_id", "sent_at", "raw", "is_verified"})
    lacks = frozenset({"replies_without_text", "inviters"})

    def __init__(self, clock: Clock | None = None) -> None:
        super().__init__(clock)
        self.members: dict[str, int] = {}
        """How many people each chat has, which is what a push to it costs."""
        self.blocked: set[str] = set()
        """Chats whose person has blocked the bot. LINE accepts pushes to them, and shows none."""
        self.outsiders: set[str] = set()
        """People who are in no group, and so cannot be mentioned."""
        self.reply_tokens: dict[str, ReplyToken] = {}
        self.preparing: dict[str, str] = {}
        """Videos and recordings that cannot be fetched, by id: `processing` or `failed`."""
        self._quotable: dict[tuple[str, str], str] = {}
        self._contents: dict[str, bytes | None] = {}
        self._numbers = count(500_000_000_000_000_001)

    async def new_conversation(self) -> str:
        return self._new_chat("U", members=1)

    async def new_direct(self) -> str:
        return await self.new_conversation()

    async def new_group(self, members: int = 3) -> str:
        return self._new_chat("C", members)

    async def say(
        self,
        conversation: str,
        text: str,
        *,
        thread: str | None = None,
        sender: str | None = None,
        mention: bool = False,
        quoting: ChatMessage | None = None,
    ) -> ChatMessage:
        """Have a person write. Give the result to `webhook_for`, and that to the host."""
        content: Json = {"type": "text", "text": f"{BOT_MENTION} {text}" if mention else text}
        if mention:
            span = {"index": 0, "length": utf16_length(BOT_MENTION)}
            bot = {"type": "user", "userId": BOT_ID, "isSelf": True}
            content["mention"] = {"mentionees": [span | bot]}
        if quoting:
            content["quotedMessageId"] = quoting.id
        return self.write(conversation, content, sender)

    async def say_in_group(
        self, group: str, text: str, *, speaker: Speaker = Speaker.PERSON, addressed: bool = True
    ) -> ChatMessage:
        if speaker not in _SPEAKERS:
            raise NotImplementedError
        return await self.say(group, text, sender=_SPEAKERS[speaker], mention=addressed)

    async def reply(self, message: ChatMessage, text: str) -> ChatMessage:
        return await self.say(message.conversation, text, quoting=message)

    async def send_files(
        self, conversation: str, files: Mapping[str, bytes], caption: str = ""
    ) -> list[ChatMessage]:
        """LINE has no captions."""
        return await self.share(conversation, files)

    async def share(self, conversation: str, files: Mapping[str, bytes]) -> list[ChatMessage]:
        """One message for each file. Several photos form a set."""
        messages, album = [], secrets.token_hex(8)
        for index, (name, data) in enumerate(files.items(), start=1):
            kind = _MEDIA_TYPES.get(name.rpartition(".")[2], "file")
            content: Json = {"type": kind, "contentProvider": {"type": "line"}}
            if kind == "file":
                content = {"type": kind, "fileName": name, "fileSize": len(data)}
            elif kind == "image" and len(files) > 1:
                content["imageSet"] = {"id": album, "index": index, "total": len(files)}
            messages.append(self.write(conversation, content))
            messages[-1].files = [(content.get("fileName", ""), data)]
            self._contents[messages[-1].id] = data
        return messages

    def write(self, conversation: str, content: Json, sender: str | None = None) -> ChatMessage:
        """Any message, such as a sticker or a location, from LINE's object without its ids."""
        content = content | self._new_ids(conversation, content["type"])
        event = self.event("message", conversation, sender, message=content)
        message = ChatMessage(
            id=content["id"],
            conversation=conversation,
            sender=event["source"]["userId"],
            from_bot=False,
            at=self.clock.now(),
            text=content.get("text", ""),
            reply_to=content.get("quotedMessageId"),
            wire=event,
        )
        return self.chats.add(message)

    async def unsend(self, message: ChatMessage) -> WebhookRequest:
        self._contents[message.id] = None
        details = {"messageId": message.id}
        return self.webhook(
            self.event("unsend", message.conversation, message.sender, unsend=details)
        )

    async def change_membership(self, group: str, *, remove: bool = False) -> WebhookRequest:
        event = self.event("leave" if remove else "join", group)
        del event["source"]["userId"]
        if remove:
            del event["replyToken"]
        return self.webhook(event)

    async def do_something_else(self, conversation: str) -> WebhookRequest:
        watched = {"trackingId": "trailer"}
        return self.webhook(
            self.event("videoPlayComplete", conversation, videoPlayComplete=watched)
        )

    async def block(self, conversation: str) -> WebhookRequest:
        self.blocked.add(conversation)
        return self.webhook(self.event("unfollow", conversation))

    async def correct(self, message: ChatMessage, text: str) -> WebhookRequest:
        return await self.edit(message, text)

    async def edit(self, message: ChatMessage, text: str) -> WebhookRequest:
        message.edit(text)
        content = message.wire["message"] | {"text": text}
        event = self.event("messageEdited", message.conversation, message.sender, message=content)
        return self.webhook(event)

    async def click(self, message: ChatMessage, label: str) -> WebhookRequest:
        (value,) = (button.value for button in message.buttons if button.label == label)
        return self.webhook(self.event("postback", message.conversation, postback={"data": value}))

    def event(self, kind: str, conversation: str, sender: str | None = None, **more: Any) -> Json:
        """Any event, with a reply token of its own."""
        source = {"type": "user", "userId": conversation}
        if not conversation.startswith("U"):
            source = {"type": "group", "groupId": conversation, "userId": sender or PERSON}
        token, now = secrets.token_hex(16), self.clock.now()
        self.reply_tokens[token] = ReplyToken(conversation, now, now + _TOKEN_LIFE)
        return {
            "type": kind,
            "mode": "active",
            "timestamp": int(now * 1000),
            "source": source,
            "webhookEventId": secrets.token_hex(13).upper(),
            "deliveryContext": {"isRedelivery": False},
            "replyToken": token,
            **more,
        }

    def webhook(self, *events: Json) -> WebhookRequest:
        """The signed request that carries these. With none, it is the console's "Verify"."""
        body = json.dumps({"destination": BOT_ID, "events": events}, ensure_ascii=False).encode()
        signature = base64.b64encode(hmac.digest(self.channel_secret.encode(), body, "sha256"))
        headers = {"Content-Type": "application/json", "X-Line-Signature": signature.decode()}
        return WebhookRequest(body, headers)

    def webhook_for(self, message: ChatMessage) -> WebhookRequest:
        return self.webhook(message.wire)

    def redelivery_of(self, message: ChatMessage) -> WebhookRequest:
        """The same event again, which gives its reply token another minute unless it is old."""
        token = self.reply_tokens[message.wire["replyToken"]]
        token.expires_at = min(self.clock.now() + _TOKEN_LIFE, token.issued_at + _OLDEST_REDELIVERY)
        return self.webhook(message.wire | {"deliveryContext": {"isRedelivery": True}})

    def _new_chat(self, prefix: str, members: int) -> str:
        conversation = f"{prefix}{next(self._numbers):032x}"
        self.members[conversation] = members
        return conversation

    def _new_ids(self, conversation: str, kind: str) -> dict[str, str]:
        ids = {"id": str(next(self._numbers))}
        if kind not in ("audio", "file", "location"):
            ids["quoteToken"] = f"quote-{ids['id']}"
            self._quotable[conversation, ids["quoteToken"]] = ids["id"]
        return ids
