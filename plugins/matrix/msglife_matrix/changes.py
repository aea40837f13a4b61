"""What people do besides writing: reacting, deleting, coming and going, and the rest."""

from attrs import evolve

from msglife_core.sdk import Context, Event, EventKind, Json, Sender

from . import ids
from .bodies import get
from .inbound import relation_of, sent_at
from .records import Records

REACTION = "m.reaction"

_LONGEST_EMOJI = 500


def is_membership_of(event: Json, user: str) -> bool:
    match event:
        case {"type": "m.room.member", "state_key": member}:
            return bool(member == user)
    return False


def membership(event: Json, room: str, me: str, name: str, now: float) -> Event:
    """What is neither a joining nor a leaving, such as a new name, is an `other`."""
    unsigned, user = get(event, "unsigned", dict), event["state_key"]
    was_in = get(unsigned, "prev_content", dict).get("membership") == "join"
    is_in = event["content"].get("membership") == "join"
    sender = Sender(event["sender"], name)
    if was_in == is_in:
        return other(event, room, sender, now)
    change = _event(event, room, sender, now)
    if user == me and is_in:
        # Synapse says who wrote the invitation that this replaces.
        change = evolve(change, sender=Sender(get(unsigned, "prev_sender", str) or me))
    profile = event["content"] if is_in else unsigned["prev_content"]
    member = None if user == me else Sender(user, get(profile, "displayname", str))
    return evolve(change, kind=EventKind.MEMBERSHIP, member=member, is_removal=was_in)


def reaction(event: Json, room: str, sender: Sender, now: float) -> Event:
    """One that was taken back before it was read has no content."""
    blank = _event(event, room, sender, now)
    match event["content"].get("m.relates_to"):
        case {"rel_type": "m.annotation", "event_id": target, "key": str(key)} if (
            ids.is_event(target) and 0 < len(key) <= _LONGEST_EMOJI
        ):
            # A custom emoji is a picture's address, with its name beside it.
            name = get(event["content"], "com.beeper.reaction.shortcode", str).strip(":")
            emoji = f":{name[:100]}:" if name and key.startswith("mxc://") else key
            return evolve(blank, kind=EventKind.REACTION, text=emoji, message_id=target)
    return blank


def other(event: Json, room: str, sender: Sender, now: float) -> Event:
    blank = _event(event, room, sender, now)
    return evolve(blank, kind=EventKind.OTHER, text=event["type"], thread=relation_of(event).thread)


class Redactions:
    """Remembers reactions, since one is taken back by a redaction, which erases what it was."""

    def __init__(self, context: Context) -> None:
        self._reactions = Records(context, "reaction")

    def remember(self, reaction: Event) -> None:
        record = {"text": reaction.text, "message": reaction.message_id, "thread": reaction.thread}
        self._reactions.put(
            f"{reaction.conversation} {reaction.id}", record, source=reaction.sender.id
        )

    def read(self, event: Json, room: str, now: float) -> Event:
        """A server passes one on only from the author of its target, or from a moderator."""
        # Room version 11 moved it into the content, where in older rooms nothing checks it.
        target = get(event, "redacts", str) or get(event["content"], "redacts", str)
        blank = _event(event, room, Sender(event["sender"]), now)
        if not target or "state_key" in event:
            return blank
        if known := self._reactions.get(f"{room} {target}"):
            return evolve(
                blank,
                kind=EventKind.REACTION,
                sender=Sender(known["source"]),
                text=known["text"],
                message_id=known["message"],
                thread=known["thread"],
                is_removal=True,
            )
        return evolve(blank, kind=EventKind.DELETED, sender=Sender(""), message_id=target)


def _event(event: Json, room: str, sender: Sender, now: float) -> Event:
    return Event(
        id=event["event_id"],
        conversation=room,
        sender=sender,
        sent_at=sent_at(event, now),
        raw=event,
    )
