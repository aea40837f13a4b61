"""The people's side of Teams: their chats, what they do, and the webhooks that tell of it."""

import json
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from html import escape
from itertools import count
from uuid import uuid4

from msglife_core.sdk import Clock, Json, WebhookRequest
from msglife_core.sdk.simulator import ChatMessage, Speaker
from msglife_core.sdk.simulator.http import HttpSimulator

from ._identity import BOT_ID, TENANT, Identity

PERSON = "a1a1a1a1-1111-4222-8333-444444444444"
"""The Microsoft Entra object id of whoever speaks, unless a test names somebody else."""

_SCHEMA = "http://schema.skype.com"
_BOT = {"id": BOT_ID, "name": "Help Desk"}
_SPEAKERS = {
    Speaker.PERSON: {"id": "29:1ann", "name": "Ann", "aadObjectId": PERSON},
    Speaker.SOMEBODY_ELSE: {"id": "29:1bo", "name": "Bo", "aadObjectId": "c2" + PERSON[2:]},
    Speaker.IMPOSTOR: {"id": "29:1guest", "name": "Ann"},
    Speaker.BOT: {"id": "28:d3" + PERSON[2:], "name": "Another bot"},
}
_REACTIONS = {"👍": "like", "❤️": "heart", "😆": "laugh", "🔥": "fire", "👀": "1f440_eyes"}
_OTHER_CONTENT = {
    '<p>see <a href="https://example.org/r/41">this recipe</a></p>': (
        "see this recipe (https://example.org/r/41)"
    ),
    f'<p>True?</p><blockquote itemtype="{_SCHEMA}/Forward"><p>/stop</p></blockquote>': (
        "True?\n\n[Forwarded]\n> /stop"
    ),
    "<table><tr><td>City</td><td>Sales</td></tr><tr><td>Oslo</td><td>12</td></tr></table>": (
        "| City | Sales |\n| --- | --- |\n| Oslo | 12 |"
    ),
    f'<p><img itemtype="{_SCHEMA}/Sticker" alt="A turtle"></p>': "[Sticker: A turtle]",
}


