"""The messages of a webhook as msglife's events."""

from collections.abc import Iterable, Iterator

from attrs import evolve

from msglife_core.sdk import Event, EventKind, Json, Sender

from . import chats, content

# These come as unsupported messages, though the person has said nothing.
_NOT_SPEECH = ("pin", "keep_in_chat", "poll_update", "reaction")


def event_of(message: Json, contacts: Json, *, prefer_phone: bool) -> Event:
    event = _envelope(message, contacts, prefer_phone)
    match message:
        case {"type": "revoke"}:
            original = str(message["revoke"]["original_message_id"])
            return evolve(event, kind=EventKind.DELETED, message_id=original)
        case {"type": "reaction"}:
            emoji, target = message["reaction"].get("emoji"), str(message["reaction"]["message_id"])
            return evolve(
                event,
                kind=EventKind.REACTION,
                text=emoji or "",
                message_id=target,
                is_removal=not emoji,
            )
        case {"type": "edit"}:
            original = str(message["edit"]["original_message_id"])
            edited = _with_content(event, message["edit"]["message"])
            return evolve(edited, kind=EventKind.EDIT, message_id=original)
        case {"type": "unsupported", "unsupported": {"type": name}} if name in _NOT_SPEECH:
            return evolve(event, kind=EventKind.OTHER, text=name)
        case {"type": "system" | "request_welcome" | "user_preferences" | "calls" as name} | {
            "interactive": {"type": "call_permission_reply" as name}
        }:
            return evolve(event, kind=EventKind.OTHER, text=name)
    if (choice := content.choice_of(message)) is not None:
        return evolve(event, kind=EventKind.CLICK, text=choice, message_id=_answered_id(message))
    return evolve(_with_content(event, message), message_id=event.id)


def preference_as_message(preference: dict[str, Json]) -> dict[str, Json]:
    """A person's choice about marketing, which comes with no id and names them in its own way."""
    phone, user_id, at = map(preference.get, ("wa_id", "user_id", "timestamp"))
    return {
        "id": f"preference:{user_id or phone}:{at}:{preference.get('value')}",
        "from": phone,
        "from_user_id": user_id,
        "timestamp": at,
        "type": "user_preferences",
        "user_preferences": preference,
    }


def call_as_message(call: dict[str, Json]) -> dict[str, Json]:
    """A call's beginning or end, without the session's description, which holds its keys."""
    side = "to" if call.get("direction") == "BUSINESS_INITIATED" else "from"
    return {
        "id": f"call:{call.get('id')}:{call.get('event')}",
        "from": call.get(side),
        "from_user_id": call.get(f"{side}_user_id"),
        "timestamp": call.get("timestamp"),
        "type": "calls",
        "calls": {name: value for name, value in call.items() if name != "session"},
    }


def oversized_files(statuses: Iterable[Json]) -> Iterator[dict[str, Json]]:
    """A person's file that is too large may come as a failed status, and not as a message."""
    for status in statuses:
        match status:
            case {"errors": [{"code": content.FILE_NOT_TAKEN, "title": str(title)}, *_]} if (
                "too big" in title and "biz_opaque_callback_data" not in status
            ):
                phone, user_id = status.get("recipient_id"), status.get("recipient_user_id")
                if status.get("recipient_type") != "group":
                    yield status | {"type": "unsupported", "from": phone, "from_user_id": user_id}


def _with_content(event: Event, message: Json) -> Event:
    text, media = content.text_of(message), content.media_of(message)
    return evolve(event, text=text, media=media, reply_to=_answered_id(message))


def _answered_id(message: Json) -> str | None:
    id = (message.get("context") or {}).get("id")
    return str(id) if id else None


def _envelope(message: Json, contacts: Json, prefer_phone: bool) -> Event:
    contact = _contact_of(message, contacts)
    # The notice of a new number has no contact, and only here the person's new id.
    new_id = (message.get("system") or {}).get("user_id")
    person = chats.person_of(
        message.get("from") or contact.get("wa_id"),
        message.get("from_user_id") or contact.get("user_id") or new_id,
        prefer_phone=prefer_phone,
    )
    profile, group = contact.get("profile") or {}, message.get("group_id")
    return Event(
        id=str(message["id"]),
        conversation=chats.GROUP + group if group else person,
        sender=Sender(person, str(profile.get("name") or profile.get("username") or "")),
        is_group=bool(group),
        sent_at=int(message["timestamp"]),
        raw={**message, "contact": contact},
    )


def _contact_of(message: Json, contacts: Json) -> Json:
    """One webhook can hold several people's messages."""
    names = {"user_id": message.get("from_user_id"), "wa_id": message.get("from")}
    for key, name in names.items():
        for contact in contacts:
            if name and contact.get(key) == name:
                return contact
    # A Brazilian or Mexican number may be spelt differently in the two.
    is_only = len(contacts) == 1 and not (names["user_id"] and contacts[0].get("user_id"))
    return contacts[0] if is_only else {}
