"""Turning a stretch of a room's timeline into events, asking the server for what it leaves out."""

from collections.abc import Awaitable, Callable
from functools import partial

from attrs import Factory, evolve, frozen

from msglife_core.sdk import (
    Context,
    Event,
    EventKind,
    Json,
    PlatformError,
    RareWarning,
    Sender,
    Sent,
    reading,
    words,
)

from . import bodies, changes, inbound
from .client import Client
from .contents import ENCRYPTED, TRANSACTION
from .decrypting import Decrypter
from .errors import Undecryptable
from .rooms import Rooms

ADDRESSED = "dev.msglife.addressed"
"""Added to `Event.raw`, because finding out takes calls that `is_addressed` cannot make."""


@frozen
class Reader:
    """Adds to each event what it answers, and whether it is for the bot."""

    _client: Client
    _context: Context
    _rooms: Rooms
    _decrypter: Decrypter | None
    _me: str
    _require_mention: bool
    _requested: frozenset[EventKind]
    _redactions: changes.Redactions
    _warn_of_encryption: RareWarning = Factory(RareWarning)
    _warn_of_absence: RareWarning = Factory(RareWarning)
    skips_failures: bool = False
    """Take what cannot be looked up as absent, instead of raising."""

    async def confirm_own(self, room: str, timeline: list[Json]) -> None:
        for raw in timeline:
            match raw:
                case {"sender": self._me, "event_id": str(id), "content": dict(content)}:
                    transaction = content.get(TRANSACTION)
                    if isinstance(transaction, str) and not inbound.relation_of(raw).replaces:
                        await self._context.confirm(room, transaction, Sent(id))

    async def read(
        self, room: str, timeline: list[Json], members: list[Json], now: float, *, is_group: bool
    ) -> list[Event]:
        names = inbound.display_names([*members, *timeline])
        events: list[Event] = []
        for late in self._decrypter.due(room) if self._decrypter else ():
            events += await self._read_late(room, late, now, is_group)
        for raw in timeline:
            events += await self._read(room, raw, names, now, is_group)
        return events

    def note_journalled(self, events: list[Event]) -> None:
        if self._decrypter:
            for event in events:
                self._decrypter.stop_waiting(event.conversation, event.id)

    async def _read_late(self, room: str, late: Json, now: float, is_group: bool) -> list[Event]:
        id, sender = late["event_id"], late["sender"]
        if not (raw := await self._look_up(self._client.event, room, id)):
            why = "it waited for its key, and the server no longer shows it"
            return [Event(id=id, conversation=room, sender=Sender(sender), unreadable=why)]
        read = await self._read(room, raw, {sender: late["name"]}, now, is_group)
        # Under its own id even if it is malformed, or it would wait for ever.
        return [evolve(event, id=id, conversation=room) for event in read]

    async def _read(
        self, room: str, raw: Json, names: dict[str, str], now: float, is_group: bool
    ) -> list[Event]:
        events: list[Event] = []
        with reading(raw, events):
            name = names.get(raw["sender"], "")
            if raw["type"] == "m.room.member" and "state_key" in raw:
                change = changes.membership(raw, room, self._me, name, now)
                return [] if change.sender.id == self._me else [evolve(change, is_group=is_group)]
            if raw["sender"] == self._me:
                return []
            if raw["type"] == "m.room.encryption" and EventKind.OTHER not in self._requested:
                return []
            if raw["type"] == "m.room.redaction":
                return [evolve(self._redactions.read(raw, room, now), is_group=is_group)]
            if event := await self._message(room, raw, name, now):
                return [await self._complete(evolve(event, is_group=is_group))]
        return events

    async def _message(self, room: str, raw: Json, name: str, now: float) -> Event | None:
        """None while it waits for its key."""
        event = self._to_event(room, raw, name, now)
        if raw["type"] != ENCRYPTED:
            # A server can write any member's name on a message in the clear. Clients encrypt
            # no reaction and no change to the room, though.
            is_doubtful = self._decrypter and self._rooms.was_encrypted_before(room, raw)
            is_change = event.kind is EventKind.OTHER and "state_key" in raw
            return _vouched(event, raw["type"] == changes.REACTION or is_change or not is_doubtful)
        if not raw["content"]:
            return event
        if not self._decrypter:
            self._warn_of_encryption(
                "Account %s cannot read messages in %r: they are end-to-end encrypted. Give it a "
                "passphrase, and install msglife-matrix's `encryption` extra.",
                self._context.account,
                room,
            )
            return _refused(event, "it is end-to-end encrypted")
        try:
            read = await self._decrypter.read(room, raw, name, skips_failures=self.skips_failures)
        except Undecryptable as error:
            return _refused(event, str(error))
        if not read:
            return None
        plain, is_verified = read
        return _vouched(self._to_event(room, plain, name, now), is_verified)

    def _to_event(self, room: str, raw: Json, name: str, now: float) -> Event:
        if raw["type"] == changes.REACTION:
            return changes.reaction(raw, room, Sender(raw["sender"], name), now)
        if raw["type"] not in (*bodies.TYPES, ENCRYPTED):
            return changes.other(raw, room, Sender(raw["sender"], name), now)
        return inbound.to_event(raw, room, self._me, name=name, now=now)

    async def _placed(self, reaction: Event) -> Event:
        if EventKind.REACTION in self._requested:
            room, id = reaction.conversation, reaction.message_id or ""
            if target := await self._look_up(self._client.event, room, id):
                reaction = evolve(reaction, thread=inbound.relation_of(target).thread)
            self._redactions.remember(reaction)
        return reaction

    async def _complete(self, event: Event) -> Event:
        room = event.conversation
        if event.unreadable or event.kind is EventKind.OTHER:
            return event
        if event.kind is EventKind.REACTION:
            return await self._placed(event)
        if replaced := inbound.relation_of(event.raw).replaces:
            # A server lets anybody claim to edit any message, and an edit names no thread.
            original = await self._look_up(self._client.event, room, replaced)
            if not original or original["sender"] != event.sender.id or not original["content"]:
                return _refused(event, "it edits a message that is gone, or is somebody else's")
            if original["type"] == ENCRYPTED and not event.sender.is_verified:
                return _refused(event, "it edits an encrypted message, and is not verified")
            relation = inbound.relation_of(original)
            event = evolve(event, thread=relation.thread, reply_to=relation.reply_to)
        if inbound.is_notice(event.raw) or not (event.text or event.media):
            # Matrix forbids answering a notice. Core asks whether it is addressed only in a group.
            return evolve(event, is_group=True, raw={**event.raw, ADDRESSED: False})
        answered = event.reply_to and await self._look_up(self._client.event, room, event.reply_to)
        is_addressed = await self._is_addressed(event, answered)
        quoted = await self._quoted(event, answered)
        return evolve(event, quoted=quoted, raw={**event.raw, ADDRESSED: is_addressed})

    async def _quoted(self, event: Event, answered: Json) -> str:
        """A server lets anybody answer any id, also one from a time that is hidden from them."""
        if not event.reply_to:
            return ""
        is_encrypted = bool(answered) and answered["type"] == ENCRYPTED
        may_read = partial(self._client.may_read, event.sender.id, is_encrypted=is_encrypted)
        if is_encrypted and self._decrypter and event.sender.is_verified:
            answered = self._decrypter.look_at(event.conversation, answered)
        if (
            answered
            and answered["type"] != ENCRYPTED
            and (
                answered["sender"] == event.sender.id
                or await self._look_up(may_read, event.conversation, event.reply_to)
            )
        ):
            return inbound.summary(answered)
        # Left empty, it would be filled from the store.
        return words.unsupported("an earlier message")

    async def _is_addressed(self, event: Event, answered: Json) -> bool:
        if not (event.is_group and self._require_mention):
            return True
        if inbound.mentions(event.raw, self._me) or self._is_ours(answered):
            return True
        if not event.thread:
            return False
        room = event.conversation
        if self._is_ours(await self._look_up(self._client.event, room, event.thread)):
            return True
        # Not the root's `current_user_participated`: once asked, Synapse goes on saying no.
        replies = await self._look_up(self._client.latest_in_thread, room, event.thread)
        return any(map(self._is_ours, replies or ()))

    def _is_ours(self, event: Json) -> bool:
        return bool(event) and event["sender"] == self._me

    async def _look_up(
        self, ask: Callable[[str, str], Awaitable[Json]], room: str, event_id: str
    ) -> Json:
        try:
            return await ask(room, event_id)
        except PlatformError as error:
            if not self.skips_failures:
                raise
            self._warn_of_absence(
                "Event %r in %r cannot be read, and is taken as absent: %s", event_id, room, error
            )
            return None


def _vouched(event: Event, is_verified: bool) -> Event:
    return evolve(event, sender=evolve(event.sender, is_verified=is_verified))


def _refused(event: Event, why: str) -> Event:
    """Only what names it, so that it cannot pass for a version of the message that it edits."""
    return Event(
        id=event.id,
        conversation=event.conversation,
        sender=event.sender,
        unreadable=why,
        raw=event.raw,
    )
