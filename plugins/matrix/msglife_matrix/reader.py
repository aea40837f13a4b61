"""Turning a stretch of a room's timeline into events, asking the server for what it leaves out."""

from collections.abc import Awaitable, Callable
from functools import partial

from attrs import Factory, evolve, frozen

from msglife_core.sdk import Context, Event, Json, PlatformError, RareWarning, Sent, reading, words

from . import inbound
from .client import Client
from .contents import TRANSACTION

ADDRESSED = "dev.msglife.addressed"
"""Added to `Event.raw`, because finding out takes calls that `is_addressed` cannot make."""


@frozen
class Reader:
    """Adds to each event what it answers, and whether it is for the bot."""

    _client: Client
    _context: Context
    _me: str
    _require_mention: bool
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
        for raw in timeline:
            with reading(raw, events):
                if raw["sender"] == self._me:
                    continue
                if change := inbound.change_in(raw, room):
                    events.append(change)
                else:
                    name = names.get(raw["sender"], "")
                    event = inbound.to_event(raw, room, self._me, name=name, now=now)
                    events.append(await self._complete(evolve(event, is_group=is_group)))
        return events

    async def _complete(self, event: Event) -> Event:
        room = event.conversation
        if event.raw["type"] == "m.room.encrypted":
            self._warn_of_encryption(
                "Account %s cannot read messages in %r: they are end-to-end encrypted, "
                "which msglife does not support.",
                self._context.account,
                room,
            )
            return _refused(event, "it is end-to-end encrypted")
        if replaced := inbound.relation_of(event.raw).replaces:
            # A server lets anybody claim to edit any message, and an edit names no thread.
            original = await self._look_up(self._client.event, room, replaced)
            if not original or original["sender"] != event.sender.id or not original["content"]:
                return _refused(event, "it edits a message that is gone, or is somebody else's")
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
        may_read = partial(self._client.may_read, event.sender.id)
        if answered and (
            answered["sender"] == event.sender.id
            or await self._look_up(may_read, event.conversation, event.reply_to)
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


def _refused(event: Event, why: str) -> Event:
    """Only what names it, so that it cannot pass for a version of the message that it edits."""
    return Event(
        id=event.id,
        conversation=event.conversation,
        sender=event.sender,
        unreadable=why,
        raw=event.raw,
    )
