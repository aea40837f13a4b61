"""What Zalo's refusals mean: their kind, and whether anything was posted."""

from msglife_core.sdk import HTTP_REFUSALS, FailureKind, Refusal, classify

_UNKNOWN_CHAT = 410
_REFUSALS = HTTP_REFUSALS | {
    # Zalo documents it as an internal error, after which the message may be there.
    403: FailureKind.UNKNOWN,
    _UNKNOWN_CHAT: FailureKind.NOT_FOUND,
    422: FailureKind.PERMISSION,
    # The day's calls of `testWebhook` are used up.
    426: FailureKind.RATE_LIMIT,
}


def error_for(code: int, description: object) -> Refusal:
    """For an answer with `ok: false`. Its `error_code` counts, whatever the HTTP status."""
    detail = f"Zalo answered {code}: {description}"
    return classify(_REFUSALS, code, detail=detail, recipient_gone=code == _UNKNOWN_CHAT)
