"""What a homeserver's refusals mean: their kind, and whether anything was posted."""

import logging
import math
from typing import Any

from msglife_core.sdk import (
    ACCOUNT_SCOPE,
    HTTP_REFUSALS,
    FailureKind,
    Json,
    Refusal,
    classify,
)
from msglife_core.sdk.http import Response

log = logging.getLogger("msglife.matrix")

# A code that is not here goes by its status.
_CODES = {
    "M_FORBIDDEN": FailureKind.PERMISSION,
    "M_NOT_FOUND": FailureKind.NOT_FOUND,
    "M_DUPLICATE_ANNOTATION": FailureKind.CONFLICT,
    "M_LIMIT_EXCEEDED": FailureKind.RATE_LIMIT,
    # The server is still fetching the state of a room that it has just joined.
    "ORG.MATRIX.MSC3895_UNABLE_DUE_TO_PARTIAL_STATE": FailureKind.TRANSIENT,
    # These concern the whole account, so its queue is kept.
    "M_MISSING_TOKEN": FailureKind.AUTH,
    "M_UNKNOWN_TOKEN": FailureKind.AUTH,
    "M_USER_DEACTIVATED": FailureKind.AUTH,
    "M_USER_LOCKED": FailureKind.AUTH,
    "M_USER_SUSPENDED": FailureKind.AUTH,
    "M_CONSENT_NOT_GIVEN": FailureKind.AUTH,
    "ORG_MATRIX_EXPIRED_ACCOUNT": FailureKind.AUTH,
    "ORG.MATRIX.MSC3866_USER_AWAITING_APPROVAL": FailureKind.AUTH,
    "M_RESOURCE_LIMIT_EXCEEDED": FailureKind.TRANSIENT,
}
# 408 is a timeout, and 499 a proxy's word for a connection that was cut.
_REFUSING = frozenset(range(400, 499)) - {408}
_REFUSALS: dict[Any, FailureKind] = {
    # Asking again would draw the same answer, and hold up the room until the `ttl`.
    **dict.fromkeys(_REFUSING, FailureKind.PERMISSION),
    **HTTP_REFUSALS,
    # Synapse's answer to an event that raced with the arrival of its room's state.
    409: FailureKind.TRANSIENT,
    **_CODES,
}
_MISDIRECTED = (301, 302, 307, 308, 403, 404, 405)
# Synapse has no code for this.
_UNKNOWN_RELATION = "relation to unknown event"

REFUSED_FOR_GOOD = (FailureKind.PERMISSION, FailureKind.NOT_FOUND, FailureKind.INVALID_PAYLOAD)


class Undecryptable(Exception):
    """Its message says why, as `Event.unreadable` does."""


class MissingKey(Undecryptable):
    """The key to this index of the event's session has not come, so far."""

    def __init__(self, index: int) -> None:
        super().__init__("its key has not come")
        self.index = index


class NoReader(Exception):
    """No other member of the room could decrypt a message that was sent now."""


def error_for(response: Response) -> Refusal:
    """For an answer other than 200. Its `code` is the `errcode`."""
    status, answer = response.status, response.json_object()
    errcode, words = str(answer.get("errcode", "")), str(answer.get("error", ""))
    refusals = _REFUSALS if status in _REFUSING else {}
    if status in _MISDIRECTED and errcode in ("", "M_UNRECOGNIZED"):
        # A reverse proxy's answer says nothing about the room, and must not fail its queue.
        refusals = {status: FailureKind.TRANSIENT}
        words = "is `homeserver` the address of the client API?"
    elif refusals and errcode == "M_UNKNOWN" and _UNKNOWN_RELATION in words:
        refusals = {errcode: FailureKind.NOT_FOUND}
    return classify(
        refusals,
        errcode,
        status,
        detail=": ".join(filter(None, (f"HTTP {status} {errcode}".strip(), words))),
        retry_after=_retry_after(response, answer) if status == 429 else None,
        # The allowance is the user's, in whatever room.
        scope=ACCOUNT_SCOPE,
    )


def _retry_after(response: Response, answer: dict[str, Json]) -> float | None:
    # The field is deprecated, but the header is rounded up to whole seconds.
    match answer.get("retry_after_ms"):
        case int(ms) | float(ms) if 0 < ms < math.inf:
            return ms / 1000
    return response.retry_after
