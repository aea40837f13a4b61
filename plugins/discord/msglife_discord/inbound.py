"""Discord's messages and interactions as events."""

from datetime import datetime

from attrs import evolve

from msglife_core.sdk import Context, Event, EventKind, Json, Sender, words

from . import commands, content
from .directory import Directory
from .ids import created_at, direct_address, origin_of
from .payloads import EPHEMERAL
from .routes import route_of
from .settings import Settings

DEFAULT, REPLY = 0, 19
CREDENTIALS = ("token",)
"""An interaction's token would let whoever reads the store post as the bot."""
NOBODY = Sender("Discord", is_verified=False)
"""The sender of what Discord names nobody for."""

# With the answers of other apps to commands. The other types are Discord's own notices.
_WRITTEN_TYPES = (DEFAULT, REPLY, 20, 23)
_ADDED_TO_THREAD, _REMOVED_FROM_THREAD, _JOINED_SERVER = 1, 2, 7
_COMMAND_INTERACTION, _COMPONENT_INTERACTION = 2, 3
# An app that a person has installed for themselves works in their chats with others too.
_OTHER_PEOPLES_CHAT = 2
# Marks the stand-in for a deleted message, which can wait behind a gap as messages do.
_DELETED = "deleted"


def bot_id(context: Context) -> str:
    assert context.identity, "core identifies an account before it uses it"
    return context.identity.id


def role_key(guild: str | None) -> str:
    """Where the state keeps the role that bears the bot's name, which people mention by mistake."""
    return f"role:{guild}"


class Reader:
    """Reads messages, whether the Gateway or history gave them."""

    def __init__(self, directory: Directory, context: Context) -> None:
        self._directory = directory
        self._state = context.state
        self._me = bot_id(context)

    def event(self, message: Json, kind: EventKind = EventKind.MESSAGE) -> Event:
        if _DELETED in message:
            return self._deletion(message)
        author, channel, id = message["author"], message["channel_id"], message["id"]
        is_group, is_own = bool(message.get("guild_id")), author["id"] == self._me
        event = Event(
            id=f"{id}@{message['edited_timestamp']}" if kind is EventKind.EDIT else id,
            kind=kind,
            conversation=channel,
            sender=sender_of(author, message.get("member"), is_webhook="webhook_id" in message),
            message_id=id,
            is_group=is_group,
            is_own=is_own,
            origin=origin_of(message.get("nonce")) if author.get("bot") else None,
            sent_at=created_at(id),
            raw=message,
        )
        if message.get("type", DEFAULT) in _WRITTEN_TYPES:
            event = self._with_content(event, message)
        elif kind is EventKind.MESSAGE:
            event = self._notice(event, message)
        if not is_group and not is_own:
            self._directory.note_heard(channel, author["id"])
        return evolve(event, conversation=self._directory.conversation(channel))

    def edit(self, message: Json, news_since: float) -> Event | None:
        """An update is not always an edit.

        One also comes for a link preview, for a pin, and for each step of the bot's own
        streaming. It carries the time of the last edit, however long ago that was.
        """
        edited_at = message.get("edited_timestamp")
        if not edited_at or "author" not in message or message["author"]["id"] == self._me:
            return None
        if datetime.fromisoformat(edited_at).timestamp() < news_since:
            return None
        return self.event(message, EventKind.EDIT)

    def deletions(self, dispatch: Json) -> list[Event]:
        place = {"channel_id": dispatch["channel_id"], "guild_id": dispatch.get("guild_id")}
        ids = dispatch["ids"] if "ids" in dispatch else [dispatch["id"]]
        return [self._deletion({"id": str(int(id)), _DELETED: True, **place}) for id in ids]

    def _deletion(self, message: Json) -> Event:
        return Event(
            id=f"{message['id']}@{_DELETED}",
            kind=EventKind.DELETED,
            conversation=self._directory.conversation(message["channel_id"]),
            # Discord says neither who wrote it nor who deleted it.
            sender=Sender(""),
            message_id=message["id"],
            is_group=bool(message["guild_id"]),
            raw=message,
        )

    def _notice(self, event: Event, message: Json) -> Event:
        """What Discord itself posts, such as of a pin. Most notices cannot be replied to."""
        event, kind = evolve(event, message_id=None), message["type"]
        if kind == _JOINED_SERVER:
            member = event.sender
        elif kind in (_ADDED_TO_THREAD, _REMOVED_FROM_THREAD) and message.get("mentions"):
            member = sender_of(message["mentions"][0], None)
        else:
            return evolve(event, kind=EventKind.OTHER, text="MESSAGE_CREATE")
        return evolve(
            event,
            kind=EventKind.MEMBERSHIP,
            member=None if member.id == self._me else member,
            is_removal=kind == _REMOVED_FROM_THREAD,
        )

    def _with_content(self, event: Event, message: Json) -> Event:
        text, media = content.read(message)
        role = self._state.get(role_key(message.get("guild_id")))
        spellings = (f"<@{self._me}>", f"<@!{self._me}>", role and f"<@&{role}>")
        source = {"message": f"/channels/{message['channel_id']}/messages/{message['id']}"}
        # A forward has a reference too.
        reference = message.get("message_reference") if message.get("type") == REPLY else None
        return evolve(
            event,
            text=words.without_mention(text, *spellings),
            reply_to=reference.get("message_id") if reference else None,
            quoted=content.read(message.get("referenced_message") or {})[0],
            media=tuple(evolve(each, ref=each.ref | source) for each in media),
        )


