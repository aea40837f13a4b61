"""What happens to a group, as msglife's events."""

import hashlib
import json
from collections.abc import Iterator

from attrs import evolve

from msglife_core.sdk import Event, EventKind, Json, Sender

from . import chats

# An update does not say who acted for the business.
_NOBODY = Sender("", is_verified=False)
# This field is never stored, since whoever has the link can join the group.
SECRET = "invite_link"


def events_of(update: Json, *, prefer_phone: bool) -> Iterator[Event]:
    kind, digest = str(update["type"]), hashlib.sha256(json.dumps(update, sort_keys=True).encode())
    event = Event(
        id=f"group:{digest.hexdigest()[:32]}",
        kind=EventKind.MEMBERSHIP,
        conversation=chats.GROUP + update["group_id"],
        sender=_NOBODY,
        is_group=True,
        sent_at=int(update["timestamp"]),
        raw={name: value for name, value in update.items() if name != SECRET},
    )
    added, removed = update.get("added_participants", ()), update.get("removed_participants", ())
    is_own_doing = update.get("initiated_by") != "business"
    for number, participant in enumerate([*added, *removed]):
        member = _person(participant, prefer_phone)
        yield evolve(
            event,
            id=f"{event.id}:{number}",
            sender=member if is_own_doing else _NOBODY,
            member=member,
            is_removal=number >= len(added),
        )
    if kind in ("group_create", "group_delete") and not update.get("errors"):
        yield evolve(event, is_removal=kind == "group_delete")
    elif not (added or removed):
        is_by_person = "user_id" in update or "wa_id" in update
        sender = _person(update, prefer_phone) if is_by_person else _NOBODY
        yield evolve(event, kind=EventKind.OTHER, text=kind, sender=sender)


def _person(fields: Json, prefer_phone: bool) -> Sender:
    """Somebody whom the business removed has only `input`, which is how it named them."""
    phone, user_id, named = map(fields.get, ("wa_id", "user_id", "input"))
    if named and not (phone or user_id):
        phone, user_id = (None, named) if named[0].isalpha() else (named, None)
    id = chats.person_of(phone, user_id, prefer_phone=prefer_phone)
    return Sender(id, str(fields.get("username") or ""))
