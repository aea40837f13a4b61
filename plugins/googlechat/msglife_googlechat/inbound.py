"""Chat's events as msglife's."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from datetime import datetime

from attrs import evolve

from msglife_core.sdk import Event, EventKind, Json, Sender, read_events, words

from . import content
from .interaction import CREDENTIALS, Interaction


def events_of(payloads: Iterable[Json], *, reply_in_thread: bool) -> list[Event]:
    """In the order in which they happened, which Pub/Sub does not keep."""

    def read(payload: Json) -> Iterator[Event]:
        interaction = Interaction.of(payload)
        event = _envelope(interaction, reply_in_thread)
        if interaction.type in ("ADDED_TO_SPACE", "REMOVED_FROM_SPACE"):
            yield from _membership(event, interaction)
        else:
            yield _event(event, interaction)

    events = read_events(read, payloads, secrets=CREDENTIALS)
    return sorted(events, key=lambda event: event.sent_at or 0)


def is_addressed(event: Event) -> bool:
    """Chat passes on only what is meant for the app, and links that it has asked to preview."""
    interaction = Interaction.of(event.raw)
    message = interaction.message
    is_link_preview = interaction.type == "MESSAGE" and "matchedUrl" in message
    return not is_link_preview or bool(content.apps_mentioned(message))


def seconds_of(timestamp: Json) -> float | None:
    match timestamp:
        case str():
            return datetime.fromisoformat(timestamp).timestamp()
        case {"seconds": seconds}:
            return float(seconds) + float(timestamp.get("nanos", 0)) / 1e9
    return None


def _membership(event: Event, interaction: Interaction) -> list[Event]:
    """A mention or a command can add the app, and then comes with that news."""
    said = [_with_message(event, interaction)] if interaction.message else []
    news = evolve(
        event,
        kind=EventKind.MEMBERSHIP,
        is_removal=interaction.type == "REMOVED_FROM_SPACE",
        is_private=False,
        sent_at=said[0].sent_at if said else event.sent_at,
    )
    return [news, *said]


def _event(event: Event, interaction: Interaction) -> Event:
    message, command = interaction.message, interaction.details.get("appCommandMetadata") or {}
    match interaction.type, command.get("appCommandType"):
        case "CARD_CLICKED", _ if interaction.details.get("dialogEventType") != "CANCEL_DIALOG":
            text = content.click_of(interaction)
            return evolve(event, kind=EventKind.CLICK, text=text, message_id=message.get("name"))
        case "APP_COMMAND", "MESSAGE_ACTION":
            # The message is the one whose menu was used, and may be anybody's.
            return evolve(
                event,
                text=_command(command),
                reply_to=message.get("name"),
                quoted=content.text_of(message),
                media=content.media_of(message),
            )
        case "APP_COMMAND", type if type == "QUICK_COMMAND" or not message:
            return evolve(event, text=_command(command))
        case "MESSAGE" | "APP_COMMAND", _:
            return _with_message(event, interaction)
    name = interaction.details.get("dialogEventType") or interaction.type
    return evolve(event, kind=EventKind.OTHER, text=name)


def _envelope(interaction: Interaction, reply_in_thread: bool) -> Event:
    """An event with no content yet."""
    space, message = interaction.space, interaction.message
    user = interaction.user or message["sender"]
    is_direct = not space or space.get("singleUserBotDm") or space.get("type") == "DM"
    # Events have no id. One that comes again has the same time, to the microsecond.
    essence = [interaction.type, interaction.time, user["name"], space.get("name")]
    essence += [message.get("name"), interaction.common.get("parameters")]
    return Event(
        id=hashlib.sha256(json.dumps(essence, sort_keys=True).encode()).hexdigest()[:32],
        conversation=space.get("name") or user["name"],
        sender=Sender(user["name"], user.get("displayName", ""), is_bot=user.get("type") == "BOT"),
        # A command that others cannot see begins no thread.
        thread=_thread(interaction, reply_in_thread and not interaction.is_command),
        is_group=not is_direct,
        is_private=interaction.is_private and not is_direct,
        sent_at=seconds_of(interaction.time),
        raw=interaction.raw,
    )


def _thread(interaction: Interaction, reply_in_thread: bool) -> str | None:
    """Every message has a thread, but outside named spaces people talk at the top level."""
    space, message = interaction.space, interaction.message
    is_named = space.get("spaceType", space.get("type")) in ("SPACE", "ROOM")
    has_threads = space.get("spaceThreadingState") != "UNTHREADED_MESSAGES"
    is_by_topic = space.get("spaceThreadingState") == "GROUPED_MESSAGES"
    # An event with no message, such as a quick command, has a thread only if it was given in one.
    wants_thread = reply_in_thread or not message
    if message.get("threadReply") or is_by_topic or (is_named and has_threads and wants_thread):
        thread = message.get("thread") or interaction.details.get("thread") or {}
        return thread.get("name") or None
    return None


def _with_message(event: Event, interaction: Interaction) -> Event:
    message = interaction.message
    reply_to, quoted = content.quotation_in(message)
    return evolve(
        event,
        # The message that adds the app to a space may come in two events.
        id=message["name"],
        message_id=message["name"],
        text=content.text_of(message),
        media=content.media_of(message),
        reply_to=reply_to,
        quoted=quoted,
        is_command=interaction.is_command and event.is_group,
        sent_at=seconds_of(message.get("createTime")) or event.sent_at,
    )


def _command(metadata: Json) -> str:
    """Chat tells only the number of a command that was chosen from a menu."""
    return words.note("Command", int(metadata["appCommandId"]))
