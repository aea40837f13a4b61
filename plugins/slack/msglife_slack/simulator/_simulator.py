"""The people's side of the simulator: what they can do in a workspace."""

import html
import mimetypes
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from msglife_core.sdk import Clock, Json, WebhookRequest
from msglife_core.sdk.simulator import ChatMessage, Speaker

from ._content import read
from ._events import APP, BOT_USER, SIGNING_SECRET, TEAM, VERIFICATION_TOKEN
from ._server import WebApi
from ._workspace import OTHER_BOT, PERSON

_RESPONSE_SECRET = "simulated-response-secret"
_SPEAKERS: Mapping[Speaker, Mapping[str, Json]] = {
    Speaker.PERSON: PERSON,
    Speaker.SOMEBODY_ELSE: {"user": "U0PERSON02"},
    Speaker.BOT: OTHER_BOT,
    Speaker.FAILING_BOT: {
        **OTHER_BOT,
        "metadata": {"event_type": "msglife_failure", "event_payload": {}},
    },
}


class SlackSimulator(WebApi):
    """One workspace with one app.

    `events` and `methods` have the switches for Slack's less pleasant habits.

    Args:
        socket_mode: False makes `account()` receive by HTTP. Pass `webhook_for(message)` to
            the host yourself.
        rate_limits: Answer 429 to calls beyond the published rates.
    """

    native_example: ClassVar[Mapping[str, Json]] = {"icon_emoji": ":robot_face:"}
    mention_example = "<!channel>"
    always_given = frozenset(
        {"message_id", "sent_at", "raw", "size", "is_verified", "retry_after", "bot_id"}
    )
    begins_threads = True

    def __init__(
        self, clock: Clock | None = None, *, socket_mode: bool = True, rate_limits: bool = False
    ) -> None:
        super().__init__(clock, rate_limits=rate_limits)
        self._socket_mode = socket_mode

    def account(self) -> dict[str, Any]:
        account = {"plugin": "slack", "token": self.token, "api_url": self.url}
        if self._socket_mode:
            return account | {"app_token": self.app_token}
        return account | {"signing_secret": SIGNING_SECRET}

    async def new_conversation(self) -> str:
        """A public channel that the bot is in."""
        return self.workspace.add_channel("C")

    async def new_direct(self, user: str = PERSON["user"]) -> str:
        return self.workspace.direct_channel(user)

    async def new_group(self) -> str:
        return await self.new_conversation()

    async def new_thread(self, conversation: str) -> str:
        return (await self.post(conversation, "A new topic")).id

    async def say(self, conversation: str, text: str, *, thread: str | None = None) -> ChatMessage:
        return await self.post(conversation, _addressed(conversation, text), thread=thread)

    async def say_in_group(
        self, group: str, text: str, *, speaker: Speaker = Speaker.PERSON, addressed: bool = True
    ) -> ChatMessage:
        if speaker not in _SPEAKERS:
            raise NotImplementedError
        mrkdwn = _addressed(group, text) if addressed else html.escape(text, quote=False)
        return await self.post(group, mrkdwn, author=_SPEAKERS[speaker])

    async def reply(self, message: ChatMessage, text: str) -> ChatMessage:
        mrkdwn = html.escape(text, quote=False)
        return await self.post(message.conversation, mrkdwn, thread=message.thread or message.id)

    async def send_files(
        self, conversation: str, files: Mapping[str, bytes], caption: str
    ) -> Sequence[ChatMessage]:
        shared = [self._keep(name, content) for name, content in files.items()]
        mrkdwn = _addressed(conversation, caption)
        return [await self.post(conversation, mrkdwn, subtype="file_share", files=shared)]

    async def unsend(self, message: ChatMessage) -> WebhookRequest | None:
        return self._request_for(self.workspace.delete(message))

    async def leave_reaction(
        self, message: ChatMessage, emoji: str, *, remove: bool = False
    ) -> WebhookRequest | None:
        """`emoji` is a character, or the name of one of the workspace's own."""
        from emoji_data_python import emoji_data  # type: ignore[import-untyped]

        name = next((each.short_name for each in emoji_data if each.char == emoji), emoji)
        item = {"type": "message", "channel": message.conversation, "ts": message.id}
        kind = "reaction_removed" if remove else "reaction_added"
        return self._happen(kind, reaction=name, item=item, item_user=message.sender, **PERSON)

    async def change_membership(self, group: str, *, remove: bool = False) -> WebhookRequest | None:
        self.workspace.channels[group].is_member = not remove
        if remove:
            return self._happen("channel_left", channel=group, actor_id=PERSON["user"])
        joining = {"user": BOT_USER, "inviter": PERSON["user"]}
        return self._happen("member_joined_channel", channel=group, **joining)

    async def do_something_else(self, conversation: str) -> WebhookRequest | None:
        """The person pins a message."""
        return self._happen("pin_added", channel_id=conversation, item={}, **PERSON)

    async def use_command(
        self, conversation: str, name: str, arguments: str = "", *, private: bool = True
    ) -> WebhookRequest | None:
        """Nobody else ever sees one."""
        form = {
            "token": VERIFICATION_TOKEN,
            "api_app_id": APP,
            "team_id": TEAM,
            "channel_id": conversation,
            "user_id": PERSON["user"],
            "user_name": "person",
            "command": f"/{name}",
            "text": html.escape(arguments, quote=False),
            "response_url": f"{self.url}/commands/{_RESPONSE_SECRET}",
            "trigger_id": self.workspace.new_ts(),
        }
        return await self._interact(form)

    async def press_stop(
        self, conversation: str, thread: str | None = None
    ) -> WebhookRequest | None:
        assert thread, "Only a thread has a stop button."
        self.methods.streams.stop_for_user(conversation, thread)
        place = {"channel": conversation, "thread_ts": thread}
        return self._happen("agent_session_stopped", **place, **PERSON)

    def interaction_tokens(self) -> Sequence[str]:
        return _RESPONSE_SECRET, VERIFICATION_TOKEN

    async def correct(self, message: ChatMessage, text: str) -> WebhookRequest | None:
        previous = message.wire
        await self.rewrite(message, _addressed(message.conversation, text))
        if self._socket_mode:
            return None
        change = {"subtype": "message_changed", "message": message.wire}
        change |= {"type": "message", "channel": message.conversation, "previous_message": previous}
        return self.events.signed(self.events.callback(change))

    async def post(
        self,
        conversation: str,
        mrkdwn: str,
        *,
        thread: str | None = None,
        author: Mapping[str, Json] = PERSON,
        **fields: Json,
    ) -> ChatMessage:
        """Have somebody post text in Slack's own markup, with any further fields."""
        text = {"text": mrkdwn}
        return self.workspace.post(conversation, author, fields | text, read(text), thread)

    async def forward(
        self, message: ChatMessage, conversation: str, *, comment: str = ""
    ) -> ChatMessage:
        """Have the person forward a message."""
        attachment = {
            **{
                name: message.wire[name] for name in ("text", "files", "ts") if name in message.wire
            },
            "is_share": True,
            "is_msg_unfurl": True,
            "author_name": self.workspace.names.get(message.sender),
            "from_url": f"{self.url}/archives/{message.conversation}/p{message.id}",
            "message_blocks": [{"message": {"blocks": message.wire.get("blocks", [])}}],
        }
        return await self.post(conversation, comment, attachments=[attachment])

    async def upload(
        self,
        conversation: str,
        name: str,
        content: bytes,
        *,
        comment: str = "",
        slack_connect: bool = False,
        **fields: Json,
    ) -> ChatMessage:
        """Have the person share a file. `fields` go into the file object.

        With `slack_connect`, the message holds only the file's id.
        """
        file = self._keep(name, content, **fields)
        stub = {"id": file["id"], "mode": "file_access", "file_access": "check_file_info"}
        files = [stub if slack_connect else file]
        return await self.post(conversation, comment, subtype="file_share", files=files)

    async def rewrite(self, message: ChatMessage, mrkdwn: str) -> None:
        """Have the person edit their message."""
        self.workspace.change(message, {"text": mrkdwn}, read({"text": mrkdwn}))

    async def click(self, message: ChatMessage, label: str) -> WebhookRequest | None:
        rows = (block["elements"] for block in message.wire["blocks"] if block["type"] == "actions")
        [button] = (button for row in rows for button in row if button["text"]["text"] == label)
        return await self.act(message, button)

    async def act(self, message: ChatMessage, action: Json) -> WebhookRequest | None:
        """Have the person use a button, a menu or a picker, as `action` describes."""
        place = {"channel_id": message.conversation, "message_ts": message.id}
        payload = {
            "type": "block_actions",
            "token": VERIFICATION_TOKEN,
            "api_app_id": APP,
            "team": {"id": TEAM},
            "user": {"id": PERSON["user"], "username": "person"},
            "channel": {"id": message.conversation},
            "container": {"type": "message", "is_ephemeral": bool(message.only_for), **place},
            "message": message.wire,
            "response_url": f"{self.url}/actions/{_RESPONSE_SECRET}",
            "actions": [action | {"action_ts": self.workspace.new_ts()}],
        }
        return await self._interact(payload)

    def redeliver(self, message: ChatMessage) -> None:
        """Send a message's events again, as if their acks had been lost."""
        self.acknowledged.discard(message.id)
        self.events.announce(message)

    def webhook_for(self, message: ChatMessage) -> WebhookRequest | None:
        return self._request_for(self.events.event_for(message))

    async def _interact(self, payload: Json) -> WebhookRequest | None:
        if not self._socket_mode:
            return self.events.signed(payload)
        await self.events.interact(payload)
        return None

    def _happen(self, kind: str, **fields: Json) -> WebhookRequest | None:
        self.events.emit(event := {"type": kind, "event_ts": self.workspace.new_ts(), **fields})
        return self._request_for(event)

    def _request_for(self, event: Json) -> WebhookRequest | None:
        return None if self._socket_mode else self.events.signed(self.events.callback(event))

    def _keep(self, name: str, content: bytes, /, **fields: Json) -> Json:
        file = self.workspace.add_file(name, len(content), self.url)
        file.content, file.is_complete = content, True
        file.wire |= {"mimetype": mimetypes.guess_type(name)[0] or "", **fields}
        return file.wire


def _addressed(conversation: str, text: str) -> str:
    mention = "" if conversation.startswith("D") else f"<@{BOT_USER}> "
    return mention + html.escape(text, quote=False)
