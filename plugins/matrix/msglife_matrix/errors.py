"""What a homeserver's refusals mean: their kind, and whether anything was posted."""

import logging
import math

from msglife_core.sdk import ACCOUNT_SCOPE, FailureKind, Json, PlatformError, Posted
from msglife_core.sdk.http import Response

log = logging.getLogger("msglife.matrix")

_BY_ERRCODE = {
    "M_FORBIDDEN": FailureKind.PERMISSION,
    "M_NOT_FOUND": FailureKind.NOT_FOUND,
    "M_DUPLICATE_ANNOTATION": FailureKind.CONFLICT,
    # These concern the whole account, so its queue is kept.
    "M_USER_DEACTIVATED": FailureKind.AUTH,
    "M_USER_SUSPENDED": FailureKind.AUTH,
    "M_CONSENT_NOT_GIVEN": FailureKind.AUTH,
    "M_RESOURCE_LIMIT_EXCEEDED": FailureKind.TRANSIENT,
}
_BY_STATUS = {
    400: FailureKind.INVALID_PAYLOAD,
    401: FailureKind.AUTH,
    403: FailureKind.PERMISSION,
    404: FailureKind.NOT_FOUND,
    413: FailureKind.INVALID_PAYLOAD,
    429: FailureKind.RATE_LIMIT,
}
_MISDIRECTED = (301, 302, 307, 308, 403, 404, 405)
# Synapse has no code for this.
_UNKNOWN_RELATION = "relation to unknown event"

REFUSED_FOR_GOOD = (FailureKind.PERMISSION, FailureKind.NOT_FOUND, FailureKind.INVALID_PAYLOAD)


class MatrixError(PlatformError):
    """An answer other than 200."""

    def __init__(self, response: Response) -> None:
        status, answer = response.status, response.json_object()
        self.errcode = errcode = str(answer.get("errcode", ""))
        words = str(answer.get("error", ""))
        if status in _MISDIRECTED and errcode in ("", "M_UNRECOGNIZED"):
            # A reverse proxy's answer says nothing about the room, and must not fail its queue.
            kind, words = FailureKind.TRANSIENT, "is `homeserver` the address of the client API?"
        elif status not in _BY_STATUS:
            kind = FailureKind.UNKNOWN
        elif errcode == "M_UNKNOWN" and _UNKNOWN_RELATION in words:
            kind = FailureKind.NOT_FOUND
        else:
            kind = _BY_ERRCODE.get(errcode, _BY_STATUS[status])
        super().__init__(
            kind,
            ": ".join(filter(None, (f"HTTP {status} {errcode}".strip(), words))),
            posted=Posted.MAYBE if kind is FailureKind.UNKNOWN else Posted.NO,
            retry_after=_retry_after(response, answer) if status == 429 else None,
            # The allowance is the user's, in whatever room.
            scope=ACCOUNT_SCOPE,
        )


def refusal(kind: FailureKind, detail: str) -> PlatformError:
    return PlatformError(kind, detail, posted=Posted.NO)


def _retry_after(response: Response, answer: dict[str, Json]) -> float | None:
    # The field is deprecated, but the header is rounded up to whole seconds.
    match answer.get("retry_after_ms"):
        case int(ms) | float(ms) if 0 < ms < math.inf:
            return ms / 1000
    return response.retry_after
