"""The people's side of the simulator: what they can do, and the events that it causes."""

import base64
import json
import mimetypes
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal

from msglife_core.sdk import Clock, Json, WebhookRequest
from msglife_core.sdk.simulator import ChatMessage, Speaker

from ._pubsub import SUBSCRIPTION
from ._server import ChatApi
from ._sign_in import PROJECT_NUMBER
from ._spaces import APP, PERSON, buttons_of
from ._wire import timestamp

_CHAT = "chat@system.gserviceaccount.com"
_ADD_ON = f"service-{PROJECT_NUMBER}@gcp-sa-gsuiteaddons.iam.gserviceaccount.com"
_ENDPOINT = "https://bot.example/googlechat"
_CREDENTIAL = "simulated-event-credential"
_SPEAKERS = {
    Speaker.PERSON: PERSON,
    Speaker.SOMEBODY_ELSE: PERSON | {"name": "users/100000000000000000002", "displayName": "Other"},
    Speaker.BOT: APP | {"name": "users/100000000000000000003", "displayName": "Other Bot"},
}
_PAYLOADS = {
    "MESSAGE": "messagePayload",
    "CARD_CLICKED": "buttonClickedPayload",
    "APP_COMMAND": "appCommandPayload",
    "ADDED_TO_SPACE": "addedToSpacePayload",
    "REMOVED_FROM_SPACE": "removedFromSpacePayload",
    "WIDGET_UPDATED": "widgetUpdatedPayload",
}


