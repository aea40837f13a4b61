"""Teams' activities as msglife's events."""

import hashlib
import json
from datetime import UTC, datetime
from typing import TypedDict

from attrs import evolve

from msglife_core.sdk import Event, EventKind, Json, Sender, read_events, words

from . import addresses, cards, content

CARD_ACTION = "adaptiveCard/action"
# Whoever has that link can fetch the file.
_SECRET = "downloadUrl"


class Route(TypedDict):
    """What core keeps of an event for the channel: how to answer it, and whether to."""

    service_url: str
    private_to: str | None
    """Who wrote to the bot unseen by the rest of the group, and alone may see the answer."""
    is_addressed: bool


def event_of(activity: Json, service_url: str) -> Event:
    (event,) = read_events(lambda it: _event(it, service_url), [activity], secrets=[_SECRET])
    return event


def _event(activity: Json, service_url: str) -> Event:
    event = _envelope(activity, service_url)
    match activity:
        case {"type": "message", "value": value} if value is not None:
            return _click(event, activity, value)
        case {"type": "invoke", "name": "suggestedActions/submit", "value": value}:
            return _click(event, activity, value)
        case {"type": "invoke", "name": name} if name == CARD_ACTION:
            action = activity["value"]["action"]
            # A card that refreshes itself calls the bot with nobody clicking.
            is_click = activity["value"].get("trigger") != "automatic"
            value = action.get("data") or action.get("verb")
            return _click(event, activity, value) if is_click else event
        case {"type": "messageDelete"}:
            return evolve(event, kind=EventKind.EDIT, message_id=str(activity["id"]))
        case {"type": "message" | "messageUpdate" as kind}:
            sent = content.content_of(activity, service_url)
            return evolve(
                event,
                kind=EventKind.MESSAGE if kind == "message" else EventKind.EDIT,
                message_id=str(activity["id"]),
                text=sent.text,
                media=sent.media,
                reply_to=(sent.answers.id or None) if sent.answers else None,
                quoted=sent.answers.text if sent.answers else "",
            )
    return event


def _envelope(activity: Json, service_url: str) -> Event:
    """An event with no content yet. Left so, it is recorded as dropped."""
    place, author, bot = activity["conversation"], activity["from"], activity["recipient"]
    conversation, thread = addresses.split_thread(place["id"])
    kind = place.get("conversationType")
    is_group = kind != "personal" if kind else not conversation.startswith("a:")
    is_private = is_group and bot.get("isTargeted") is True
    is_named = content.mentions_of_bot(activity) or content.quotes_bot(activity)
    return Event(
        id=f"{conversation}/{_identity(activity)}",
        conversation=conversation,
        thread=thread,
        sender=_sender(author),
        is_group=is_group,
        is_own=author["id"] == bot["id"],
        sent_at=_seconds(activity.get("timestamp")),
        route=Route(
            service_url=service_url,
            private_to=author["id"] if is_private else None,
            is_addressed=bool(is_private or is_named),
        ),
        raw=_without_secrets(activity),
    )


def _identity(activity: Json) -> str:
    """A message's edits and its deletion have its id, and some notices have none."""
    kind, id = activity["type"], activity.get("id")
    if kind in ("message", "invoke") and id:
        return f"{kind}/{id}"
    version = json.dumps([activity.get(name) for name in ("timestamp", "text", "channelData")])
    return f"{kind}/{id}/{hashlib.sha256(version.encode()).hexdigest()[:16]}"


def _sender(author: Json) -> Sender:
    id, name = author["id"], author.get("name") or ""
    if addresses.is_bot(id) or "bot" in (author.get("role"), author.get("type")):
        return Sender(id, name, is_bot=True)
    # A meeting's anonymous guest has not signed in, and chose their own name.
    person = (author.get("aadObjectId") or "").lower()
    return Sender(person or id, name, is_verified=bool(person))


def _click(event: Event, activity: Json, value: Json) -> Event:
    match value:
        case {cards.VALUE_KEY: str(text)} | str(text):
            pass
        case _:
            # A native card's data, with what was typed into its fields.
            data = json.dumps(value, ensure_ascii=False) if value not in ({}, None) else ""
            text = words.join(activity.get("text") or "", data)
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


def _without_secrets(activity: Json) -> Json:
    def cleaned(attachment: Json) -> Json:
        match attachment:
            case {"content": dict(details)} if _SECRET in details:
                return attachment | {"content": {k: v for k, v in details.items() if k != _SECRET}}
        return attachment

    attachments = activity.get("attachments")
    return activity | {"attachments": list(map(cleaned, attachments))} if attachments else activity
