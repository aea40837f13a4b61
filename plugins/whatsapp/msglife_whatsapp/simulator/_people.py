"""The people's side of WhatsApp: who they are, what they do, and the webhooks that tell of it."""

import base64
import hashlib
import hmac
import json
import mimetypes
from collections.abc import Mapping
from itertools import count

from attrs import define

from msglife_core.sdk import Clock, Json, WebhookRequest
from msglife_core.sdk.simulator import ChatMessage, Speaker
from msglife_core.sdk.simulator.http import HttpSimulator

PHONE_NUMBER_ID = "106540352242922"
DISPLAY_NUMBER = "15550783881"
_BUSINESS_ACCOUNT_ID = "102290129340398"


@define
class Person:
    """Somebody on WhatsApp. Their chat is `chats.history(user_id)`, however it is addressed."""

    user_id: str
    phone: str | None
    """Digits alone. None if they go by a username, and the business may not see it."""
    name: str
    last_wrote_at: float | None
    is_online: bool = True
    """Messages to them are `sent` at once, and `delivered` only if this holds."""

    def as_contact(self) -> Json:
        number = {"wa_id": self.phone} if self.phone else {}
        profile = {"name": self.name} | ({} if self.phone else {"username": "someone"})
        return {"profile": profile, "user_id": self.user_id, **number}


@define
class StoredFile:
    """What a person has sent, or the bot has uploaded."""

    content: bytes
    media_type: str
    stored_at: float


