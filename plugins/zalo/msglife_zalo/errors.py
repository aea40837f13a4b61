"""What Zalo's refusals mean: their kind, and whether anything was posted."""

from msglife_core.sdk import FailureKind, PlatformError, classify

# 403 is missing on purpose: Zalo documents it as an internal error, after which, as after a
# 408, the message may be there.
_REFUSALS = {
    400: FailureKind.INVALID_PAYLOAD,
    401: FailureKind.AUTH,
    404: FailureKind.NOT_FOUND,
    410: FailureKind.NOT_FOUND,
    422: FailureKind.PERMISSION,
    429: FailureKind.RATE_LIMIT,
}


class ApiError(PlatformError):
    """An answer with `ok: false`. Its `error_code` counts, whatever the HTTP status."""

    def __init__(self, code: int, description: object) -> None:
        self.code = code
        failure = classify(_REFUSALS, code, detail=f"Zalo answered {code}: {description}").failure
        super().__init__(failure.kind, failure.detail, posted=failure.posted)
