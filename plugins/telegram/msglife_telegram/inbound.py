"""Telegram's updates as events."""

from collections.abc import Collection, Iterable
from typing import Any

from attrs import evolve

from msglife_core.sdk import Event, EventKind, Identity, Json, read_events

from . import content, happenings, pastes
from .attachments import media_of

_MESSAGE_UPDATES = {
    "message": EventKind.MESSAGE,
    "channel_post": EventKind.MESSAGE,
    "edited_message": EventKind.EDIT,
    "edited_channel_post": EventKind.EDIT,
}
_ALWAYS_WANTED = [*_MESSAGE_UPDATES, "callback_query", "stopped_message_generation"]

_DAY = 24 * 3600
_EDITABLE_FOR = 2 * _DAY
# Core compares an edit with the last version for this long.
_COMPARABLE_FOR = 30 * _DAY
_CLOCK_ERROR = 300


def allowed_updates(kinds: Collection[EventKind]) -> list[str]:
    """Sent with every subscription, since Telegram otherwise keeps whatever was asked for last."""
    return _ALWAYS_WANTED + happenings.updates_for(kinds)


def events_of(updates: Iterable[Json], bot: Identity | None, since: float = 0) -> list[Event]:
    """Messages from before `since` are history."""
    return read_events(lambda update: _event_of(update, bot, since), updates)


def date_of(update: Json) -> int | None:
    """When it happened, in whole seconds by Telegram's clock. A click does not say."""
    message = _message_of(update)
    date = message.get("edit_date") or message.get("date") if isinstance(message, dict) else None
    return date if isinstance(date, int) else None


def query_of(click: Event) -> str:
    """The id by which a click is answered."""
    return click.id.removeprefix("click:")


def opens_with_mention(update: Json) -> bool:
    """Whether reading the update may take the bot's name."""
    match _message_of(update):
        case {"text": str(text)} | {"caption": str(text)}:
            return text.startswith("@")
        case {"rich_message": _}:
            return True
    return False


def is_addressed(event: Event, bot: Identity, *, require_mention: bool) -> bool:
    """With privacy mode off, or as an administrator, a bot is sent all that a group says."""
    if not (message := _message_of(event.raw)):
        return True
    if command := content.COMMAND.match(content.typed_text(message)):
        return (command["bot"] or bot.name).lower() == bot.name.lower()
    answered = content.replied_to(message).get("from", {})
    return (
        not require_mention
        or str(answered.get("id")) == bot.id
        or any(content.mentions_of(bot, message))
    )


def _event_of(update: Json, bot: Identity | None, since: float) -> Event | list[Event]:
    # A click in inline mode or a game has no chat that awaits an answer.
    if (query := update.get("callback_query")) and "message" in query and "data" in query:
        return _click(query, update)
    for field, kind in _MESSAGE_UPDATES.items():
        if message := update.get(field):
            id, sender = _id_of(message, kind, update), _sender_of(message)
            if kind is EventKind.EDIT and not _may_be_rewritten(message, since):
                # Core drops it. If it named its message, that would count as deleted.
                return evolve(_event_about(message, id, kind, sender, update), message_id=None)
            said = _content_of(message, kind, bot)
            event = _event_about(message, id, kind, sender, update, **said)
            is_notice = not said and kind is EventKind.MESSAGE
            return happenings.in_notice(event, message, bot) if is_notice else event
    return happenings.read(update)


def _id_of(message: Json, kind: EventKind, update: Json) -> str:
    # Not the update's id, which starts anew after an idle week and may then repeat.
    identity = f"{message['chat']['id']}:{message['message_id']}:{date_of(update)}"
    if "ephemeral_message_id" in message:
        identity += f":ephemeral:{update['update_id']}"
    return f"{identity}:edit:{update['update_id']}" if kind is EventKind.EDIT else identity


def _sender_of(message: Json) -> Json:
    # Behind a `sender_chat`, `from` is a stand-in that all anonymous senders share.
    return message.get("sender_chat") or message.get("from") or message["chat"]


def _content_of(message: Json, kind: EventKind, bot: Identity | None) -> dict[str, Any]:
    """The fields of `Event` that hold what was said."""
    text, media = content.text_of(message, bot), media_of(message)
    if not (text or media):
        return {}  # A notice, which may be given as a reply to the message that it is about.
    replied_to, gap = content.replied_to(message), pastes.gap_after(message)
    return {
        "text": text + (gap or ""),
        "continues": gap is not None,
        "reply_to": str(replied_to["message_id"]) if replied_to.get("message_id") else None,
        "quoted": content.quoted_by(message),
        "media": media,
        "album": message.get("media_group_id") if kind is EventKind.MESSAGE else None,
    }


def _may_be_rewritten(message: Json, since: float) -> bool:
    """A reaction can come as an edit, which core can tell only if it knows the last version."""
    if "location" in message:
        return False  # A live location is edited at every step.
    if message["date"] < since - _CLOCK_ERROR:
        return False
    # Administrators there, and anybody with a checklist, can edit at any time.
    is_unlimited = message["chat"]["type"] in ("supergroup", "channel") or "checklist" in message
    age: float = message.get("edit_date", 0) - message["date"]
    return age <= (_COMPARABLE_FOR if is_unlimited else _EDITABLE_FOR + _CLOCK_ERROR)


def _click(query: Json, update: Json) -> Event:
    id, sender = f"click:{query['id']}", query["from"]
    return _event_about(query["message"], id, EventKind.CLICK, sender, update, text=query["data"])


def _event_about(
    message: Json, id: str, kind: EventKind, sender: Json, update: Json, **said: Any
) -> Event:
    chat = message["chat"]
    conversation, is_group = str(chat["id"]), chat["type"] != "private"
    if topic := message.get("direct_messages_topic"):
        conversation += f"/{topic['topic_id']}"
        # The channel's administrators write there too, and mean the person rather than the bot.
        is_group = sender["id"] != topic["topic_id"]
    # An ephemeral message has no id in the chat, and can be answered only by its own.
    is_private = "ephemeral_message_id" in message
    if is_private and kind is EventKind.CLICK:
        said["route"] = {"callback_query_id": update["callback_query"]["id"]}
    elif is_private:
        said["route"] = {"ephemeral_message_id": message["ephemeral_message_id"]}
    return Event(
        id=id,
        kind=kind,
        conversation=conversation,
        sender=happenings.sender_from(sender),
        message_id=None if is_private else str(message["message_id"]),
        # Outside forums a chain of replies has a thread id too, which cannot be sent to.
        thread=str(message["message_thread_id"]) if message.get("is_topic_message") else None,
        is_group=is_group,
        is_private=is_private,
        sent_at=date_of(update),
        raw=update,
        **said,
    )


def _message_of(update: Json) -> Json:
    for field in _MESSAGE_UPDATES:
        if field in update:
            return update[field]
    return None