class People(HttpSimulator):
    """What people do, and how the bot hears of it."""

    app_secret = "a995ec2e7a995ec2e7a995ec2e7a9950"
    always_given = frozenset(
        {"message_id", "sent_at", "click_time", "raw", "is_verified", "media_id", "bot_id"}
    )
    lacks = frozenset({"inviters"})

    def __init__(self, clock: Clock | None = None) -> None:
        super().__init__(clock)
        self.people: dict[str, Person] = {}
        """By user id."""
        self.groups: dict[str, dict[Speaker, Person]] = {}
        self.files: dict[str, StoredFile] = {}
        """By media id."""
        self._numbers = count(1)

    def new_person(self, *, has_phone: bool = True, has_written: bool = True) -> Person:
        """Unless they have written, the 24-hour window is closed."""
        number = next(self._numbers)
        phone = f"1415{number:07}" if has_phone else None
        wrote_at = self.clock.now() if has_written else None
        person = Person(f"US.1349120865530{number:07}", phone, f"Persona {number} 茶", wrote_at)
        self.people[person.user_id] = person
        return person

    async def new_conversation(self) -> str:
        return self.new_person().user_id

    async def new_direct(self) -> str:
        return self.new_person(has_phone=False).user_id

    async def new_group(self) -> str:
        group = "group:" + base64.b64encode(b"capi_group:%d" % next(self._numbers)).decode()
        speakers = Speaker.PERSON, Speaker.SOMEBODY_ELSE
        self.groups[group] = {speaker: self.new_person() for speaker in speakers}
        return group

    async def say(self, conversation: str, text: str, *, thread: str | None = None) -> ChatMessage:
        """Have a person write. Give the result to `webhook_for`, and that to the host."""
        return self.write(conversation, "text", {"body": text}, text=text)

    async def say_in_group(
        self, group: str, text: str, *, speaker: Speaker = Speaker.PERSON, addressed: bool = True
    ) -> ChatMessage:
        if speaker not in self.groups[group] or not addressed:
            raise NotImplementedError
        return self.write(group, "text", {"body": text}, text=text, speaker=speaker)

    async def reply(self, message: ChatMessage, text: str) -> ChatMessage:
        said = await self.say(message.conversation, text)
        said.reply_to, said.wire["context"] = message.id, _context(message)
        return said

    async def send_files(
        self, conversation: str, files: Mapping[str, bytes], caption: str = ""
    ) -> list[ChatMessage]:
        if len(files) > 1:
            raise NotImplementedError("WhatsApp does not say which files were sent together.")
        [(name, content)] = files.items()
        media_type = mimetypes.guess_type(name)[0] or "application/octet-stream"
        kind = media_type.partition("/")[0]
        file = self.new_file(content, media_type)
        if kind not in ("image", "video", "audio"):
            kind, file["filename"] = "document", name
        if caption and kind != "audio":
            file["caption"] = caption
        said = self.write(conversation, kind, file, text=file.get("caption", ""))
        said.files = [(file.get("filename", ""), content)]
        return [said]

    async def send_other_content(self, conversation: str) -> list[ChatMessage]:
        place = {"latitude": 37.44, "longitude": -122.16, "name": "Café"}
        card = {"name": {"formatted_name": "Bo"}, "phones": [{"phone": "+1 415 555 0829"}]}
        forward = await self.say(conversation, "The launch moves")
        forward.text, forward.wire["context"] = (
            "[Forwarded]\n> The launch moves",
            {"forwarded": True},
        )
        where = "[Location: Café, latitude 37.44, longitude -122.16]"
        return [
            forward,
            self.write(conversation, "location", place, text=where),
            self.write(conversation, "contacts", [card], text="[Contact: Bo, +1 415 555 0829]"),
            self.write(conversation, "unsupported", {"type": "poll"}, text="[Not shown: poll]"),
            self.write(conversation, "system", {"type": "user_changed_number", "body": "Changed"}),
        ]

    async def send_unreadable(self, conversation: str) -> WebhookRequest:
        return self.notify(conversation, "text", None)

    async def correct(self, message: ChatMessage, text: str) -> WebhookRequest:
        message.edit(text)
        edited = {"type": "text", "text": {"body": text}}
        edit = {"original_message_id": message.id, "message": edited}
        return self.notify(message.conversation, "edit", edit)

    async def unsend(self, message: ChatMessage) -> WebhookRequest:
        message.deleted = True
        return self.notify(message.conversation, "revoke", {"original_message_id": message.id})

    async def leave_reaction(
        self, message: ChatMessage, emoji: str, *, remove: bool = False
    ) -> WebhookRequest:
        reaction = {"message_id": message.id} | ({} if remove else {"emoji": emoji})
        return self.notify(message.conversation, "reaction", reaction)

    async def do_something_else(self, conversation: str) -> WebhookRequest:
        notice = {"type": "customer_identity_changed", "body": "Their security code changed"}
        return self.notify(conversation, "system", notice)

    async def change_membership(self, group: str, *, remove: bool = False) -> WebhookRequest:
        """The business is in the groups that it creates, until it deletes them."""
        update = {
            "type": "group_delete" if remove else "group_create",
            "timestamp": int(self.clock.now()),
            "group_id": group.removeprefix("group:"),
            "request_id": str(next(self._numbers)),
        }
        return self.webhook(field="group_lifecycle_update", groups=[update])

    async def use_command(
        self, conversation: str, name: str, arguments: str = "", *, private: bool = False
    ) -> WebhookRequest:
        if private:
            raise NotImplementedError
        return self.webhook_for(await self.say(conversation, f"/{name} {arguments}".strip()))

    async def click(self, message: ChatMessage, label: str) -> WebhookRequest:
        value = next(button.value for button in message.buttons if button.label == label)
        kind = f"{message.wire['interactive']['type']}_reply"
        tap = {"type": kind, kind: {"id": value, "title": label}}
        return self.notify(message.conversation, "interactive", tap, context=_context(message))

    def write(
        self,
        conversation: str,
        kind: str,
        content: Json,
        *,
        text: str = "",
        speaker: Speaker = Speaker.PERSON,
    ) -> ChatMessage:
        """Any message, from Meta's object for its type. `text` is what a handler should get."""
        wire = self._message(conversation, kind, content, speaker)
        person = self.people[wire["from_user_id"]]
        message = ChatMessage(
            id=wire["id"],
            conversation=conversation,
            sender=person.user_id,
            sender_name=person.name,
            from_bot=False,
            at=self.clock.now(),
            text=text,
            wire=wire,
        )
        return self.chats.add(message)

    def notify(self, conversation: str, kind: str, content: Json, **more: Json) -> WebhookRequest:
        """The webhook for what adds no message to the chat, such as a tap or a reaction."""
        return self.webhook(messages=[self._message(conversation, kind, content) | more])

    def new_file(self, content: bytes, media_type: str) -> Json:
        """Keep a file, and return the object by which a message names it."""
        id = str(1_000_000_000_000_000 + next(self._numbers))
        self.files[id] = StoredFile(content, media_type, self.clock.now())
        digest = base64.b64encode(hashlib.sha256(content).digest()).decode()
        return {"id": id, "mime_type": media_type, "sha256": digest}

    def webhook_for(self, message: ChatMessage) -> WebhookRequest:
        return self.webhook(messages=[message.wire])

    def webhook(
        self, *, field: str = "messages", phone_number_id: str = PHONE_NUMBER_ID, **lists: Json
    ) -> WebhookRequest:
        """The signed request that carries these `messages`, `statuses`, `errors` or the like."""
        items = [*lists.get("messages", ()), *lists.get("statuses", ())]
        ids = dict.fromkeys(i.get("from_user_id") or i.get("recipient_user_id") for i in items)
        value = {
            "messaging_product": "whatsapp",
            "metadata": {
                "display_phone_number": DISPLAY_NUMBER,
                "phone_number_id": phone_number_id,
            },
            "contacts": [self.people[id].as_contact() for id in ids if id in self.people],
            **lists,
        }
        entry = {"id": _BUSINESS_ACCOUNT_ID, "changes": [{"field": field, "value": value}]}
        return self.signed({"object": "whatsapp_business_account", "entry": [entry]})

    def signed(self, payload: Json) -> WebhookRequest:
        body = json.dumps(payload).encode()
        signature = hmac.digest(self.app_secret.encode(), body, "sha256").hex()
        headers = {"Content-Type": "application/json", "X-Hub-Signature-256": f"sha256={signature}"}
        return WebhookRequest(body, headers)

    def _message(
        self, conversation: str, kind: str, content: Json, speaker: Speaker = Speaker.PERSON
    ) -> dict[str, Json]:
        group = self.groups.get(conversation)
        person = group[speaker] if group else self.people[conversation]
        person.last_wrote_at = self.clock.now()
        return {
            **({"from": person.phone} if person.phone else {}),
            **({"group_id": conversation.removeprefix("group:")} if group else {}),
            "from_user_id": person.user_id,
            "id": self._new_message_id(),
            "timestamp": str(int(self.clock.now())),
            "type": kind,
            kind: content,
        }

    def _new_message_id(self) -> str:
        return "wamid." + base64.b64encode(b"\x1c\x18message %d" % next(self._numbers)).decode()


def _context(message: ChatMessage) -> Json:
    return {"from": DISPLAY_NUMBER, "id": message.id}
