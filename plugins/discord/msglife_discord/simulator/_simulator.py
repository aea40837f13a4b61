"""The simulator as a test drives it."""

import secrets
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from aiohttp import web

from msglife_core.sdk import Json
from msglife_core.sdk.simulator import ChatMessage, Fault, Injection, Speaker

from ._forms import COMPONENTS_V2, MAX_FILE_BYTES, MAX_REQUEST_BYTES, Files, Refusal, invalid
from ._guild import Channel
from ._limits import Limits, too_many_requests
from ._platform import Click, Platform
from ._rest import Rest

_REFUSALS = {
    Fault.AUTH: Refusal(401, 0, "401: Unauthorized"),
    Fault.PERMISSION: Refusal(403, 50013, "Missing Permissions"),
    Fault.NOT_FOUND: Refusal(404, 10003, "Unknown Channel"),
    Fault.INVALID_PAYLOAD: invalid("content", "Refused."),
}


class DiscordSimulator(Platform):
    """`chats` shows a thread's messages under its parent, and direct ones under `@user_id`.

    Args:
        rate_limits: Enforce them, and send their headers.
    """

    native_example: ClassVar[Mapping[str, Json]] = {"embeds": [{"type": "rich", "title": "Report"}]}
    other_native_examples = (
        {"components": [{"type": 1, "components": [{"type": 5, "custom_id": "whom"}]}]},
        {"flags": COMPONENTS_V2, "components": [{"type": 10, "content": "Report"}]},
    )
    album_bytes = MAX_REQUEST_BYTES
    deduplicates = True
    mention_example = "@everyone"
    always_given = frozenset(
        {"message_id", "sent_at", "raw", "size", "media_id", "is_verified", "retry_after", "bot_id"}
    ) | {"click_time", "echoed_nonce"}

    def account(self) -> dict[str, Any]:
        return {"plugin": "discord", "token": self.gateway.token, "api_url": f"{self.url}/api/v10"}

    def other_settings(self) -> dict[str, Any]:
        self.gateway.allows_message_content = True
        return {"unfurl": True, "message_content": True}

    def add_routes(self, router: web.UrlDispatcher) -> None:
        Rest(self).add_routes(router)
        self.cdn.add_routes(router)
        router.add_get("/gateway/{rest:.*}", self.gateway.serve)

    def refusal(self, injection: Injection) -> web.Response:
        if injection.fault is Fault.RATE_LIMIT:
            return too_many_requests(injection.seconds)
        return _REFUSALS[injection.fault].response()

    async def new_conversation(self) -> str:
        return str(self.create_channel(Channel(id=self.guild.new_id()))["id"])

    async def new_thread(self, conversation: str) -> str:
        thread = Channel(id=self.guild.new_id(), parent=self.guild.channel(conversation))
        return str(self.create_channel(thread)["id"])

    def thread_under(self, message: ChatMessage) -> str:
        return message.id

    async def new_direct(self) -> str:
        return self.direct_conversation

    async def new_group(self) -> str:
        return await self.new_conversation()

    @property
    def direct_conversation(self) -> str:
        """The address of the person's direct messages with the bot."""
        return f"@{self.guild.person['id']}"

    def channel(self, conversation: str) -> Channel:
        if conversation.startswith("@"):
            return self.guild.direct_channel(conversation[1:])
        return self.guild.channel(conversation)

    async def say(
        self,
        conversation: str,
        text: str,
        *,
        thread: str | None = None,
        mention: bool = True,
        author: Json = None,
        files: Files = (),
        **form: Json,
    ) -> ChatMessage:
        """Post as the person, or as a `guild.new_user`. `form` is more of the message's JSON."""
        channel = self.channel(thread or conversation)
        content = self._addressed(channel, text) if mention else text
        author = author or channel.recipient or self.guild.person
        message = self.messages.post(channel, author, {"content": content, **form}, files)
        message.text = text
        return message

    async def say_in_group(
        self, group: str, text: str, *, speaker: Speaker = Speaker.PERSON, addressed: bool = True
    ) -> ChatMessage:
        if speaker is Speaker.IMPOSTOR:
            raise NotImplementedError
        author = self.guild.person
        if speaker is not Speaker.PERSON:
            author = self.guild.new_user("another", bot=speaker is not Speaker.SOMEBODY_ELSE)
        nonce = "mlfail.0" if speaker is Speaker.FAILING_BOT else None
        return await self.say(group, text, mention=addressed, author=author, nonce=nonce)

    async def reply(self, message: ChatMessage, text: str) -> ChatMessage:
        said = await self.say(
            message.conversation,
            text,
            thread=message.thread,
            mention=False,
            message_reference={"message_id": message.id},
            # Without the intent, the bot can read a reply only if it pings.
            allowed_mentions={"replied_user": not self.gateway.allows_message_content},
        )
        said.quote = message.wire["content"]
        return said

    async def send_files(
        self, conversation: str, files: Mapping[str, bytes], caption: str
    ) -> Sequence[ChatMessage]:
        return [await self.say(conversation, caption, files=list(files.items()))]

    async def send_other_content(self, conversation: str) -> Sequence[ChatMessage]:
        direct = self.direct_conversation
        sticker = await self.say(direct, "", sticker_ids=[self.cdn.new_sticker("Wave", b"pixels")])
        sticker.text, sticker.files = "[Sticker: Wave]", [("sticker.png", b"pixels")]
        answers = [{"poll_media": {"text": text}} for text in ("Pizza", "Sushi")]
        poll = await self.say(direct, "", poll={"question": {"text": "Lunch?"}, "answers": answers})
        poll.text = "[Poll: Lunch?]\n- Pizza\n- Sushi"
        original = await self.say(conversation, "/stop", mention=False)
        original.text = ""
        reference = {"type": 1, "channel_id": conversation, "message_id": original.id}
        forward = await self.say(direct, "", message_reference=reference)
        forward.text = "[Forwarded]\n> /stop"
        self.pin(forward)
        return [sticker, poll, original, forward]

    async def send_unreadable(self, conversation: str) -> None:
        await self.say(conversation, "", components=[{"type": 1, "components": [{"type": 10}]}])

    async def report_unchanged(self, message: ChatMessage) -> None:
        self.pin(message)

    async def correct(self, message: ChatMessage, text: str) -> None:
        channel = self.channel(message.thread or message.conversation)
        form = {"content": self._addressed(channel, text)}
        self.messages.edit(channel, message.id, message.wire["author"], form)

    async def unsend(self, message: ChatMessage) -> None:
        self.remove(message)

    def remove(self, message: ChatMessage) -> None:
        self.messages.delete(self.channel(message.thread or message.conversation), message.id)

    def limit_rates(self) -> None:
        self.limits = Limits(self.clock)

    def throttle_reads(self, seconds: float) -> None:
        self.reads_throttled_until = self.clock.now() + seconds

    def hide_history(self, conversation: str) -> None:
        self.channel(conversation).history_readable = False

    def pin(self, message: ChatMessage) -> None:
        self.messages.pin(self.channel(message.thread or message.conversation), message.id)

    async def click(self, message: ChatMessage, label: str) -> None:
        channel = self.channel(message.thread or message.conversation)
        button = next(button for button in message.buttons if button.label == label)
        member = {**self.guild.describe_member(self.guild.person), "permissions": "0"}
        token = secrets.token_urlsafe(32)
        self.clicks[token] = Click(self.clock.now())
        self.unanswered_clicks += 1
        interaction = {
            "id": self.guild.new_id(),
            "application_id": self.guild.bot["id"],
            "type": 3,
            "version": 1,
            "token": token,
            "data": {"component_type": 2, "custom_id": button.value},
            "message": self.messages.describe(message),
            "channel": self.guild.describe_channel(channel),
            "attachment_size_limit": MAX_FILE_BYTES,
            **self.messages.place(channel),
            **({"user": channel.recipient} if channel.recipient else {"member": member}),
        }
        self.gateway.publish("INTERACTION_CREATE", interaction)

    def _addressed(self, channel: Channel, text: str) -> str:
        return text if channel.recipient else f"<@{self.guild.bot['id']}> {text}"
