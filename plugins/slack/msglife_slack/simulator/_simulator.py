"""The people's side of the simulator: what they can do in a workspace."""

import html
import mimetypes
from collections.abc import Mapping
from typing import Any, ClassVar

from msglife_core.sdk import Clock, Json, WebhookRequest
from msglife_core.sdk.simulator import ChatMessage

from ._content import read
from ._events import APP, BOT_USER, SIGNING_SECRET, TEAM, VERIFICATION_TOKEN
from ._server import WebApi
from ._workspace import PERSON


class SlackSimulator(WebApi):
    """One workspace with one app.

    `events` and `methods` have the switches for Slack's less pleasant habits.

    Args:
        socket_mode: False makes `account()` receive by HTTP. Pass `webhook_for(message)` to
            the host yourself.
        rate_limits: Answer 429 to calls beyond the published rates.
    """

    native_example: ClassVar[Mapping[str, Json]] = {"icon_emoji": ":robot_face:"}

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

    async def new_thread(self, conversation: str) -> str:
        return (await self.post(conversation, "A new topic")).id

    async def say(self, conversation: str, text: str, *, thread: str | None = None) -> ChatMessage:
        mention = "" if conversation.startswith("D") else f"<@{BOT_USER}> "
        return await self.post(
            conversation, mention + html.escape(text, quote=False), thread=thread
        )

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
        fields["text"] = mrkdwn
        return self.workspace.post(conversation, author, fields, read(fields), thread)

    async def upload(
        self, conversation: str, name: str, content: bytes, *, comment: str = "", **fields: Json
    ) -> ChatMessage:
        """Have the person share a file. `fields` go into the file object."""
        file = self.workspace.add_file(name, len(content), self.url)
        file.content, file.is_complete = content, True
        file.wire |= {"mimetype": mimetypes.guess_type(name)[0] or "", **fields}
        return await self.post(conversation, comment, subtype="file_share", files=[file.wire])

    async def rewrite(self, message: ChatMessage, mrkdwn: str) -> None:
        """Have the person edit their message."""
        self.workspace.change(message, {"text": mrkdwn}, read({"text": mrkdwn}))

    async def click(self, message: ChatMessage, label: str) -> WebhookRequest | None:
        rows = (block["elements"] for block in message.wire["blocks"] if block["type"] == "actions")
        [button] = (button for row in rows for button in row if button["text"]["text"] == label)
        place = {"channel_id": message.conversation, "message_ts": message.id}
        payload = {
            "type": "block_actions",
            "token": VERIFICATION_TOKEN,
            "api_app_id": APP,
            "team": {"id": TEAM},
            "user": {"id": PERSON["user"], "username": "person"},
            "channel": {"id": message.conversation},
            "container": {"type": "message", **place},
            "message": message.wire,
            "response_url": f"{self.url}/actions/simulated-response-secret",
            "actions": [button | {"action_ts": self.workspace.new_ts()}],
        }
        if not self._socket_mode:
            return self.events.signed(payload)
        await self.events.interact(payload)
        return None

    def redeliver(self, message: ChatMessage) -> None:
        """Send a message's events again, as if their acks had been lost."""
        self.acknowledged.discard(message.id)
        self.events.announce(message)

    def webhook_for(self, message: ChatMessage) -> WebhookRequest | None:
        if self._socket_mode:
            return None
        return self.events.signed(self.events.callback(self.events.event_for(message)))