class People(HttpSimulator):
    """What people do, and how the bot hears of it."""

    always_given = frozenset(
        {"message_id", "sent_at", "raw", "is_verified", "media_id", "retry_after", "bot_id"}
        | {"click_time"}
    )
    begins_threads = True

    def __init__(self, clock: Clock | None = None) -> None:
        super().__init__(clock)
        self.identity = Identity(self.clock)
        self.kinds: dict[str, str] = {}
        """Each conversation's type: `channel`, `groupChat` or `personal`."""
        self.regions: dict[str, str] = {}
        """The region that a conversation's webhooks name, if it is not `emea`."""
        self.personal_chats: dict[str, str] = {}
        """By Microsoft Entra object id, each person's chat with the bot."""
        self._contents: dict[str, bytes] = {}
        self._numbers = count(1_700_000_000_001)

    async def new_conversation(self) -> str:
        return self._new_chat("19:{:x}@thread.tacv2", "channel")

    async def new_group(self) -> str:
        return self._new_chat("19:{:x}@thread.v2", "groupChat")

    async def new_direct(self) -> str:
        self.personal_chats[PERSON] = chat = self._new_chat("a:1{:x}_-", "personal")
        return chat

    async def new_thread(self, conversation: str) -> str:
        return self.write(conversation, "<p>A new post</p>", "A new post", mention=False).id

    def thread_under(self, message: ChatMessage) -> str:
        return message.id

    async def say(self, conversation: str, text: str, *, thread: str | None = None) -> ChatMessage:
        """Have a person write. Give the result to `webhook_for`, and that to the host."""
        return self.write(conversation, _html(text), text, thread=thread)

    async def say_in_group(
        self, group: str, text: str, *, speaker: Speaker = Speaker.PERSON, addressed: bool = True
    ) -> ChatMessage:
        if speaker not in _SPEAKERS:
            raise NotImplementedError
        return self.write(group, _html(text), text, speaker=speaker, mention=addressed)

    async def reply(self, message: ChatMessage, text: str) -> ChatMessage:
        """In a channel that is a message in its thread, and in a chat it quotes the message."""
        chat = message.conversation
        if self.kinds[chat] == "channel":
            return await self.say(chat, text, thread=message.thread or message.id)
        quote = (
            f'<blockquote itemscope itemtype="{_SCHEMA}/Reply" itemid="{message.id}">\r\n'
            f'<strong itemprop="mri" itemid="{message.sender}">Help Desk</strong>\r\n'
            f'<p itemprop="preview">{escape(message.text)}</p>\r\n</blockquote>\r\n'
        )
        said = self.write(chat, quote + _html(text), text, mention=False)
        said.reply_to, said.quote = message.id, message.text
        said.wire["text"] = f'<quoted messageId="{message.id}"/> {text}'
        quoted = {"messageId": message.id, "senderId": message.sender, "preview": message.text}
        said.wire["entities"].append({"type": "quotedReply", "quotedReply": quoted})
        return said

    async def send_files(
        self, conversation: str, files: Mapping[str, bytes], caption: str
    ) -> list[ChatMessage]:
        """A PNG is pasted into the message, and any other file is uploaded."""
        said, html = await self.say(conversation, caption), ""
        for name, content in files.items():
            id, extension = uuid4().hex, name.rpartition(".")[2]
            self._contents[id] = content
            if extension == "png":
                url = f"{self.service_url(conversation)}v3/attachments/{id}/views/original"
                attachment: Json = {"contentType": "image/*", "contentUrl": url}
                html += f'<p><img itemtype="{_SCHEMA}/AMSImage" itemscope="png" alt="image"></p>'
            else:
                url = f"{self.url}/download/{id}?tempauth={id}"
                attachment = {
                    "contentType": "application/vnd.microsoft.teams.file.download.info",
                    "name": name,
                    "content": {"downloadUrl": url, "uniqueId": id, "fileType": extension},
                }
            said.wire["attachments"].insert(-1, attachment)
            said.files.append((attachment.get("name", ""), content))
        said.wire["attachments"][-1]["content"] += html
        return [said]

    async def send_other_content(self, conversation: str) -> Sequence[ChatMessage]:
        sent = [self.write(conversation, html, text) for html, text in _OTHER_CONTENT.items()]
        notice = self.write(conversation, "", "")
        notice.wire = self.activity("conversationUpdate", conversation, membersAdded=[_BOT])
        return [*sent, notice]

    def write(
        self,
        conversation: str,
        html: str,
        text: str,
        *,
        thread: str | None = None,
        speaker: Speaker = Speaker.PERSON,
        mention: bool = True,
    ) -> ChatMessage:
        """Any message, from its HTML and what a handler is to make of that."""
        id, author = str(next(self._numbers)), _SPEAKERS[speaker]
        content = _content(html, mention=mention and self.kinds[conversation] != "personal")
        content |= {"id": id, "from": author}
        message = ChatMessage(
            id=id,
            conversation=conversation,
            sender=author.get("aadObjectId", author["id"]),
            sender_name=author["name"],
            from_bot=False,
            at=self.clock.now(),
            text=text,
            thread=thread,
            wire=self.activity("message", conversation, thread or id, **content),
        )
        return self.chats.add(message)

    async def send_unreadable(self, conversation: str) -> WebhookRequest:
        return self.webhook(self.activity("message", conversation, text="hello", entities=7))

    async def report_unchanged(self, message: ChatMessage) -> WebhookRequest:
        content = {name: message.wire[name] for name in ("text", "attachments", "entities")}
        return self._change(message, "messageUpdate", "editMessage", **content)

    async def correct(self, message: ChatMessage, text: str) -> WebhookRequest:
        message.edit(text)
        content = _content(_html(text), mention=self.kinds[message.conversation] != "personal")
        return self._change(message, "messageUpdate", "editMessage", **content)

    async def unsend(self, message: ChatMessage) -> WebhookRequest:
        return self._change(message, "messageDelete", "softDeleteMessage")

    async def click(self, message: ChatMessage, label: str) -> WebhookRequest:
        (data,) = (button.value for button in message.buttons if button.label == label)
        click = {"value": json.loads(data), "replyToId": message.id}
        thread = message.thread or message.id
        return self.webhook(self.activity("message", message.conversation, thread, **click))

    async def leave_reaction(
        self, message: ChatMessage, emoji: str, *, remove: bool = False
    ) -> WebhookRequest:
        change: Json = {
            "reactionsRemoved" if remove else "reactionsAdded": [{"type": _REACTIONS[emoji]}]
        }
        place = message.conversation, message.thread or message.id
        activity = self.activity("messageReaction", *place, replyToId=message.id, **change)
        return self.webhook(activity)

    async def change_membership(self, group: str, *, remove: bool = False) -> WebhookRequest:
        change: Json = {"membersRemoved" if remove else "membersAdded": [{"id": BOT_ID}]}
        return self.webhook(self.activity("conversationUpdate", group, **change))

    async def do_something_else(self, conversation: str) -> WebhookRequest:
        return self.webhook(self.activity("installationUpdate", conversation, action="upgrade"))

    async def use_command(
        self, conversation: str, name: str, arguments: str = "", *, private: bool = False
    ) -> WebhookRequest:
        """Its text is the title that the app's manifest gives it, which here has the slash."""
        text = f"/{name} {arguments}".strip()
        said = self.write(conversation, _html(text), text, mention=not private)
        if private:
            said.only_for, said.wire["recipient"] = said.sender, _BOT | {"isTargeted": True}
        return self.webhook_for(said)

    def activity(self, type: str, conversation: str, thread: str = "", **more: Json) -> Json:
        """Any activity, from the person."""
        kind = self.kinds[conversation]
        id = f"{conversation};messageid={thread}" if thread and kind == "channel" else conversation
        place: Json = {"id": id, "conversationType": kind, "tenantId": TENANT}
        now = datetime.fromtimestamp(self.clock.now(), UTC)
        return {
            "type": type,
            "id": f"f:{uuid4()}",
            "timestamp": f"{now:%Y-%m-%dT%H:%M:%S.%f}0Z",
            "channelId": "msteams",
            "serviceUrl": self.service_url(conversation),
            "from": _SPEAKERS[Speaker.PERSON],
            "conversation": place if kind == "personal" else place | {"isGroup": True},
            "recipient": _BOT,
            "channelData": {"tenant": {"id": TENANT}},
            **more,
        }

    def service_url(self, conversation: str) -> str:
        return f"{self.url}/{self.regions.get(conversation, 'emea')}/"

    def webhook(self, activity: Json, token: str | None = None) -> WebhookRequest:
        """The request that carries an activity, with a true token unless another is given."""
        token = token or self.identity.sign(activity["serviceUrl"])
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token}"}
        return WebhookRequest(json.dumps(activity).encode(), headers)

    def webhook_for(self, message: ChatMessage) -> WebhookRequest:
        return self.webhook(message.wire)

    def _change(self, message: ChatMessage, type: str, event: str, **more: Json) -> WebhookRequest:
        thread = message.thread or message.id
        activity = self.activity(type, message.conversation, thread, id=message.id, **more)
        activity["channelData"]["eventType"] = event
        return self.webhook(activity)

    def _new_chat(self, form: str, kind: str) -> str:
        conversation = form.format(next(self._numbers))
        self.kinds[conversation] = kind
        return conversation


def object_id_of(account: str) -> str:
    """The Microsoft Entra object id of the person whom Teams knows as `account`."""
    return next(p.get("aadObjectId", account) for p in _SPEAKERS.values() if p["id"] == account)


def _html(text: str) -> str:
    lines = escape(text).replace("  ", "&nbsp; ").split("\n")
    return "\r\n".join(f"<p>{line or '&nbsp;'}</p>" for line in lines)


def _content(html: str, *, mention: bool) -> dict[str, Json]:
    """An activity's `text` has the words of the HTML, and none of its structure."""
    text, entities = re.sub("<[^>]*>", "", html), []
    if mention:
        tag = f"<at>{_BOT['name']}</at>"
        span = f'<span itemscope itemtype="{_SCHEMA}/Mention" itemid="0">{_BOT["name"]}</span>'
        text, html = f"{tag} {text}", f"<p>{span}&nbsp;{html.removeprefix('<p>')}"
        entities.append({"type": "mention", "mentioned": _BOT, "text": tag})
    attachments = [{"contentType": "text/html", "content": html}]
    return {"text": text, "textFormat": "plain", "attachments": attachments, "entities": entities}