class GoogleChatSimulator(ChatApi):
    """One Workspace with one Chat app.

    Args:
        audience: With one, `account()` receives by webhook and not from Pub/Sub. Pass
            `webhook_for(message)` to the host yourself.
        add_on: The app is a Workspace add-on, whose events have another shape.
    """

    native_example: ClassVar[Mapping[str, Json]] = {
        "cardsV2": [{"cardId": "example", "card": {"header": {"title": "A card"}}}]
    }
    mention_example = "<users/all>"
    always_given = frozenset(
        {"message_id", "sent_at", "click_time", "raw", "media_id", "is_verified"}
    )
    deduplicates = True

    def __init__(
        self,
        clock: Clock | None = None,
        *,
        audience: Literal["project_number", "url"] | None = None,
        add_on: bool = False,
    ) -> None:
        super().__init__(clock)
        self._audience = audience and {"project_number": PROJECT_NUMBER, "url": _ENDPOINT}[audience]
        self._is_add_on = add_on
        self._events: dict[str, Json] = {}

    def account(self) -> dict[str, Any]:
        account = {
            "plugin": "googlechat",
            "key": self.sign_in.key_file(f"{self.url}/token"),
            "api_url": self.url,
            "pubsub_url": self.url,
            "certs_url": f"{self.url}/certs",
        }
        if not self._audience:
            return account | {
                "subscription": SUBSCRIPTION,
                "ack_deadline": self.pubsub.ack_deadline,
            }
        add_on = {"add_on_project": PROJECT_NUMBER} if self._is_add_on else {}
        return account | {"audience": self._audience} | add_on

    async def new_conversation(self) -> str:
        """A direct chat."""
        return self.spaces.add("DIRECT_MESSAGE")

    async def new_direct(self, user: str = PERSON["name"]) -> str:
        """The direct chat that is found under that person's id."""
        if user not in self.spaces.direct:
            self.spaces.direct[user] = await self.new_conversation()
        return self.spaces.direct[user]

    async def new_group(self) -> str:
        """A named space."""
        return self.spaces.add("SPACE", displayName="A space")

    async def new_thread(self, conversation: str) -> str:
        first = self.spaces.post(conversation, PERSON, {"text": "A new topic"}, None)
        return str(first.wire["thread"]["name"])

    def thread_under(self, message: ChatMessage) -> str:
        return str(message.wire["thread"]["name"])

    async def say(self, conversation: str, text: str, *, thread: str | None = None) -> ChatMessage:
        return self.post(conversation, text, thread=thread)

    async def say_in_group(
        self, group: str, text: str, *, speaker: Speaker = Speaker.PERSON, addressed: bool = True
    ) -> ChatMessage:
        """What is not addressed to the app reaches it only as a link to preview."""
        if speaker not in _SPEAKERS:
            raise NotImplementedError
        link = {} if addressed else {"matchedUrl": {"url": "https://example.org/case/1"}}
        return self.post(group, text, sender=_SPEAKERS[speaker], mention=addressed, fields=link)

    async def reply(self, message: ChatMessage, text: str) -> ChatMessage:
        snapshot = {"sender": message.sender_name, "text": message.text}
        quoted = {"name": message.id, "quoteType": "REPLY", "quotedMessageSnapshot": snapshot}
        fields = {"quotedMessageMetadata": quoted}
        reply = self.post(message.conversation, text, thread=message.thread, fields=fields)
        reply.reply_to, reply.quote = message.id, message.text
        return reply

    async def send_files(
        self, conversation: str, files: Mapping[str, bytes], caption: str
    ) -> Sequence[ChatMessage]:
        attachments = [self.upload(name, content) for name, content in files.items()]
        message = self.post(conversation, caption, fields={"attachment": attachments})
        message.files = list(files.items())
        return [message]

    async def send_other_content(self, conversation: str) -> Sequence[ChatMessage]:
        url = "https://example.org/r/41"
        drive = {"contentName": "Plan", "driveDataRef": {"driveFileId": "1a"}}
        snapshot = {"sender": "Other", "text": "It moves to Friday"}
        forward = {"quoteType": "FORWARD", "quotedMessageSnapshot": snapshot}
        sent = []
        for text, fields, meaning in (
            ("a recipe", {"formattedText": f"a <{url}|recipe>"}, f"a recipe ({url})"),
            ("/stop now", {"slashCommand": {"commandId": "1"}}, "/stop now"),
            (
                "",
                {"attachment": [drive]},
                "[Drive file: Plan, https://drive.google.com/open?id=1a]",
            ),
            (
                "True?",
                {"quotedMessageMetadata": forward},
                "True?\n\n[Forwarded from Other]\n> It moves to Friday",
            ),
        ):
            sent.append(self.post(conversation, text, fields=fields))
            sent[-1].text = meaning
        return sent

    async def send_unreadable(self, conversation: str) -> WebhookRequest | None:
        return self.deliver(self.event("MESSAGE", conversation, {"message": {"text": "no name"}}))

    async def click(self, message: ChatMessage, label: str) -> WebhookRequest | None:
        [button] = (button for button in buttons_of(message) if button["text"] == label)
        action = button["onClick"]["action"]
        if self._is_add_on and action["function"] != self._audience:
            return None
        parameters = action.get("parameters", [])
        common = {"parameters": {item["key"]: item["value"] for item in parameters}}
        details: Json = {"message": message.wire}
        if not self._is_add_on:
            details["action"] = {"actionMethodName": action["function"], "parameters": parameters}
        return self.deliver(self.event("CARD_CLICKED", message.conversation, details, common))

    async def change_membership(self, group: str, *, remove: bool = False) -> WebhookRequest | None:
        return self.deliver(self.event("REMOVED_FROM_SPACE" if remove else "ADDED_TO_SPACE", group))

    async def do_something_else(self, conversation: str) -> WebhookRequest | None:
        return self.deliver(self.event("WIDGET_UPDATED", conversation))

    async def use_command(
        self, conversation: str, name: str, arguments: str = "", *, private: bool = False
    ) -> WebhookRequest | None:
        """In a space, nobody else ever sees it."""
        text, fields = f"/{name} {arguments}".strip(), {"slashCommand": {"commandId": "1"}}
        said = self.post(conversation, text, mention=False, fields=fields)
        said.only_for = said.sender
        return self.webhook_for(said)

    def redeliver(self, message: ChatMessage) -> None:
        self.acknowledged.discard(message.id)
        self._publish(self._events[message.id], message.id)

    def remove(self, message: ChatMessage) -> None:
        message.deleted = True

    def webhook_for(self, message: ChatMessage) -> WebhookRequest | None:
        return self.signed(self._events[message.id]) if self._audience else None

    def upload(self, name: str, content: bytes) -> Json:
        """Keep a file, and return the `Attachment` that names it."""
        resource = base64.b64encode(b"\xfb\xff\xfe upload %d" % len(self.uploads)).decode()
        self.uploads[resource] = content
        return {
            "contentName": name,
            "contentType": mimetypes.guess_type(name)[0] or "application/octet-stream",
            "attachmentDataRef": {"resourceName": resource},
            "source": "UPLOADED_CONTENT",
        }

    def post(
        self,
        space: str,
        text: str,
        *,
        thread: str | None = None,
        sender: Json = PERSON,
        mention: bool = True,
        fields: Json = None,
    ) -> ChatMessage:
        """Have somebody write, with any further `fields` of the `Message` resource."""
        wire: Json = {"text": text, "argumentText": text} if text else {}
        space_type = self.spaces.resources[space]["spaceType"]
        if mention and space_type != "DIRECT_MESSAGE":
            name = f"@{APP['displayName']}"
            annotation = {"type": "USER_MENTION", "startIndex": 0, "length": len(name)}
            annotation["userMention"] = {"user": APP, "type": "MENTION"}
            wire |= {"text": f"{name} {text}".rstrip(), "annotations": [annotation]}
        message = self.spaces.post(space, sender, wire | (fields or {}), thread)
        message.text = text
        if space_type == "SPACE":
            message.thread = message.wire["thread"]["name"]
        event = self.event("MESSAGE", space, {"message": message.wire}, user=sender)
        self._events[message.id] = event
        self._publish(event, message.id)
        return message

    def event(
        self, type: str, space: str, details: Json = None, common: Json = None, user: Json = PERSON
    ) -> Json:
        """An event in the shape that this app is given."""
        details = {"space": self.spaces.resources[space], **(details or {})}
        common = {"hostApp": "CHAT", **(common or {})}
        source = {"eventTime": timestamp(self.clock.now()), "user": user}
        redirect = f"https://chat.example/config_complete?token={_CREDENTIAL}"
        if not self._is_add_on:
            credentials = {"token": _CREDENTIAL, "configCompleteRedirectUrl": redirect}
            return {"type": type, "common": common, **source, **details, **credentials}
        return {
            "commonEventObject": common,
            "authorizationEventObject": {"systemIdToken": _CREDENTIAL},
            "chat": source | {_PAYLOADS[type]: details | {"configCompleteRedirectUri": redirect}},
        }

    def deliver(self, event: Json) -> WebhookRequest | None:
        """Publish an event, or return its request if the app receives by webhook."""
        self._publish(event)
        return self.signed(event) if self._audience else None

    def signed(self, event: Json, **claims: Json) -> WebhookRequest:
        """The request that delivers `event`. `claims` replace those of its token."""
        usual: Json = {"iss": _CHAT, "aud": self._audience}
        if self._audience == _ENDPOINT:
            usual |= {"iss": "https://accounts.google.com", "email_verified": True}
            usual["email"] = _ADD_ON if self._is_add_on else _CHAT
        headers = {"authorization": f"Bearer {self.sign_in.sign(usual | claims)}"}
        return WebhookRequest(json.dumps(event).encode(), headers)

    def _publish(self, event: Json, about: str | None = None) -> None:
        if not self._audience:
            self.pubsub.publish(json.dumps(event).encode(), about)
