"""A room's event as the channel's: what it relates to, when it was sent, and whom it names."""

from attrs import frozen

from msglife_core.sdk import Event, EventKind, Json, Sender, words

from . import bodies, ids, markup
from .bodies import get
from .contents import ORIGIN, TRANSACTION

_NOTICES = ("m.notice", "m.server_notice")


@frozen
class Relation:
    """The ids of the events that an event is in a thread of, answers or edits."""

    thread: str | None = None
    reply_to: str | None = None
    replaces: str | None = None


def relation_of(event: Json) -> Relation:
    relation = get(event["content"], "m.relates_to", dict)
    target = _event_id(relation)
    answered = _event_id(get(relation, "m.in_reply_to", dict))
    match relation.get("rel_type"):
        case "m.replace":
            return Relation(replaces=target)
        case "m.thread":
            return Relation(target, None if relation.get("is_falling_back") else answered)
    return Relation(reply_to=answered)


def sent_at(event: Json, now: float) -> float:
    """By our clock: an age is right even where the server's clock is not."""
    age = get(event, "unsigned", dict).get("age")
    return now - age / 1000 if isinstance(age, int) else float(event["origin_server_ts"]) / 1000


def is_older(event: Json, moment: float, now: float) -> bool:
    """Only if that is sure. An event with no time is left for the reader to record."""
    match event:
        case {"unsigned": {"age": int()}} | {"origin_server_ts": int()}:
            return sent_at(event, now) < moment
    return False


def is_notice(event: Json) -> bool:
    return any(content.get("msgtype") in _NOTICES for content in (event["content"], _shown(event)))


def mentions(event: Json, me: str) -> bool:
    content = _shown(event)
    if "m.mentions" in content:
        return me in get(get(content, "m.mentions", dict), "user_ids", list)
    pill = markup.pill_for(me, get(content, "formatted_body", str))
    return bool(pill) or me in ids.USER.findall(get(content, "body", str))


def to_event(event: Json, room: str, me: str, *, name: str, now: float) -> Event:
    """Core records one that has no content, such as a deleted message, as dropped."""
    content, relation = _shown(event), relation_of(event)
    text = bodies.text_of(event["type"], content, is_reply=bool(relation.reply_to))
    media = bodies.media_of(event["type"], content)
    is_bot = is_notice(event) or TRANSACTION in event["content"]
    return Event(
        id=event["event_id"],
        conversation=room,
        sender=Sender(event["sender"], name, is_bot),
        text=_without_salutation(text, content, me),
        kind=EventKind.EDIT if relation.replaces else EventKind.MESSAGE,
        message_id=relation.replaces or event["event_id"],
        reply_to=relation.reply_to,
        thread=relation.thread,
        media=(media,) if media else (),
        origin=get(content, ORIGIN, str) or None,
        sent_at=sent_at(event, now),
        raw=event,
    )


def summary(event: Json) -> str:
    """The words of a message that another answers, as last edited. A file is named."""
    content = event["content"]
    match event:
        case {"unsigned": {"m.relations": {"m.replace": {"content": dict()} as edit}}} if content:
            content = _shown(edit)
    text = bodies.text_of(event["type"], content, is_reply=bool(relation_of(event).reply_to))
    media = bodies.media_of(event["type"], content)
    if media and event["type"] != "m.sticker":
        return words.join(text, words.note(media.kind.capitalize(), media.name))
    return text


def display_names(events: list[Json]) -> dict[str, str]:
    names = {}
    for event in events:
        match event:
            case {"type": "m.room.member", "state_key": str(user), "content": dict(content)}:
                names[user] = get(content, "displayname", str)
    return names


def _shown(event: Json) -> Json:
    content = event["content"]
    if "state_key" in event and event["type"] != bodies.LIVE_LOCATION:
        # No client shows a message that is sent as a room's state.
        return {}
    return get(content, "m.new_content", dict) if relation_of(event).replaces else content


def _without_salutation(text: str, content: Json, me: str) -> str:
    """`Bot: /stop` is `/stop`."""
    name = markup.pill_for(me, get(content, "formatted_body", str))
    link = markup.leading_link_to(me, text)
    return words.without_mention(text, link, me, name, name and f"@{name}")


def _event_id(relation: Json) -> str | None:
    event_id = relation.get("event_id")
    return event_id if ids.is_event(event_id) else None
