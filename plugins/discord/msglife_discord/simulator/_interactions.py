"""Commands and clicks: their first responses, and the webhooks that their tokens open."""

import re
import secrets

from attrs import define

from msglife_core.sdk import Clock, Json
from msglife_core.sdk.simulator import ChatMessage

from ._forms import EPHEMERAL, MAX_FILE_BYTES, Files, Refusal, check_length, invalid
from ._gateway import Gateway
from ._guild import Channel, Guild
from ._messages import Messages

_COMMAND, _CLICK = 2, 3
_MESSAGE, _DEFERRED_MESSAGE, _DEFERRED_UPDATE = 4, 5, 6
_LOADING = 1 << 7
_SECONDS_TO_RESPOND, _SECONDS_A_TOKEN_LASTS = 3, 15 * 60


@define
class Interaction:
    """A command or a click, which the bot must acknowledge in time."""

    id: str
    at: float
    channel: Channel
    clicked: ChatMessage | None
    acknowledged: bool = False
    loading: Json = None
    """The message that says "thinking…", while it shows."""
    original: ChatMessage | None = None

    @property
    def kind(self) -> int:
        return _CLICK if self.clicked else _COMMAND


class Interactions:
    """A response is public unless it is flagged, as on Discord."""

    def __init__(
        self,
        guild: Guild,
        gateway: Gateway,
        messages: Messages,
        clock: Clock,
        working_in: set[tuple[str, str | None]],
    ) -> None:
        self.by_token: dict[str, Interaction] = {}
        self.commands: list[Json] = []
        self._guild = guild
        self._gateway = gateway
        self._messages = messages
        self._clock = clock
        self._working_in = working_in

    def register(self, commands: list[Json]) -> list[Json]:
        check_length("commands", commands, 100, least=0)
        for command in commands:
            for named in (command, *(command.get("options") or ())):
                if not re.fullmatch(r"[-\w]{1,32}", named["name"]) or named["name"].isupper():
                    raise invalid("name", "Command name is invalid")
                check_length("description", named["description"], 100)
        self.commands = [
            {
                "type": 1,
                **command,
                **{name: self._guild.new_id() for name in ("id", "version")},
                "application_id": self._guild.application_id,
                "default_member_permissions": None,
            }
            for command in commands
        ]
        return self.commands

    def begin(
        self, channel: Channel, data: Json, clicked: ChatMessage | None = None, **fields: Json
    ) -> None:
        """`fields` replace those of the interaction's JSON."""
        guild, token = self._guild, secrets.token_urlsafe(32)
        begun = self.by_token[token] = Interaction(
            guild.new_id(), self._clock.now(), channel, clicked
        )
        member = {**guild.describe_member(guild.person), "permissions": "0"}
        interaction = {
            "id": begun.id,
            "application_id": guild.application_id,
            "type": begun.kind,
            "version": 1,
            "token": token,
            "data": data,
            "channel": guild.describe_channel(channel),
            "attachment_size_limit": MAX_FILE_BYTES,
            **self._messages.place(channel),
            **({"message": self._messages.describe(clicked)} if clicked else {}),
            **({"user": channel.recipient} if channel.recipient else {"member": member}),
        }
        self._gateway.publish("INTERACTION_CREATE", interaction | fields)

    def respond(self, token: str, form: Json) -> Interaction:
        interaction = self.by_token.get(token)
        if interaction is None or self._clock.now() - interaction.at > _SECONDS_TO_RESPOND:
            raise Refusal(404, 10062, "Unknown interaction")
        if interaction.acknowledged:
            raise Refusal(400, 40060, "Interaction has already been acknowledged")
        data = form.get("data") or {}
        if form["type"] == _MESSAGE:
            interaction.original = self._post(interaction, data, ())
        elif form["type"] == _DEFERRED_MESSAGE:
            blank = self._messages.blank(self._guild.new_id(), interaction.channel, self._guild.bot)
            flags = _LOADING | data.get("flags", 0) & EPHEMERAL
            self._set_loading(interaction, {**blank, "flags": flags})
        elif form["type"] == _DEFERRED_UPDATE and interaction.clicked:
            interaction.original = interaction.clicked
        else:
            raise invalid("type", "Not a response to this interaction.")
        interaction.acknowledged = True
        return interaction

    def opened_by(self, application: str, token: str) -> Interaction:
        interaction = self.by_token.get(token)
        if application != self._guild.application_id or not (
            interaction and interaction.acknowledged
        ):
            raise Refusal(404, 10015, "Unknown Webhook")
        if self._clock.now() - interaction.at > _SECONDS_A_TOKEN_LASTS:
            raise Refusal(401, 50027, "Invalid Webhook Token")
        return interaction

    def describe_original(self, interaction: Interaction) -> Json:
        return interaction.loading or self._messages.describe(_original(interaction))

    def edit_original(self, interaction: Interaction, form: Json, files: Files) -> ChatMessage:
        """Who sees it was settled by the first response."""
        if not (loading := interaction.loading):
            return self._messages.rewrite(interaction.channel, _original(interaction), form)
        if "attachments" in form:
            # An edit keeps only the files that it lists, even of those that it uploads.
            listed = {str(each.get("id")) for each in form["attachments"]}
            files = [file for index, file in enumerate(files) if str(index) in listed]
        flags = (form.get("flags") or 0) & ~EPHEMERAL | loading["flags"] & EPHEMERAL
        interaction.original = self._post(interaction, {**form, "flags": flags}, files)
        self._set_loading(interaction, None)
        return interaction.original

    def delete_original(self, interaction: Interaction) -> None:
        if not interaction.loading:
            _original(interaction).deleted = True
        self._set_loading(interaction, None)

    def follow_up(self, interaction: Interaction, form: Json, files: Files) -> ChatMessage:
        if interaction.loading:
            return self.edit_original(interaction, form, files)
        return self._post(interaction, form, files)

    def _set_loading(self, interaction: Interaction, message: Json) -> None:
        interaction.loading = message
        channels = [each.channel for each in self.by_token.values() if each.loading]
        self._working_in.clear()
        self._working_in.update((c.conversation, c.id if c.parent else None) for c in channels)

    def _post(self, interaction: Interaction, form: Json, files: Files) -> ChatMessage:
        channel, guild = interaction.channel, self._guild
        is_ephemeral = (form.get("flags") or 0) & EPHEMERAL
        if is_ephemeral and form.get("poll"):
            raise invalid("poll", "Cannot be ephemeral.")
        only_for = (channel.recipient or guild.person)["id"] if is_ephemeral else None
        unknown = dict.fromkeys(("nonce", "message_reference"))
        message = self._messages.post(channel, guild.bot, form | unknown, files, only_for=only_for)
        message.wire["webhook_id"] = guild.application_id
        return message


def _original(interaction: Interaction) -> ChatMessage:
    if interaction.original is None or interaction.original.deleted:
        raise Refusal(404, 10008, "Unknown Message")
    return interaction.original
