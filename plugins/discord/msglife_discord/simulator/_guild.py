"""The simulated server: its people, its channels and their permissions."""

from datetime import UTC, datetime

from attrs import Factory, define

from msglife_core.sdk import Clock, Json
from msglife_core.sdk.simulator import ChatMessage

from ._forms import Refusal

_EPOCH_MS = 1_420_070_400_000
_TEXT, _DIRECT, _PUBLIC_THREAD = 0, 1, 11
_READ_MESSAGE_HISTORY = 1 << 16
_EVERYDAY_PERMISSIONS = sum(1 << bit for bit in (6, 10, 11, 14, 15, 35, 38, 49))


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="microseconds")


@define(kw_only=True)
class Channel:
    """A text channel, a thread or a direct chat."""

    id: str
    name: str = "general"
    parent: "Channel | None" = None
    recipient: Json = None
    history_readable: bool = True
    """A thread follows its parent."""
    history_is_down: bool = False
    archived: bool = False
    locked: bool = False
    messages: dict[str, ChatMessage] = Factory(dict)

    @property
    def conversation(self) -> str:
        """Where `Simulator.chats` shows its messages."""
        return f"@{self.recipient['id']}" if self.recipient else (self.parent or self).id

    @property
    def shows_history(self) -> bool:
        return (self.parent or self).history_readable

    def message(self, id: str) -> ChatMessage:
        message = self.messages.get(id)
        if message is None or message.deleted:
            raise Refusal(404, 10008, "Unknown Message")
        return message


class Guild:
    """One server, with its users and channels, and the bot's direct chats."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._last_id = 0
        self._founded = timestamp(clock.now() - 86_400)
        self.id = self.new_id()
        self.bot_role = self.new_id()
        self.application_id = self.new_id()
        self.system_channel: str | None = None
        self.has_bot = True
        self.refusing_direct_messages: set[str] = set()
        """The ids of people who have blocked the bot."""
        self.users: dict[str, Json] = {}
        self.channels: dict[str, Channel] = {}
        self.bot = self.new_user("bot", bot=True)
        self.person = self.new_user("person")

    def new_id(self) -> str:
        now = int(self._clock.now() * 1000) - _EPOCH_MS << 22
        self._last_id = max(self._last_id + 1, now)
        return str(self._last_id)

    def new_user(self, name: str, *, bot: bool = False) -> Json:
        user = {
            "id": self.new_id(),
            "username": name,
            "discriminator": "0",
            **dict.fromkeys(("global_name", "avatar", "primary_guild")),
            **dict.fromkeys(("flags", "public_flags"), 0),
            **({"bot": True} if bot else {}),
        }
        self.users[str(user["id"])] = user
        return user

    def add(self, channel: Channel) -> Channel:
        self.channels[channel.id] = channel
        return channel

    def channel(self, id: str) -> Channel:
        if id not in self.channels:
            raise Refusal(404, 10003, "Unknown Channel")
        if not (self.has_bot or self.channels[id].recipient):
            raise Refusal(403, 50001, "Missing Access")
        return self.channels[id]

    def direct_channel(self, user_id: str) -> Channel:
        if user_id not in self.users:
            raise Refusal(404, 10013, "Unknown User")
        user = self.users[user_id]
        known = (channel for channel in self.channels.values() if channel.recipient is user)
        return next(known, None) or self.add(Channel(id=self.new_id(), recipient=user))

    def describe_channel(self, channel: Channel) -> Json:
        common = {
            "id": channel.id,
            "flags": 0,
            "last_message_id": next(reversed(channel.messages), None),
        }
        if channel.recipient:
            return {**common, "type": _DIRECT, "recipients": [channel.recipient]}
        common |= {"guild_id": self.id, "name": channel.name}
        if channel.parent:
            return {**common, **self._describe_thread(channel), "parent_id": channel.parent.id}
        denied = {"id": self.bot_role, "type": 0, "allow": "0", "deny": str(_READ_MESSAGE_HISTORY)}
        overwrites = [] if channel.history_readable else [denied]
        return {**common, "type": _TEXT, "position": 0, "permission_overwrites": overwrites}

    def describe_member(self, user: Json) -> Json:
        return {
            "user": user,
            "roles": [self.bot_role] if user is self.bot else [],
            "joined_at": self._founded,
            "flags": 0,
            **dict.fromkeys(("avatar", "banner", "nick", "premium_since")),
            **dict.fromkeys(("deaf", "mute", "pending"), False),
            "communication_disabled_until": None,
        }

    def describe_roles(self) -> list[Json]:
        common = {
            "color": 0,
            "colors": {"primary_color": 0, "secondary_color": None, "tertiary_color": None},
            "flags": 0,
            **dict.fromkeys(("icon", "unicode_emoji")),
            **dict.fromkeys(("hoist", "mentionable"), False),
        }
        everyone = {"id": self.id, "name": "@everyone", "permissions": str(_EVERYDAY_PERMISSIONS)}
        bot = {"id": self.bot_role, "name": "bot", "permissions": str(_READ_MESSAGE_HISTORY)}
        return [
            {**common, **everyone, "position": 0, "managed": False},
            {**common, **bot, "position": 1, "managed": True, "tags": {"bot_id": self.bot["id"]}},
        ]

    def describe(self) -> Json:
        """As GUILD_CREATE has it: no direct channels, and no archived threads."""
        listed = [c for c in self.channels.values() if not c.recipient and not c.archived]
        return {
            "id": self.id,
            "name": "Simulated server",
            "unavailable": False,
            "owner_id": self.person["id"],
            "system_channel_id": self.system_channel,
            "joined_at": self._founded,
            "member_count": len(self.users),
            "members": [self.describe_member(self.bot)],
            "roles": self.describe_roles(),
            "channels": [self.describe_channel(c) for c in listed if not c.parent],
            "threads": [self.describe_channel(c) for c in listed if c.parent],
        }

    def _describe_thread(self, thread: Channel) -> Json:
        return {
            "type": _PUBLIC_THREAD,
            "owner_id": self.person["id"],
            "member_count": 1,
            "message_count": len(thread.messages),
            "total_message_sent": len(thread.messages),
            "thread_metadata": {
                "archived": thread.archived,
                "locked": thread.locked,
                "archive_timestamp": self._founded,
                "auto_archive_duration": 1440,
            },
        }