def interaction_event(interaction: Json, settings: Settings) -> Event:
    member, data = interaction.get("member"), interaction.get("data")
    user = member["user"] if member else interaction["user"]
    event = Event(
        id=interaction["id"],
        kind=EventKind.OTHER,
        conversation=interaction["channel_id"] if member else direct_address(user["id"]),
        sender=sender_of(user, member),
        text="INTERACTION_CREATE",
        is_group=bool(member),
        sent_at=created_at(interaction["id"]),
        raw=without_credentials(interaction),
    )
    if interaction["type"] == _COMMAND_INTERACTION:
        event = commands.with_content(evolve(event, kind=EventKind.MESSAGE, is_command=True), data)
        public = [name.removeprefix("/") for name in settings.public_commands]
        is_private = data["name"] not in public
    elif interaction["type"] == _COMPONENT_INTERACTION:
        clicked = interaction["message"]
        is_private = bool(clicked.get("flags", 0) & EPHEMERAL)
        event = evolve(
            event, kind=EventKind.CLICK, text=data["custom_id"], message_id=clicked["id"]
        )
    else:
        return event
    route = route_of(interaction, settings.token)
    # No other reply needs the token, so no other event stores it.
    if is_private and (member or interaction.get("context") == _OTHER_PEOPLES_CHAT):
        return evolve(event, is_private=True, route=route)
    return event


def without_credentials(payload: Json) -> Json:
    return {name: value for name, value in payload.items() if name not in CREDENTIALS}


def is_addressed(event: Event, context: Context, *, message_content: bool) -> bool:
    message, me = event.raw, bot_id(context)
    is_interaction = event.kind is EventKind.CLICK or event.is_command
    if is_interaction or any(u["id"] == me for u in message.get("mentions", ())):
        return True
    answered = message.get("referenced_message")
    role = context.state.get(role_key(message.get("guild_id")))
    meant = (answered and answered["author"]["id"] == me) or role in message["mention_roles"]
    # Without the intent, these two arrive blank but for their stickers.
    return bool(meant and (message_content or message.get("content") or message.get("attachments")))


def sender_of(user: Json, member: Json, *, is_webhook: bool = False) -> Sender:
    name = (member or {}).get("nick") or user.get("global_name") or user.get("username", "")
    return Sender(user["id"], name, is_bot=is_webhook or bool(user.get("bot")))
