"""Why a platform call failed, and whether it posted anyway."""

from enum import StrEnum

from attrs import frozen

from .errors import MsglifeError


class FailureKind(StrEnum):
    """Why a call failed, which decides what core does next."""

    TRANSIENT = "transient"
    """It may pass, so it is retried."""
    RATE_LIMIT = "rate_limit"
    """Retried after `retry_after`."""
    AUTH = "auth"
    """The credential is refused. The account pauses, and keeps its queue."""
    PERMISSION = "permission"
    """The bot may not post there. The message fails."""
    NOT_FOUND = "not_found"
    """The conversation or the target is gone. The message fails."""
    INVALID_PAYLOAD = "invalid_payload"
    """The content is refused. It is tried once more as plain text."""
    CONFLICT = "conflict"
    """The platform knows this call already, so it is not repeated."""
    CANCELLED = "cancelled"
    """The call was cut on this side."""
    UNKNOWN = "unknown"
    """Anything else. It is retried where that is safe."""


class Posted(StrEnum):
    """Whether a failed call left a message in the chat."""

    NO = "no"
    """Proof that this attempt posted nothing. It says nothing of earlier attempts."""
    MAYBE = "maybe"
    """It may have, so it is not simply tried again."""


ACCOUNT_SCOPE = "*"
"""The `scope` of a `retry_after` that holds every call of the account."""


@frozen
class Failure:
    """A failed attempt, as it is stored and reported."""

    kind: FailureKind
    posted: Posted
    detail: str
    """The cause in words, with no secrets."""
    retry_after: float | None = None
    """The seconds that the platform asked to wait."""
    scope: str | None = None
    """The key of the `Rate` that must wait. By default, the conversation waits."""
    may_resend: bool = True
    """False if even a marked copy would do harm."""
    recipient_gone: bool = False
    """They have blocked the bot or removed it, or they no longer exist. Stop writing to them."""

    def __str__(self) -> str:
        return f"{self.detail} ({self.kind})"


class PlatformError(MsglifeError):
    """What a channel raises when a platform call fails.

    Args:
        kind: Chooses core's policy.
        detail: For the operator. Core removes the account's secrets from it.
        posted: `Posted.NO` only with proof, because core may then send again, unmarked.
        retry_after: Seconds for which no call in `scope` is made.
        scope: A `Rate.key` or `ACCOUNT_SCOPE`. By default, the conversation. Naming the
            conversation itself also says that the failure is no sign of an outage.
        may_resend: False forbids `on_unknown="resend"` for this failure.
        recipient_gone: The recipient has blocked the bot or removed it, or no longer exists.
    """

    def __init__(
        self,
        kind: FailureKind,
        detail: str,
        *,
        posted: Posted = Posted.MAYBE,
        retry_after: float | None = None,
        scope: str | None = None,
        may_resend: bool = True,
        recipient_gone: bool = False,
    ) -> None:
        super().__init__(detail)
        self.failure = Failure(
            FailureKind(kind),
            Posted(posted),
            detail,
            retry_after,
            scope,
            may_resend,
            recipient_gone,
        )
