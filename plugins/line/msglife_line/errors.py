"""What LINE's refusals mean: their kind, and whether anything was posted."""

from msglife_core.sdk import HTTP_REFUSALS, FailureKind, PlatformError, Posted, classify, not_posted
from msglife_core.sdk.http import Response

_REFUSALS = {
    # LINE sends nothing when it answers 4xx, and says that a retry would change nothing.
    **dict.fromkeys(range(400, 500), FailureKind.PERMISSION),
    **HTTP_REFUSALS,
    408: FailureKind.UNKNOWN,
    410: FailureKind.NOT_FOUND,
    415: FailureKind.INVALID_PAYLOAD,
}


class InvalidReplyToken(PlatformError):
    """The token is used or has expired. LINE does not say which."""

    def __init__(self, detail: str) -> None:
        super().__init__(FailureKind.NOT_FOUND, detail, posted=Posted.NO)


class QuotaSpent(PlatformError):
    """No push is left this month, or those that are left are reserved for a broadcast."""

    def __init__(self, detail: str) -> None:
        super().__init__(FailureKind.RATE_LIMIT, detail, posted=Posted.NO)


def error_for(response: Response) -> PlatformError:
    body = response.json_object()
    message = str(body.get("message", "no explanation"))
    detail = f"LINE answered {response.status}: {message}"
    for item in body.get("details") or ():
        detail += f"; {item.get('property')}: {item.get('message')}"

    # LINE has no error codes, so only the words tell these from others of the same status.
    match response.status:
        case 400 if message.startswith("Invalid reply token"):
            return InvalidReplyToken(detail)
        case 400 if message.startswith("Failed to send messages"):
            return not_posted(detail, FailureKind.NOT_FOUND, recipient_gone=True)
        case 409:
            return PlatformError(FailureKind.CONFLICT, detail)
        case 429 if "monthly limit" in message:
            return QuotaSpent(detail)
    return classify(_REFUSALS, response.status, detail=detail)
