"""Teams' activities as msglife's events."""

import hashlib
import json
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from typing import TypedDict

from attrs import evolve

from msglife_core.sdk import Event, EventKind, Json, Sender, read_events, words

from . import addresses, cards, content, credentials, reactions
from .files import Links

CARD_ACTION = "adaptiveCard/action"


class Route(TypedDict):
    """What core keeps of an event for the channel: how to answer it, and whether to."""

    service_url: str
    private_to: str | None
    """Teams' own id for the person whom `Part.only_for` names."""
    is_addressed: bool


def events_of(activity: Json, service_url: str, links: Links) -> list[Event]:
    """The events in an activity. There is always at least one."""

    def read(activity: Json) -> list[Event]:
        event = _envelope(activity, service_url)
        ref_to = partial(links.ref, service_url=service_url)
        changes = [evolve(e, id=f"{e.id}/{n}") for n, e in enumerate(_changes(event, activity))]
        return changes or [_event(event, activity, ref_to)]

    return read_events(read, [activity], secrets=credentials.KEYS)


def _changes(event: Event, activity: Json) -> Iterator[Event]:
    """An event for each reaction and each member that the activity lists."""
    for change, is_removal in (("Removed", True), ("Added", False)):
        changed = evolve(event, is_removal=is_removal)
        if activity["type"] == "messageReaction":
            for reaction in activity.get(f"reactions{change}") or ():
                emoji, target = reactions.emoji_of(reaction["type"]), str(activity["replyToId"])
                yield evolve(changed, kind=EventKind.REACTION, text=emoji, message_id=target)
        elif activity["type"] == "conversationUpdate":
            for account in activity.get(f"members{change}") or ():
                member = None if account["id"] == activity["recipient"]["id"] else _sender(account)
                yield evolve(changed, kind=EventKind.MEMBERSHIP, member=member)


def _event(event: Event, activity: Json, ref_to: content.RefMaker) -> Event:
    notice = (activity.get("channelData") or {}).get("eventType")
    match activity:
        case {"type": "message", "value": value} if value is not None:
            return _click(event, activity, value)
        case {"type": "invoke", "name": "suggestedActions/submit", "value": value}:
            return _click(event, activity, value)
        # A card that refreshes itself calls the bot with nobody clicking.
        case {"type": "invoke", "name": name, "value": value} if (
            name == CARD_ACTION and value.get("trigger") != "automatic"
        ):
            action = value["action"]
            return _click(event, activity, action.get("data"), action.get("verb"))
        case {"type": "messageDelete"}:
            return evolve(event, kind=EventKind.DELETED, message_id=str(activity["id"]))
        # A message that is restored comes without its words.
        case {"type": "message" | "messageUpdate" as kind} if notice != "undeleteMessage":
            sent = content.content_of(activity, ref_to)
            return evolve(
                event,
                kind=EventKind.MESSAGE if kind == "message" else EventKind.EDIT,
                message_id=str(activity["id"]),
                text=sent.text,
                media=sent.media,
                reply_to=(sent.answers.id or None) if sent.answers else None,
                quoted=sent.answers.text if sent.answers else "",
                is_command=event.is_private and sent.text.startswith("/"),
            )
    name = activity.get("name") or notice or activity["type"]
    return evolve(event, kind=EventKind.OTHER, text=name)


def _envelope(activity: Json, service_url: str) -> Event:
    """An event with no content yet."""
    place, author, bot = activity["conversation"], activity["from"], activity["recipient"]
    conversation, thread = addresses.split_thread(place["id"])
    kind = place.get("conversationType")
    is_group = kind != "personal" if kind else not conversation.startswith("a:")
    is_private = is_group and (bot.get("isTargeted") is True or _is_private_click(activity))
    is_named = content.mentions_of_bot(activity) or content.quotes_bot(activity)
    return Event(
        id=f"{conversation}/{_identity(activity)}",
        conversation=conversation,
        thread=thread,
        sender=_sender(author),
        is_group=is_group,
        is_private=is_private,
        is_own=author["id"] == bot["id"],
        sent_at=_seconds(activity.get("timestamp")),
        route=Route(
            service_url=service_url,
            private_to=author["id"] if is_private else None,
            is_addressed=bool(is_named),
        ),
        raw=credentials.removed_from(activity),
    )


def _is_private_click(activity: Json) -> bool:
    """Microsoft does not say that a click on a targeted card is targeted, so its button does."""
    value = activity.get("value")
    return isinstance(value, dict) and cards.PRIVATE_KEY in value


def _identity(activity: Json) -> str:
    """A message's edits and its deletion have its id, and some notices have none."""
    kind, id = activity["type"], activity.get("id")
    if kind in ("message", "invoke") and id:
        return f"{kind}/{id}"
    names = ("timestamp", "from", "text", "channelData", "reactionsAdded", "reactionsRemoved")
    version = json.dumps([activity.get(name) for name in names])
    return f"{kind}/{id}/{hashlib.sha256(version.encode()).hexdigest()[:16]}"


def _sender(author: Json) -> Sender:
    id, name = author["id"], author.get("name") or ""
    if addresses.is_bot(id) or "bot" in (author.get("role"), author.get("type")):
        return Sender(id, name, is_bot=True)
    # A meeting's anonymous guest has not signed in, and chose their own name.
    person = (author.get("aadObjectId") or "").lower()
    return Sender(person or id, name, is_verified=bool(person))


def _click(event: Event, activity: Json, value: Json, verb: str | None = None) -> Event:
    """Buttons of `Action.Execute` may differ in nothing but their `verb`."""
    match value:
        case {cards.VALUE_KEY: str(text)}:
            pass
        case str(text) if not verb:
            pass
        case _:
            # A native card's data, with what was typed into its fields.
            data = json.dumps(value, ensure_ascii=False) if value not in ({}, None) else ""
            text = words.join(verb or activity.get("text") or "", data)
    card = activity.get("replyToId")
    return evolve(
        event,
        kind=EventKind.CLICK,
        text=text or words.note("Button"),
        message_id=str(card) if card else None,
    )


def _seconds(timestamp: str | None) -> float | None:
    try:
        moment = datetime.fromisoformat(timestamp or "")
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
