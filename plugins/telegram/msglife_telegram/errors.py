"""What Telegram's refusals mean: their kind, and whether anything was posted."""

import re

from msglife_core.sdk import HTTP_REFUSALS, FailureKind, Json, PlatformError, Posted

_BY_CODE = HTTP_REFUSALS | {
    # The token is part of the path, so one that is malformed gives a bare "Not Found".
    404: FailureKind.AUTH,
    409: FailureKind.CONFLICT,
    # A self-hosted server that serves only other bots.
    421: FailureKind.AUTH,
}
# Telegram gives 400 for nearly everything, and only the reason tells these apart. A reason can
# go on to repeat what was sent, so only its beginning counts.
_BY_REASON = {
    (400, FailureKind.AUTH): ("logged out",),
    (400, FailureKind.PERMISSION): (
        "not enough rights",
        "have no write access to the chat",
        "need administrator rights",
        "message can't be edited",
        "message can't be deleted",
        "allow_payment_required",
        "channel_private",
        "chat_admin_required",
        "chat_guest_send_forbidden",
        "chat_restricted",
        "chat_send_",
        "chat_write_forbidden",
        "frozen_method_invalid",
        "topic_closed",
        "user_banned_in_channel",
        "user_is_blocked",
    ),
    (400, FailureKind.NOT_FOUND): (
        "chat not found",
        "private chat not found",
        "group chat was upgraded to a supergroup chat",
        "message thread not found",
        "wrong direct messages topic",
        "message to be replied not found",
        "message to edit not found",
        "message to delete not found",
        "message to react not found",
        "invalid file_id",
        "message_id_invalid",
        "peer_id_invalid",
        "topic_deleted",
    ),
    (400, FailureKind.CONFLICT): ("message is not modified",),
    (404, FailureKind.INVALID_PAYLOAD): ("method not found",),
}
_RECIPIENT_GONE = (
    "bot was blocked by the user",
    "user_is_blocked",
    "user is deactivated",
    "bot was kicked from",
    "bot is not a member of",
    "the group chat was deleted",
    "chat not found",
    "private chat not found",
)
# The name of the status, and for an album the item at which all of it failed.
_BEFORE_THE_REASON = re.compile(
    r'(?:[a-z ]+: )?(?:failed to send message #\d+ with the error message ")?'
)
# The message, or the rest of its album, may have been seen. A copy would fare no better.
_NEVER_RESEND = ("sent message was immediately deleted", "message was not sent")

# Telegram retries its own timeouts for 8 seconds, and then reports a 429 that usually asks for 8
# more. A request that it dropped unanswered asks for 5.
_WAITS_OF_A_TIMEOUT = (5, 8)
_SECONDS_OF_A_SLOW_REFUSAL = 2


class TelegramError(PlatformError):
    """An answer with `ok: false`, which came `took` seconds after the request began."""

    def __init__(self, answer: Json, *, took: float = 0, strict_rate_limits: bool = False) -> None:
        code = answer["error_code"]
        description = answer.get("description", "")
        parameters = answer.get("parameters") or {}
        self._reason = _BEFORE_THE_REASON.sub("", description.lower(), count=1)
        self.moved_to: int | None = parameters.get("migrate_to_chat_id")

        refined = (k for (at, k), known in _BY_REASON.items() if at == code and self.says(*known))
        kind = next(refined, _BY_CODE.get(code, FailureKind.UNKNOWN))
        retry_after = parameters.get("retry_after")
        may_resend = not self.says(*_NEVER_RESEND)
        in_doubt = (
            kind is FailureKind.UNKNOWN
            or not may_resend
            or (code == 429 and _may_be_a_timeout(retry_after or 0, took, strict_rate_limits))
        )
        super().__init__(
            kind,
            f"Telegram answered {code}: {description}",
            posted=Posted.MAYBE if in_doubt else Posted.NO,
            retry_after=retry_after,
            may_resend=may_resend,
            recipient_gone=not in_doubt and self.says(*_RECIPIENT_GONE),
        )

    def says(self, *reasons: str) -> bool:
        return self._reason.startswith(reasons)


def _may_be_a_timeout(retry_after: float, took: float, is_strict: bool) -> bool:
    return (
        retry_after in _WAITS_OF_A_TIMEOUT
        or took >= _SECONDS_OF_A_SLOW_REFUSAL
        or (is_strict and retry_after <= max(_WAITS_OF_A_TIMEOUT))
    )
