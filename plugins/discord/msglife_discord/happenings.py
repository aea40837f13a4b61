"""The dispatches that are no message and no interaction: reactions, membership and the rest."""

from collections.abc import Mapping

from attrs import evolve

from msglife_core.sdk import Context, Event, EventKind, Json, Sender

from .directory import Directory
from .inbound import NOBODY, bot_id, sender_of, without_credentials

_TEXT_CHANNEL = 0
_ABOUT_A_CHANNEL = ("CHANNEL_", "THREAD_")


def home_key(guild: str | None) -> str:
    """Where the state keeps the channel that stands for a server as a whole."""
    return f"home:{guild}"


def home_of(guild: Json) -> str | None:
    """Where Discord posts the server's own notices, or else its first text channel."""
    channels = [c for c in guild.get("channels", ()) if c["type"] == _TEXT_CHANNEL]
    first: Json = min(channels, key=lambda channel: channel.get("position", 0), default={})
    home: str | None = guild.get("system_channel_id") or first.get("id")
    return home


class Happenings:
    """These have no ids of their own, so each is given one."""

    def __init__(self, directory: Directory, context: Context) -> None:
        self._directory = directory
        self._state: Mapping[str, Json] = context.state
        self._me = bot_id(context)

    def reaction(self, id: str, name: str, data: Json) -> Event:
        emoji = data["emoji"]
        event = self.other(id, name, data)
        return evolve(
            event,
            kind=EventKind.REACTION,
            # A custom emoji that has been deleted has no name.
            text=f":{emoji['name'] or emoji['id']}:" if emoji.get("id") else emoji["name"],
            message_id=str(int(data["message_id"])),
            is_removal=name == "MESSAGE_REACTION_REMOVE",
        )

    def membership(self, id: str, name: str, guild: Json) -> Event | None:
        """`unavailable` marks a server that a session announces, or that an outage has touched."""
        is_removal = name == "GUILD_DELETE"
        if guild.get("unavailable") if is_removal else "unavailable" in guild:
            return None
        return Event(
            id=id,
            kind=EventKind.MEMBERSHIP,
            conversation=home_of(guild) or self._home(guild["id"]),
            sender=NOBODY,
            is_group=True,
            is_removal=is_removal,
            # The whole of a server can be megabytes.
            raw={"id": guild["id"], "name": guild.get("name")},
        )

    def other(self, id: str, name: str, data: Json) -> Event:
        guild, sender = data.get("guild_id"), _doer(data)
        channel = data.get("channel_id") or (name.startswith(_ABOUT_A_CHANNEL) and data.get("id"))
        is_own = sender.id == self._me
        if channel and not guild and sender.is_verified and not is_own:
            self._directory.note_heard(channel, sender.id)
        return Event(
            id=id,
            kind=EventKind.OTHER,
            conversation=self._directory.conversation(channel) if channel else self._home(guild),
            sender=sender,
            text=name,
            is_group=bool(guild),
            is_own=is_own,
            raw=without_credentials(data),
        )

    def _home(self, guild: str | None) -> str:
        return self._state.get(home_key(guild)) or guild or NOBODY.id


def _doer(data: Json) -> Sender:
    if member := data.get("member"):
        return sender_of(member["user"], member)
    return Sender(data["user_id"]) if data.get("user_id") else NOBODY
