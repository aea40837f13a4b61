"""The metadata on each post, by which it is found again and other bots know its origin."""

from collections.abc import Callable

from msglife_core.sdk import (
    FAILURE_NOTICE,
    Call,
    Context,
    Json,
    OwnMessage,
    Sent,
    Unresolved,
    Verdict,
    match_history,
)

from .client import Client

# The origin is the event type, because Slack may strip the payload from what other apps see.
_EVENT_TYPES = {None: "msglife_message", FAILURE_NOTICE: "msglife_failure"}
_ORIGINS = {event_type: origin for origin, event_type in _EVENT_TYPES.items()}
_CLOCK_SKEW = 120
_MOST_PAGES = 20


def metadata_for(call: Call) -> Json:
    """The whole workspace can read it, so it holds only an opaque id."""
    return {"event_type": _EVENT_TYPES[call.part.origin], "event_payload": {"id": call.id}}


def marker_of(message: Json) -> str | None:
    """Any app can copy a marker, so it counts only on the bot's own message."""
    match message:
        case {"metadata": {"event_type": str(kind), "event_payload": {"id": str(marker)}}}:
            return marker if kind in _ORIGINS else None
    return None


def origin_of(message: Json) -> str | None:
    match message:
        case {"bot_id": str(), "metadata": {"event_type": str(kind)}}:
            return _ORIGINS.get(kind)
    return None


def is_by(message: Json, user: str | None, bot_id: str | None) -> bool:
    """A post with a native `username` or icon names only the bot's `bot_id`."""
    return bool(message.get("user", "") == user or message.get("bot_id", "") == bot_id)


def as_sent(message: Json) -> Sent:
    thread = message.get("thread_ts")
    return Sent(message["ts"], thread=None if thread == message["ts"] else thread)


async def find(
    call: Call, client: Client, context: Context, matches: Callable[[Json], bool] | None = None
) -> Verdict:
    """Look for a post in history. Delay or deletion can hide it, so absence proves nothing.

    `matches` recognises one that has no marker.
    """
    channel = await client.channel_of(call.conversation)
    me, cursor = context.identity.id if context.identity else None, ""
    unmarked = []
    for _ in range(_MOST_PAGES):
        messages, cursor = await client.page(
            channel, call.part.thread, call.first_attempt_at - _CLOCK_SKEW, cursor
        )
        for message in messages:
            if not is_by(message, me, client.bot_id):
                continue
            if marker_of(message) == call.id:
                return as_sent(message)
            if matches and "metadata" not in message and matches(message):
                unmarked.append(OwnMessage(message["ts"], matches=True))
        if not cursor:
            break
    if unmarked and isinstance(verdict := await match_history(call, context, unmarked), Sent):
        return verdict
    return Unresolved("history does not show it")
