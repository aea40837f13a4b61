"""From a rumor to an event."""

import re
from contextlib import suppress

from attrs import asdict, evolve

from msglife_core.sdk import AddressError, Event, EventKind, Sender, words

from .addresses import canonical, to_npub
from .events import Kind, Rumor, tag_values
from .files import media_in
from .render import EVENT_ID, OUR_TAG

_LEADING_MENTION = re.compile(r"\s*((?:nostr:|@)(n(?:pub|profile)1[a-z0-9]{58,1000}))")
# Anybody can send a deletion, and each id in it is a row in the journal.
_MOST_DELETED = 100
_LONGEST_EMOJI = 100
_VOTES = {"": "👍", "+": "👍", "-": "👎"}


def events_of(rumor: Rumor, bot: str) -> list[Event]:
    event = to_event(rumor, bot)
    if rumor.kind in (Kind.CHAT, Kind.FILE):
        return [event]
    change = evolve(event, reply_to=None)
    if rumor.kind == Kind.DELETION and (deleted := _ids(rumor, "e")[:_MOST_DELETED]):
        # No handler may hear of a group. An edit that leaves nothing only clears the history.
        kind = EventKind.EDIT if event.is_group else EventKind.DELETED
        change = evolve(change, kind=kind, raw=None)
        return [evolve(change, id=f"{event.id}:{id}", message_id=id) for id in deleted]
    if event.is_group:
        return [event]
    if rumor.kind == Kind.REACTION and event.reply_to and len(rumor.content) <= _LONGEST_EMOJI:
        emoji = _VOTES.get(rumor.content, rumor.content)
        return [evolve(change, kind=EventKind.REACTION, text=emoji, message_id=event.reply_to)]
    return [evolve(change, kind=EventKind.OTHER, text=f"kind {rumor.kind}")]


def to_event(rumor: Rumor, bot: str) -> Event:
    """What is not a message has no content."""
    id, is_own = rumor.id, rumor.pubkey == bot
    file = media_in(rumor) if rumor.kind == Kind.FILE else None
    others = [key for key in _ids(rumor, "p") if key not in (bot, rumor.pubkey)]
    our_tag = next((tag for tag in rumor.tags if tag and tag[0] == OUR_TAG), ())
    return Event(
        id=id,
        message_id=id,
        conversation=to_npub(others[0] if is_own and others else rumor.pubkey),
        sender=Sender(to_npub(rumor.pubkey), is_bot=bool(our_tag)),
        text=_description(rumor) if file else _text(rumor, bot),
        media=(file,) if file else (),
        # Where a client names both a root and a parent, the parent comes last.
        reply_to=next(reversed(_ids(rumor, "e")), None),
        is_group=len(others) > (1 if is_own else 0),
        is_own=is_own,
        origin=our_tag[2] if len(our_tag) > 2 else None,
        sent_at=rumor.created_at,
        route=rumor.created_at,
        raw={"id": id, **asdict(rumor)},
    )


def _description(file: Rumor) -> str:
    """A file has no caption, but some clients put what was typed with it here."""
    typed = filter(str.strip, tag_values(file.tags, "alt")[:1])
    return words.join(*(words.note("Description", text) for text in typed))


def _text(rumor: Rumor, bot: str) -> str:
    if rumor.kind == Kind.FILE:
        # Its content is the URL of its ciphertext.
        return words.unsupported("encrypted file")
    if rumor.kind != Kind.CHAT:
        return ""
    if mention := _LEADING_MENTION.match(rumor.content):
        with suppress(AddressError):
            if canonical(mention[2]) == to_npub(bot):
                return words.without_mention(rumor.content, mention[1])
    return rumor.content


def _ids(rumor: Rumor, tag: str) -> list[str]:
    return list(filter(EVENT_ID.fullmatch, tag_values(rumor.tags, tag)))
