"""Posting, editing and deleting, and what each does to the chat and the Gateway."""

import re

from msglife_core.sdk import Button, Clock, Json, Poll
from msglife_core.sdk.simulator import ChatMessage, Chats

from ..ids import origin_of
from ._cdn import Cdn, claim_uploads
from ._forms import (
    COMPONENTS_V2,
    Files,
    Refusal,
    buttons_in,
    check_message,
    check_whole,
    each_component,
    invalid,
)
from ._gateway import Gateway
from ._guild import Channel, Guild, timestamp
from ._markup import previewed_links, visible_text

_DEFAULT, _PINNED, _REPLY = 0, 6, 19
_FORWARD = 1
_NONCE_SHOWS_FOR = 5
_SUPPRESS_EMBEDS, _SUPPRESS_NOTIFICATIONS, _HAS_SNAPSHOT = 1 << 2, 1 << 12, 1 << 14
_WITH_LINKS = ("attachments", "embeds", "components", "message_snapshots")
_IN_A_SNAPSHOT = (
    *("type", "content", "embeds", "attachments", "timestamp", "edited_timestamp", "flags"),
    *("mentions", "mention_roles", "sticker_items", "components"),
)


class Messages:
    """The messages of every channel."""

    def __init__(
        self, guild: Guild, gateway: Gateway, cdn: Cdn, chats: Chats, clock: Clock
    ) -> None:
        self.nonce_window = 180.0
        self.previewed: list[str] = []
        """The links that Discord would have fetched. The simulator fetches none."""
        self._guild = guild
        self._gateway = gateway
        self._cdn = cdn
        self._chats = chats
        self._clock = clock
        self._nonces: dict[tuple[str, str], ChatMessage] = {}
        self._embeds: dict[str, list[Json]] = {}
        """By message, whether they show or are suppressed."""

    def post(
        self,
        channel: Channel,
        author: Json,
        form: Json,
        files: Files = (),
        *,
        only_for: str | None = None,
    ) -> ChatMessage:
        check_message(form, files)
        form = self._with_snapshot(form)
        check_whole(form, files)
        # Nonces belong to the author, whatever the channel.
        key = (author["id"], str(form.get("nonce")))
        earlier = self._nonces.get(key) if form.get("enforce_nonce") else None
        if earlier and self._clock.now() - earlier.at < self.nonce_window:
            if earlier.deleted:
                raise Refusal(404, 10008, "Unknown Message")
            return earlier
        is_blocked = (channel.recipient or {}).get("id") in self._guild.refusing_direct_messages
        if is_blocked and author is self._guild.bot:
            raise Refusal(403, 50007, "Cannot send messages to this user")
        if channel.locked:
            raise Refusal(403, 160005, "Thread is locked")
        answered = self._answered(channel, author, form.get("message_reference"))
        channel.archived = False

        message = ChatMessage(
            id=self._guild.new_id(),
            conversation=channel.conversation,
            thread=channel.id if channel.parent else None,
            sender=author["id"],
            sender_name=author.get("global_name") or author.get("username"),
            from_bot=author is self._guild.bot,
            at=self._clock.now(),
            reply_to=answered.id if answered else None,
            silent=bool((form.get("flags") or 0) & _SUPPRESS_NOTIFICATIONS),
            files=[(name.replace(" ", "_"), content) for name, content in files],
            origin=origin_of(form.get("nonce")),
            only_for=only_for,
        )
        if channel.parent and channel.id in channel.parent.messages:
            message.thread_name = channel.name
        message.wire = self._new_wire(message, channel, author, form, answered)
        if poll := form.get("poll"):
            options = [answer["poll_media"]["text"] for answer in poll["answers"]]
            message.poll = Poll(
                poll["question"]["text"], options, bool(poll.get("allow_multiselect"))
            )
            message.wire["poll"] = self._describe_poll(poll)
        self._write(message, form)
        message.text = visible_text(message.wire["content"])
        self._chats.add(message)
        if not only_for:
            channel.messages[message.id] = message
        if form.get("nonce") is not None:
            self._nonces[key] = message
        self._announce("MESSAGE_CREATE", channel, message, nonce=form.get("nonce"))
        return message

    def edit(self, channel: Channel, id: str, author: Json, form: Json) -> ChatMessage:
        message = channel.message(id)
        if message.sender != author["id"]:
            raise Refusal(403, 50005, "Cannot edit a message authored by another user")
        return self.rewrite(channel, message, form)

    def rewrite(self, channel: Channel, message: ChatMessage, form: Json) -> ChatMessage:
        if channel.archived:
            raise Refusal(400, 50083, "Thread is archived")
        if message.poll:
            raise Refusal(400, 520003, "Cannot edit a poll message")
        check_message(form, ())
        flags = message.wire["flags"]
        if form.get("flags") is not None:
            flags = flags & ~_SUPPRESS_EMBEDS | form["flags"] & (_SUPPRESS_EMBEDS | COMPONENTS_V2)
        content = message.wire["content"] or None
        check_whole({**message.wire, "content": content, **form, "flags": flags})
        message.wire["flags"] = flags
        self._write(message, form)
        message.edit(visible_text(message.wire["content"]))
        message.wire["edited_timestamp"] = timestamp(self._clock.now())
        self._announce("MESSAGE_UPDATE", channel, message)
        return message

    def pin(self, channel: Channel, id: str) -> None:
        """Discord sends the whole message again, and a notice."""
        message = channel.message(id)
        message.wire["pinned"] = True
        self._announce("MESSAGE_UPDATE", channel, message)
        reference = {"type": 0, "message_id": id, **self.place(channel)}
        self.notify(channel, _PINNED, message_reference=reference)

    def notify(self, channel: Channel, kind: int, **more: Json) -> None:
        """Post one of Discord's own notices, of something that the person did."""
        notice = self.blank(self._guild.new_id(), channel, self._guild.person)
        self._gateway.publish(
            "MESSAGE_CREATE", notice | self.place(channel) | more | {"type": kind}
        )

    def react(self, channel: Channel, id: str, user: Json, emoji: str, remove: bool) -> None:
        """`emoji` is itself, or a custom one's `name:id`."""
        name, _, custom = emoji.partition(":")
        reaction = {
            "user_id": user["id"],
            "message_id": id,
            "emoji": {"id": custom or None, "name": name},
            "burst": False,
            "type": 0,
            **self.place(channel),
        }
        if not (remove or channel.recipient):
            reaction["member"] = self._guild.describe_member(user)
        self._gateway.publish(f"MESSAGE_REACTION_{'REMOVE' if remove else 'ADD'}", reaction)

    def delete(self, channel: Channel, id: str) -> None:
        channel.message(id).deleted = True
        self._gateway.publish("MESSAGE_DELETE", {"id": id, **self.place(channel)})

    def purge(self, channel: Channel, ids: list[str]) -> None:
        """A moderator deletes many at once."""
        for id in ids:
            channel.message(id).deleted = True
        self._gateway.publish("MESSAGE_DELETE_BULK", {"ids": ids, **self.place(channel)})

    def describe(self, message: ChatMessage) -> Json:
        """With fresh links, and with no nonce and no server."""
        wire = message.wire
        signed = {name: self._cdn.signed(wire[name]) for name in _WITH_LINKS if wire.get(name)}
        return {**wire, **signed}

    def recall(self, message: ChatMessage) -> Json:
        """Discord's history does not reliably have a nonce. Here it has for a moment."""
        is_fresh = self._clock.now() - message.at < _NONCE_SHOWS_FOR
        nonces = [nonce for (_, nonce), its in self._nonces.items() if is_fresh and its is message]
        return {**self.describe(message), **({"nonce": nonces[0]} if nonces else {})}

    def place(self, channel: Channel) -> Json:
        return {
            "channel_id": channel.id,
            **({} if channel.recipient else {"guild_id": self._guild.id}),
        }

    def _with_snapshot(self, form: Json) -> Json:
        """A forward holds a copy of the original, without its author."""
        reference = form.get("message_reference") or {}
        if reference.get("type") != _FORWARD:
            return form
        source = self._guild.channel(str(reference["channel_id"]))
        original = source.message(str(reference["message_id"]))
        copy = {name: original.wire[name] for name in _IN_A_SNAPSHOT if name in original.wire}
        return {**form, "message_snapshots": [{"message": copy}]}

    def _answered(self, channel: Channel, author: Json, reference: Json) -> ChatMessage | None:
        if not reference or reference.get("type") == _FORWARD:
            return None
        if author is self._guild.bot and not channel.shows_history:
            raise Refusal(403, 160002, "Cannot reply without permission to read message history")
        try:
            return channel.message(str(reference["message_id"]))
        except Refusal:
            if reference.get("fail_if_not_exists", True):
                raise invalid("message_reference", "Unknown message") from None
            return None

    def blank(self, id: str, channel: Channel, author: Json) -> Json:
        return {
            "id": id,
            "type": _DEFAULT,
            "channel_id": channel.id,
            "author": author,
            "timestamp": timestamp(self._clock.now()),
            "edited_timestamp": None,
            "content": "",
            "flags": 0,
            **{name: [] for name in ("embeds", "components", "attachments")},
            **{name: [] for name in ("mentions", "mention_roles")},
            **dict.fromkeys(("tts", "pinned", "mention_everyone"), False),
        }

    def _new_wire(
        self,
        message: ChatMessage,
        channel: Channel,
        author: Json,
        form: Json,
        answered: ChatMessage | None,
    ) -> Json:
        wire = {
            **self.blank(message.id, channel, author),
            "attachments": [self._cdn.keep(name, content) for name, content in message.files],
            "flags": form.get("flags") or 0,
            "tts": bool(form.get("tts")),
        }
        if stickers := form.get("sticker_ids"):
            wire["sticker_items"] = [self._cdn.stickers[id] for id in stickers]
        if "message_snapshots" in form:
            wire |= {name: form[name] for name in ("message_reference", "message_snapshots")}
            wire["flags"] |= _HAS_SNAPSHOT
        if answered:
            wire["type"] = _REPLY
            wire["message_reference"] = {
                "type": 0,
                "message_id": answered.id,
                **self.place(channel),
            }
            wire["referenced_message"] = {
                name: value for name, value in answered.wire.items() if name != "referenced_message"
            }
        return wire

    def _write(self, message: ChatMessage, form: Json) -> None:
        """Apply the fields that both a new message and an edit have."""
        wire = message.wire
        if "content" in form:
            wire["content"] = (form["content"] or "").strip()
        if "embeds" in form:
            embeds = [{"type": "rich", **embed} for embed in form["embeds"] or ()]
            self._embeds[message.id] = claim_uploads(embeds, wire["attachments"])
        wire["embeds"] = (
            [] if wire["flags"] & _SUPPRESS_EMBEDS else self._embeds.get(message.id, [])
        )
        if "components" in form:
            wire["components"] = claim_uploads([*(form["components"] or ())], wire["attachments"])
            for number, component in enumerate(each_component(wire["components"]), 1):
                component.setdefault("id", number)
            message.buttons = [
                Button(item.get("label", ""), item.get("custom_id", ""), item.get("url"))
                for item in buttons_in(wire["components"])
            ]
        if not wire["flags"] & _SUPPRESS_EMBEDS:
            self.previewed += previewed_links(wire["content"])
        self._mention(message, form.get("allowed_mentions"))

    def _mention(self, message: ChatMessage, allowed: Json) -> None:
        """With no `allowed_mentions` everything pings, on an edit too. Escaping does not help."""
        wire = message.wire
        if allowed is None:
            allowed = {"parse": ["users", "roles", "everyone"], "replied_user": True}

        def named(kind: str, pattern: str) -> list[str]:
            listed = [str(id) for id in allowed.get(kind) or ()]
            found = re.findall(pattern, wire["content"])
            return [id for id in found if kind in (allowed.get("parse") or ()) or id in listed]

        users = named("users", r"<@!?(\d+)>")
        if allowed.get("replied_user") and "referenced_message" in wire:
            users.append(wire["referenced_message"]["author"]["id"])
        wire["mentions"] = [user for id, user in self._guild.users.items() if id in users]
        wire["mention_roles"] = named("roles", r"<@&(\d+)>")
        wire["mention_everyone"] = bool(named("everyone", r"@(everyone|here)"))
        message.mentioned |= {*users, *(f"<@&{role}>" for role in wire["mention_roles"])}
        message.mentioned |= {f"@{word}" for word in named("everyone", r"@(everyone|here)")}
        message.pinged |= bool(users or wire["mention_roles"] or wire["mention_everyone"])

    def _describe_poll(self, poll: Json) -> Json:
        return {
            "question": poll["question"],
            "answers": [{"answer_id": n, **answer} for n, answer in enumerate(poll["answers"], 1)],
            "expiry": timestamp(self._clock.now() + poll.get("duration", 24) * 3600),
            "allow_multiselect": bool(poll.get("allow_multiselect")),
            "layout_type": 1,
            "results": {"answer_counts": [], "is_finalized": False},
        }

    def _announce(
        self, name: str, channel: Channel, message: ChatMessage, nonce: Json = None
    ) -> None:
        data = {**self.describe(message), **self.place(channel)}
        if nonce is not None:
            data["nonce"] = nonce
        if message.only_for:
            # The bot hears its own ephemeral message, which names no server.
            data.pop("guild_id", None)
        elif not channel.recipient:
            data["member"] = self._guild.describe_member(message.wire["author"])
        self._gateway.publish(name, data)
