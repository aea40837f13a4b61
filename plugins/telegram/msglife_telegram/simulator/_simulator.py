"""The people's side of the simulator: what they can do in a chat."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, ClassVar

from msglife_core.sdk import Clock, Event, EventKind, Json, Sender, WebhookRequest
from msglife_core.sdk.simulator import ChatMessage, Speaker

from ._methods import MAX_REQUEST_BYTES
from ._server import BotApiServer
from ._updates import webhook_request
from ._wire import Params, Uploaded
from ._world import BLOCKED, BOT, Chat, caption_content, person, text_content

_FIRST_PERSON = 1001
_SPEAKERS = {
    Speaker.PERSON: person(_FIRST_PERSON),
    Speaker.SOMEBODY_ELSE: person(2002),
    Speaker.BOT: {"id": 7000002, "is_bot": True, "first_name": "Other", "username": "other_bot"},
}
_LINKS = [{"text": word, "url": f"https://example.org/{word}"} for word in ("Read", "Skip")]
# A message's fields, and the words that a handler is given for them.
_OTHER_CONTENT: list[tuple[Params, str]] = [
    (
        {"location": {"latitude": 1.5, "longitude": -2.25}},
        "[Location: latitude 1.5, longitude -2.25]",
    ),
    (
        {"text": "/stop", "forward_origin": {"type": "user", "date": 1, "sender_user": person(7)}},
        "[Forwarded from Person 7]\n> /stop",
    ),
    (
        {"text": "News", "reply_markup": {"inline_keyboard": [_LINKS]}},
        "News\n\n[Button: Read (https://example.org/Read)]\n"
        "[Button: Skip (https://example.org/Skip)]",
    ),
    ({"new_chat_title": "Renamed"}, ""),
]
_WEBHOOK_SECRET = "simulated-webhook-secret"


class TelegramSimulator(BotApiServer):
    """One bot and its chats.

    Args:
        public_url: Makes `account()` receive by webhook. Updates are delivered to a URL on
            127.0.0.1. For any other, pass `webhook_for(message)` to the host yourself.
        flood_control: Answer 429 to calls beyond the published rates.
        local_dir: Act as a self-hosted server with `--local`, which puts files in this folder.
    """

    native_example: ClassVar[Mapping[str, Json]] = {
        "link_preview_options": {"show_above_text": True}
    }
    album_bytes = MAX_REQUEST_BYTES
    mention_example = "@somebody"
    always_given = frozenset(
        {"message_id", "sent_at", "raw", "size", "media_id", "is_verified", "retry_after", "bot_id"}
    ) | {"action_time", "draft_id"}

    def __init__(
        self,
        clock: Clock | None = None,
        *,
        public_url: str | None = None,
        flood_control: bool = False,
        local_dir: Path | None = None,
    ) -> None:
        super().__init__(clock, flood_control=flood_control, local_dir=local_dir)
        self._public_url = public_url
        self._serials = count(1)
        self._people = count(_FIRST_PERSON)
        self._update_of: dict[tuple[str, str], Json] = {}
        self._last_edit: Json = None
        self._reactions: dict[tuple[str, str], list[Json]] = {}

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        self.updates.tasks = self.tasks
        async with super().serving():
            yield

    def account(self) -> dict[str, Any]:
        account = {"plugin": "telegram", "token": self.token, "api_url": self.url}
        if self._public_url:
            account |= {"public_url": self._public_url, "webhook_secret": _WEBHOOK_SECRET}
        return account

    async def new_conversation(self) -> str:
        """A private chat, whose id is also its person's. The first is 1001."""
        return str(self._world.add_chat(next(self._people), "private").id)

    async def new_direct(self) -> str:
        return await self.new_conversation()

    async def new_group(self, *, supergroup: bool = True, username: str | None = None) -> str:
        """A group in which the bot sees every message, as with privacy mode off."""
        base, type = (10**12, "supergroup") if supergroup else (4000, "group")
        id = str(self._world.add_chat(-base - next(self._serials), type).id)
        if username:
            self._world.usernames[f"@{username.lower()}"] = id
        return id

    async def new_direct_messages(self, *people: int) -> str:
        """The chat in which these people write to a channel. Each one's id is a `thread`."""
        chat = self._world.chats[await self.new_group()]
        chat.is_direct_messages, chat.topics = True, set(people)
        return str(chat.id)

    async def new_thread(self, conversation: str) -> str:
        chat = self._world.chats[conversation]
        # A topic's id is that of the message that opened it. 1 is kept for General.
        topic = next(id for id in chat.message_ids if id > 1)
        chat.topics.add(topic)
        return str(topic)

    def remove_thread(self, conversation: str, thread: str) -> None:
        self._world.chats[conversation].topics.remove(int(thread))

    async def upgrade(self, group: str) -> str:
        """Turn a basic group into a supergroup, and return its new id."""
        new = await self.new_group()
        self._world.chats[group].moved_to = int(new)
        await self.post(group, {"migrate_to_chat_id": int(new)})
        await self.post(new, {"migrate_from_chat_id": int(group)})
        return new

    async def move_group(self, group: str) -> str:
        return await self.upgrade(group)

    def block(self, conversation: str) -> None:
        chat = self._world.chats[conversation]
        kicked = f"bot was kicked from the {chat.type} chat"
        chat.forbidden = BLOCKED if chat.type == "private" else kicked

    def deactivate(self, conversation: str) -> None:
        """The person deletes their account."""
        self._world.chats[conversation].forbidden = "user is deactivated"

    def forget_files(self) -> None:
        """No `file_id` that has been given out works any more."""
        self._world.files.clear()

    async def say(self, conversation: str, text: str, *, thread: str | None = None) -> ChatMessage:
        return await self.post(conversation, self._addressed(conversation, text), thread=thread)

    async def say_in_group(
        self, group: str, text: str, *, speaker: Speaker = Speaker.PERSON, addressed: bool = True
    ) -> ChatMessage:
        if speaker not in _SPEAKERS:
            raise NotImplementedError
        text = self._addressed(group, text) if addressed else text
        return await self.post(group, text, sender=_SPEAKERS[speaker])

    async def reply(self, message: ChatMessage, text: str) -> ChatMessage:
        said = await self.post(message.conversation, text, thread=message.thread, reply_to=message)
        said.quote = message.text
        return said

    async def send_files(
        self, conversation: str, files: Mapping[str, bytes], caption: str
    ) -> Sequence[ChatMessage]:
        album = f"album-{next(self._serials)}" if len(files) > 1 else None
        said: list[ChatMessage] = []
        for name, content in files.items():
            type = "photo" if name.endswith(".png") else "document"
            words = "" if said else self._addressed(conversation, caption)
            said.append(
                await self.upload(
                    conversation, type, content, name=name, caption=words, album=album
                )
            )
        return said

    async def send_other_content(self, conversation: str) -> Sequence[ChatMessage]:
        options = [{"persistent_id": text, "text": text} for text in ("Pizza", "Sushi")]
        poll = await self.post(conversation, {"poll": {"question": "Lunch?", "options": options}})
        poll.text = "[Poll: Lunch?]\n- Pizza\n- Sushi"
        said = [poll]
        for option in ("Pizza", "Sushi"):
            fields = {"text": "this one", "reply_to_poll_option_id": option}
            said.append(await self.post(conversation, fields, reply_to=poll))
            said[-1].quote = option
        for fields, words in _OTHER_CONTENT:
            said.append(await self.post(conversation, fields))
            said[-1].text = words
        group = await self.new_group()
        for bot, words in ((BOT["username"], "/stop now"), ("other_bot", "")):
            said.append(await self.post(group, f"/stop@{bot} now"))
            said[-1].text = words
        return said

    async def send_unreadable(self, conversation: str) -> WebhookRequest | None:
        bare = {"chat": self._world.chats[conversation].wire}
        return self._request_for(self.updates.add("message", bare, lane=conversation))

    async def report_unchanged(self, message: ChatMessage) -> WebhookRequest | None:
        await self.touch(message)
        return self._request_for(self._last_edit)

    async def correct(self, message: ChatMessage, text: str) -> WebhookRequest | None:
        await self.rewrite(message, self._addressed(message.conversation, text))
        return self._request_for(self._last_edit)

    async def post(
        self,
        conversation: str,
        content: str | Params,
        *,
        thread: str | None = None,
        reply_to: ChatMessage | None = None,
        sender: Params | None = None,
    ) -> ChatMessage:
        """Have somebody post text as it is, or the given fields of a Bot API message."""
        chat = self._world.chats[conversation]
        message = self._world.add_message(
            chat,
            sender or _person_in(chat, thread),
            text_content({"text": content}) if isinstance(content, str) else content,
            topic=int(thread) if thread else None,
            reply_to=reply_to,
        )
        self._update_of[conversation, message.id] = self.updates.add(
            "message", message.wire, lane=conversation, message_id=message.id
        )
        return message

    async def paste(self, conversation: str, text: str) -> Sequence[ChatMessage]:
        """Have the person send a text of any length, which is cut as Telegram Desktop cuts it."""
        pieces = []
        while len(text) > 4096:
            breaks = (text.rfind(gap, 2049, 4097) for gap in ("\n\n", "\n", " "))
            end = next((at for at in breaks if at > 0), 4096)
            pieces.append(await self.post(conversation, text[:end]))
            text = text[end:].lstrip()
        return [*pieces, await self.post(conversation, text)]

    async def upload(
        self,
        conversation: str,
        type: str,
        content: bytes,
        *,
        name: str = "file",
        caption: str = "",
        album: str | None = None,
    ) -> ChatMessage:
        """Have the person send a photo, video, animation, audio, voice or document."""
        fields = self._world.add_file(type, Uploaded(name, content))
        fields |= caption_content({"caption": caption})
        said = await self.post(conversation, fields | ({"media_group_id": album} if album else {}))
        said.files = [(fields[type].get("file_name", "") if type != "photo" else "", content)]
        return said

    async def rewrite(self, message: ChatMessage, text: str) -> None:
        """Have the person edit their message."""
        content = {"entities": [], **text_content({"text": text})}
        message.edit(content["text"])
        message.wire = message.wire | content
        await self.touch(message)

    async def touch(self, message: ChatMessage) -> None:
        """Report a message as edited just now, as Telegram does at its first reaction."""
        message.wire = message.wire | {"edit_date": int(self.clock.now())}
        self._last_edit = self.updates.add(
            "edited_message", message.wire, lane=message.conversation
        )

    async def click(self, message: ChatMessage, label: str) -> WebhookRequest | None:
        [button] = (button for button in message.buttons if button.label == label)
        sender = _person_in(self._world.chats[message.conversation], message.thread)
        query = {
            "id": str(next(self._serials)),
            "from": sender,
            "message": message.wire,
            "chat_instance": message.conversation,
            "data": button.value,
        }
        self._clickers[str(query["id"])] = str(sender["id"])
        # The answer to a webhook that the caller carries never comes back here.
        self.unanswered_clicks += not self._public_url
        update = self.updates.add("callback_query", query, lane=f"clicks of {sender['id']}")
        return self._request_for(update)

    async def leave_reaction(
        self, message: ChatMessage, emoji: str, *, remove: bool = False
    ) -> WebhookRequest | None:
        """The person has Telegram Premium, and so may leave several."""
        place = message.conversation, message.id
        old = self._reactions.get(place, [])
        chosen = {"type": "emoji", "emoji": emoji}
        new = self._reactions[place] = [each for each in old if each != chosen]
        new += [] if remove else [chosen]
        about = {"message_id": int(message.id), "old_reaction": old, "new_reaction": new}
        return self._happen("message_reaction", message.conversation, "user", about)

    async def change_membership(self, group: str, *, remove: bool = False) -> WebhookRequest | None:
        """In a private chat, the person blocks or unblocks the bot."""
        outside: Params = {"status": "left", "user": BOT}
        if self._world.chats[group].type == "private":
            outside |= {"status": "kicked", "until_date": 0}
        states = outside, {"status": "member", "user": BOT}
        old, new = reversed(states) if remove else states
        about = {"old_chat_member": old, "new_chat_member": new}
        return self._happen("my_chat_member", group, "from", about)

    async def change_other_member(
        self, group: str, *, remove: bool = False
    ) -> WebhookRequest | None:
        member = _SPEAKERS[Speaker.SOMEBODY_ELSE]
        notice: Params = {"left_chat_member": member} if remove else {"new_chat_members": [member]}
        return self.webhook_for(await self.post(group, notice))

    async def report_anonymously(self, conversation: str) -> WebhookRequest | None:
        """The count of a message's anonymous reactions changes."""
        chat, now = self._world.chats[conversation].wire, int(self.clock.now())
        about = {"chat": chat, "message_id": 1, "date": now, "reactions": []}
        return self._request_for(
            self.updates.add("message_reaction_count", about, lane=conversation)
        )

    async def do_something_else(self, conversation: str) -> WebhookRequest | None:
        """The person pins a message."""
        pinned = {"message_id": 1, "date": 0, "chat": self._world.chats[conversation].wire}
        return self.webhook_for(await self.post(conversation, {"pinned_message": pinned}))

    async def cause_rare_events(self, group: str) -> Sequence[tuple[Event, WebhookRequest | None]]:
        me, newcomers = person(_FIRST_PERSON), [person(3003), person(4004)]
        other = partial(Event, id="", kind=EventKind.OTHER, sender=Sender(str(me["id"])))
        here = partial(other, conversation=group, is_group=True)
        notice = await self.post(group, {"new_chat_members": newcomers})
        joined = partial(here, kind=EventKind.MEMBERSHIP, message_id=notice.id)
        renamed = await self.post(group, {"new_chat_title": "Renamed"})
        promotion = {
            "old_chat_member": {"status": "member", "user": BOT},
            "new_chat_member": {"status": "administrator", "user": BOT},
        }
        emoji = [{"type": "custom_emoji", "custom_emoji_id": id} for id in ("51", "52")]
        reactions = {"message_id": int(notice.id), "old_reaction": [], "new_reaction": emoji}
        reacting = self._happen("message_reaction", group, "user", reactions)
        reacted = partial(here, kind=EventKind.REACTION, message_id=notice.id)
        vote = {"poll_id": "1", "user": me, "option_ids": [0]}
        closed = {"id": "1", "question": "Tea?", "options": [], "is_closed": True}
        nobody = Sender("Telegram", is_verified=False)
        return [
            *((joined(member=Sender(str(n["id"]))), self.webhook_for(notice)) for n in newcomers),
            (here(text="new_chat_title", message_id=renamed.id), self.webhook_for(renamed)),
            *((reacted(text=text), reacting) for text in (":51:", ":52:")),
            (here(text="my_chat_member"), self._happen("my_chat_member", group, "from", promotion)),
            (
                other(text="poll_answer", conversation=str(me["id"])),
                self._request_for(self.updates.add("poll_answer", vote, lane="polls")),
            ),
            (
                other(text="poll", conversation=nobody.id, sender=nobody),
                self._request_for(self.updates.add("poll", closed, lane="polls")),
            ),
        ]

    async def use_command(
        self, conversation: str, name: str, arguments: str = "", *, private: bool = False
    ) -> WebhookRequest | None:
        is_group = self._world.chats[conversation].type != "private"
        command = f"/{name}@{BOT['username']}" if is_group else f"/{name}"
        said = await self.post(conversation, f"{command} {arguments}")
        if private:
            self._world.make_ephemeral(said, said.sender)
        return self.webhook_for(said)

    def direct_with(self, person: str) -> str:
        return person

    def draft_in(self, conversation: str, thread: str | None = None) -> str | None:
        draft, until = self._world.drafts.get((conversation, thread), ({}, 0))
        return draft.get("text", "") if self.clock.now() < until else None

    async def press_stop(
        self, conversation: str, thread: str | None = None
    ) -> WebhookRequest | None:
        draft, _ = self._world.drafts.pop((conversation, thread))
        assert draft.get("can_stop"), "The draft has no stop button."
        about = {"chat": self._world.chats[conversation].wire, "draft_id": draft["draft_id"]}
        if thread:
            about["message_thread_id"] = int(thread)
        update = self.updates.add("stopped_message_generation", about, lane=conversation)
        return self._request_for(update)

    def redeliver(self, message: ChatMessage) -> None:
        """Queue a message again, as if its confirmation had been lost."""
        self.acknowledged.discard(message.id)
        self.updates.add("message", message.wire, lane=message.conversation, message_id=message.id)

    def webhook_for(self, message: ChatMessage) -> WebhookRequest | None:
        return self._request_for(self._update_of[message.conversation, message.id])

    def _happen(
        self, kind: str, conversation: str, actor: str, about: Params
    ) -> WebhookRequest | None:
        chat = self._world.chats[conversation]
        about |= {"chat": chat.wire, actor: _person_in(chat, None), "date": int(self.clock.now())}
        return self._request_for(self.updates.add(kind, about, lane=conversation))

    def _addressed(self, conversation: str, text: str) -> str:
        is_private = self._world.chats[conversation].type == "private"
        return text if is_private else f"@{BOT['username']} {text}"

    def _request_for(self, update: Json) -> WebhookRequest | None:
        if not self._public_url:
            return None
        return webhook_request(update, self.updates.webhook.get("secret_token", _WEBHOOK_SECRET))


def _person_in(chat: Chat, thread: str | None) -> Params:
    if chat.is_direct_messages and thread:
        return person(int(thread))
    return person(chat.id if chat.type == "private" else _FIRST_PERSON)
