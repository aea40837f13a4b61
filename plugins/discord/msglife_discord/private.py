"""What only one person may see: an ephemeral message, or else a direct one. Never a public one."""

from enum import StrEnum

from msglife_core.sdk import Call, Json, Prepared, before_posting

from .errors import DeadToken
from .interactions import Interactions
from .payloads import SUPPRESS_NOTIFICATIONS


class Way(StrEnum):
    """How a private part goes, as `Prepared.data` keeps it. With none, it is a direct message."""

    IN_PLACE_OF_LOADING = "original"
    FOLLOW_UP = "follow_up"


async def prepare(call: Call, interactions: Interactions) -> Prepared | None:
    """None if it must be a direct message. An ephemeral one holds no poll."""
    route = call.part.route
    if not route or call.part.poll or interactions.seconds_left(route) <= 0:
        return None
    with before_posting():
        try:
            is_loading = await interactions.claim_loading(route)
        except DeadToken:
            return None
    if is_loading:
        # It is an edit. A follow-up takes no nonce, and cannot be repeated.
        seconds = interactions.seconds_left(route)
        return Prepared(Way.IN_PLACE_OF_LOADING.value, repeat_safe_for=max(seconds, 0))
    return Prepared(Way.FOLLOW_UP.value)


async def send_ephemeral(call: Call, message: Json, interactions: Interactions) -> Json:
    """`message` is as a channel would take it."""
    route, files = call.part.route, call.part.files
    unfit = ("nonce", "enforce_nonce")
    payload = {name: value for name, value in message.items() if name not in unfit}
    if call.prepared.data == Way.FOLLOW_UP:
        return await interactions.follow_up(route, payload, files)
    payload["flags"] = (payload.get("flags") or 0) & ~SUPPRESS_NOTIFICATIONS
    return await interactions.replace_loading(route, payload, files)
