"""Making an event of a row."""

import re

from attrs import evolve, frozen

from msglife_core.sdk import Context, Event, EventKind, Sender, words

from . import content
from .cards import read_cards
from .cursor import CLOCK_SLACK
from .database import Database
from .files import media_of
from .mac import Mac
from .rows import Row
from .settings import Settings
from .stored_text import typed_text

# The second is iMessage by satellite. A chat's GUID says `any` if it mixes services.
_APPLES_SERVICES = ("iMessage", "iMessageLite")
_APPLES_CHATS = (*_APPLES_SERVICES, "any")
# A letter that would continue a name. Chinese, Japanese and Korean put no space after one.
_LETTER = r"[^\W\u3040-\ud7a3]"


@frozen
class Reader:
    """Asks the Mac for what a row does not say itself."""

    _mac: Mac
    _database: Database
    _settings: Settings
    _context: Context

    async def event(self, row: Row, *, is_twin: bool) -> Event:
        if row.conversation is None:
            raise ValueError("the row is in no chat")
        # A Send Later to oneself is heard when it arrives, as a received row.
        is_scheduled = row.is_from_me and row.mark.at > self._context.clock.now() + CLOCK_SLACK
        is_own = is_twin or row.is_outgoing or is_scheduled
        event = Event(
            id=row.guid,
            conversation=row.conversation,
            sender=Sender(
                row.sender,
                str(row.wire.get("sender_name") or ""),
                is_bot=row.sender in self._settings.bots,
                is_verified=row.is_from_me or await self._came_through_apple(row),
            ),
            is_group=row.is_group,
            is_own=is_own,
            sent_at=row.mark.at,
            route={"chat_guid": row.wire.get("chat_guid"), "answers_bot": False},
            raw=row.wire,
        )
        if row.is_tapback:
            # In the self-chat nothing tells the bot's from the person's.
            return _tapback(row, evolve(event, is_own=is_own or row.is_self_chat))
        if content.is_vote(row):
            return evolve(event, kind=EventKind.OTHER, text="vote")
        event = evolve(
            event,
            text=row.text,
            message_id=row.guid,
            reply_to=row.thread or None,
            media=media_of(row),
        )
        if is_own:
            return event
        text = await self._text(row)
        return evolve(
            event,
            text=text,
            # A reply that was unsent keeps its thread.
            quoted=await self._quoted(row) if text or row.attachments else "",
            route={**event.route, "answers_bot": await self._answers_bot(row, row.conversation)},
        )

    async def _came_through_apple(self, row: Row) -> bool:
        """Apple signs in the sender of an iMessage. An SMS, MMS or RCS can bear any number."""
        if str(row.wire.get("chat_guid")).partition(";")[0] not in _APPLES_CHATS:
            return False
        # One chat can hold messages of several services, and imsg's rows do not name theirs.
        status = await self._database.status(row.guid)
        return status is not None and status.service in _APPLES_SERVICES

    async def _text(self, row: Row) -> str:
        names = sorted(self._settings.names, key=len, reverse=True)
        typed = words.without_mention(row.text, *(f"@{name}" for name in names), *names)
        cards = await read_cards(row, self._mac)
        return words.join(typed if typed.strip() else "", *content.notes(row), *cards)

    async def _quoted(self, row: Row) -> str:
        # If the thread's first message is gone, imsg gives the words of `reply_to_guid` instead.
        quoted = row.wire.get("reply_to_text")
        if quoted and row.thread and await self._database.status(row.thread):
            return typed_text(quoted).strip()
        return ""

    async def _answers_bot(self, row: Row, conversation: str) -> bool:
        """Whether it is in a thread that the bot began or has answered in."""
        if not (row.is_group and row.thread):
            return False
        sent = {id.lower() for id in await self._context.receipted_ids(conversation)}
        if row.thread.lower() in sent:
            return True
        chat = await self._database.chat(conversation) if sent else None
        latest = await self._database.latest(chat) if chat else []
        return any(other.thread == row.thread and other.guid.lower() in sent for other in latest)


def _tapback(row: Row, event: Event) -> Event:
    match row.wire:
        case {"reaction_emoji": str(emoji), "reacted_to_guid": str(target)} if emoji and target:
            is_removal = row.wire.get("is_reaction_add") is False
            return evolve(
                event, kind=EventKind.REACTION, text=emoji, message_id=target, is_removal=is_removal
            )
    # One that imsg cannot read, such as a sticker.
    return evolve(event, kind=EventKind.OTHER, text="tapback")


def is_addressed(event: Event, settings: Settings) -> bool:
    if not settings.require_mention or event.route["answers_bot"]:
        return True
    # From the row, since the event's text has lost a leading name and gained words of ours.
    typed = Row.parse(event.raw, settings.region).text
    mentions = (rf"(?<!{_LETTER}){re.escape(name)}(?!{_LETTER})" for name in settings.names)
    return any(re.search(mention, typed, re.IGNORECASE) for mention in mentions)
