"""The simulator as a test drives it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import count
from typing import Any, ClassVar

from aiohttp import web

from msglife_core.sdk import Event, Json
from msglife_core.sdk.simulator import ChatMessage, Fault, Injection, Speaker

from ._forms import COMPONENTS_V2, MAX_REQUEST_BYTES, Files, Refusal, invalid
from ._guild import Channel
from ._limits import Limits, too_many_requests
from ._platform import Platform
from ._rare_events import rare_events
from ._rest import Rest

_ADDED_TO_THREAD, _REMOVED_FROM_THREAD = 1, 2
_SESSION_TIMED_OUT, _SHARDING_REQUIRED = 4009, 4011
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
    lacks = frozenset({"inviters"})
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
        router.add_get("/gateway{rest:(/.*)?}", self.gateway.serve)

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

    def remove_thread(self, conversation: str, thread: str) -> None:
        del self.guild.channels[thread]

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
        if speaker is Speaker.SOMEBODY_ELSE:
            author = self._somebody_else
        elif speaker is not Speaker.PERSON:
            author = self.guild.new_user("another", bot=True)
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
        self.unanswered_clicks += 1
        self.interactions.begin(channel, {"component_type": 2, "custom_id": button.value}, message)

    async def use_command(
        self, conversation: str, name: str, arguments: str = "", *, private: bool = False
    ) -> None:
        """On Discord nobody else sees a command, until the bot answers it in public."""
        options = [{"type": 3, "name": "text", "value": arguments}] if arguments else []
        data = {"id": self.guild.new_id(), "type": 1, "name": name, "options": options}
        self.unanswered_commands += 1
        self.interactions.begin(self.channel(conversation), data)

    def interaction_tokens(self) -> Collection[str]:
        return self.interactions.by_token

    async def leave_reaction(
        self, message: ChatMessage, emoji: str, *, remove: bool = False
    ) -> None:
        channel = self.channel(message.thread or message.conversation)
        person = channel.recipient or self.guild.person
        self.messages.react(channel, message.id, person, emoji, remove)

    async def change_membership(self, group: str, *, remove: bool = False) -> None:
        """A bot joins and leaves a whole server. `group` becomes its system channel."""
        guild = self.guild
        guild.has_bot, guild.system_channel = not remove, group
        if remove:
            self.gateway.publish("GUILD_DELETE", {"id": guild.id})
        else:
            joined = {
                name: value for name, value in guild.describe().items() if name != "unavailable"
            }
            self.gateway.publish("GUILD_CREATE", joined)

    async def change_other_member(self, group: str, *, remove: bool = False) -> None:
        """With the notice that Discord posts in a thread."""
        kind = _REMOVED_FROM_THREAD if remove else _ADDED_TO_THREAD
        self.messages.notify(self.channel(group), kind, mentions=[self._somebody_else])

    async def report_anonymously(self, conversation: str) -> None:
        self.gateway.publish("CHANNEL_PINS_UPDATE", self.messages.place(self.channel(conversation)))

    async def cause_rare_events(self, group: str) -> Sequence[tuple[Event, None]]:
        return [(event, None) for event in rare_events(self, self.channel(group))]

    def interruptions(self) -> Iterator[str]:
        gateway = self.gateway
        gateway.request_reconnect()
        yield "a request to reconnect"
        gateway.disconnect(_SESSION_TIMED_OUT)
        gateway.sessions.clear()
        yield "a session that timed out"
        gateway.lose_sessions()
        yield "an invalid session"
        # So many that the server and the direct chats are on different ones.
        gateway.shards = next(n for n in count(2) if (int(self.guild.id) >> 22) % n)
        gateway.disconnect(_SHARDING_REQUIRED)
        yield "a demand for more shards"

    def direct_with(self, person: str) -> str:
        return f"@{person}"

    async def do_something_else(self, conversation: str) -> None:
        """The person votes in a poll."""
        poll = {"question": {"text": "Tea?"}, "answers": [{"poll_media": {"text": "Yes"}}]}
        asked = await self.say(conversation, "", mention=False, poll=poll)
        vote = {"user_id": asked.sender, "message_id": asked.id, "answer_id": 1}
        place = self.messages.place(self.channel(conversation))
        self.gateway.publish("MESSAGE_POLL_VOTE_ADD", vote | place)

    @cached_property
    def _somebody_else(self) -> Json:
        return self.guild.new_user("another", bot=False)

    def _addressed(self, channel: Channel, text: str) -> str:
        return text if channel.recipient else f"<@{self.guild.bot['id']}> {text}"
