"""LINE's webhook events as msglife's."""

from collections.abc import Sequence
from typing import TypedDict

from attrs import evolve

from msglife_core.sdk import Event, EventKind, Json, Sender, read_events

from . import chats, content

LONGEST_TOKEN_LIFE = 20 * 60
"""However often an event is redelivered, its reply token is void when it is this old."""
# LINE allows about a minute after delivery. A reply that is late and also goes unanswered is
# in doubt for good, so the last seconds are left unused.
_TOKEN_TRUSTED_FOR = 45

_KINDS = {
    "message": EventKind.MESSAGE,
    "messageEdited": EventKind.EDIT,
    "postback": EventKind.CLICK,
}
_IS_LEAVING = {
    **dict.fromkeys(("follow", "join", "memberJoined"), False),
    **dict.fromkeys(("unfollow", "leave", "memberLeft"), True),
}
# For notices about the account itself, which have no source.
_NO_CHAT = "LINE"


class Route(TypedDict):
    """What an answer needs of the event that it answers."""

    reply_token: str | None
    reply_by: float
    message_id: str | None
    quote_token: str | None


def events_of(items: Sequence[Json], bot_id: str, now: float) -> list[Event]:
    events = read_events(lambda item: _events(item, bot_id, now), items)
    return sorted(events, key=lambda event: event.sent_at or 0)


def _events(item: Json, bot_id: str, now: float) -> list[Event]:
    name, event = item["type"], _envelope(item, bot_id)
    # In standby, another module has the chat, and the bot must not answer.
    is_standby = item.get("mode") == "standby"
    if name == "unsend":
        # An edit that leaves nothing keeps the words out of history too, and starts no turn.
        kind = EventKind.EDIT if is_standby else EventKind.DELETED
        author = event.sender if event.sender.is_verified else Sender("")
        return [
            evolve(event, kind=kind, sender=author, message_id=_id(item["unsend"]["messageId"]))
        ]
    if is_standby:
        return [event]
    if name in _KINDS:
        return [_said(item, event, _KINDS[name], now)]
    if "replyToken" in item:
        event = evolve(event, route=_route(item, {}, now))
    if name not in _IS_LEAVING:
        return [evolve(event, kind=EventKind.OTHER, text=name)]
    event = evolve(event, kind=EventKind.MEMBERSHIP, is_removal=_IS_LEAVING[name])
    if not (others := item.get("joined") or item.get("left")):
        return [event]
    members = [_sender(member, event.conversation) for member in others["members"]]
    return [
        evolve(event, id=f"{event.id}:{number}", sender=member, member=member)
        for number, member in enumerate(members)
    ]


def _said(item: Json, event: Event, kind: EventKind, now: float) -> Event:
    if event.conversation == _NO_CHAT:
        raise ValueError("it names no chat")
    message = {} if kind is EventKind.CLICK else item["message"]
    album = message.get("imageSet", {})
    return evolve(
        event,
        kind=kind,
        text=content.text_of(message) if message else content.value_of(item["postback"]),
        message_id=_id(message.get("id")),
        reply_to=_id(message.get("quotedMessageId")),
        media=content.media_of(message),
        album=_id(album.get("id")),
        album_position=album.get("index"),
        album_size=album.get("total"),
        route=_route(item, message, now),
    )


def _route(item: Json, message: Json, now: float) -> Route:
    return Route(
        reply_token=item.get("replyToken"),
        reply_by=min(now + _TOKEN_TRUSTED_FOR, item["timestamp"] / 1000 + LONGEST_TOKEN_LIFE),
        message_id=_id(message.get("id")),
        quote_token=message.get("quoteToken"),
    )


def _envelope(item: Json, bot_id: str) -> Event:
    """An event with no content yet. Left so, it is recorded as dropped."""
    source = item.get("source") or {}
    conversation = source.get("groupId") or source.get("roomId") or source.get("userId") or _NO_CHAT
    return Event(
        # Not the message's id, which its edits share.
        id=str(item["webhookEventId"]),
        conversation=conversation,
        sender=_sender(source, conversation),
        is_group=chats.is_group(conversation),
        is_own=source.get("userId") == bot_id,
        sent_at=item["timestamp"] / 1000,
        raw=item,
    )


def _sender(source: Json, conversation: str) -> Sender:
    # A group's notices name nobody, nor does a message of someone who has never used the app.
    user_id = source.get("userId")
    return Sender(user_id or conversation, is_verified=bool(user_id))


def _id(value: Json) -> str | None:
    return None if value is None else str(value)
