"""Who may read what is sent to a room now, and for how long one key may serve them."""

from attrs import frozen

from msglife_core.sdk import FailureKind, Json, not_posted

from .device import MEGOLM
from .signatures import digest

_WEEK_MS = 7 * 24 * 3600 * 1000
_MESSAGES = 100
_MOST_MESSAGES = 10_000


@frozen
class Audience:
    """Read from the room's whole state."""

    users: list[str]
    terms: str
    """Changes when somebody leaves, or when what newcomers may read does."""
    seconds: float
    messages: int


def audience_of(state: list[Json]) -> Audience:
    single = {event["type"]: event["content"] for event in state if event["state_key"] == ""}
    rule = single.get("m.room.encryption", {})
    if rule.get("algorithm", MEGOLM) != MEGOLM:
        detail = f"the room is encrypted with an algorithm other than {MEGOLM}"
        raise not_posted(detail, FailureKind.PERMISSION)
    visibility = single.get("m.room.history_visibility", {}).get("history_visibility", "shared")
    readers = ("join",) if visibility == "joined" else ("join", "invite")
    users, departures = [], []
    for event in (event for event in state if event["type"] == "m.room.member"):
        if event["content"].get("membership") in readers:
            users.append(event["state_key"])
        else:
            departures.append(event["event_id"])
    return Audience(
        users,
        digest([visibility, sorted(departures)]),
        _positive(rule.get("rotation_period_ms"), _WEEK_MS) / 1000,
        min(_positive(rule.get("rotation_period_msgs"), _MESSAGES), _MOST_MESSAGES),
    )


def _positive(value: Json, default: int) -> int:
    return value if isinstance(value, int) and value > 0 else default
