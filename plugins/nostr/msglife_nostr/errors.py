"""What a relay's refusal means, and what the refusals of several add up to."""

import re
from collections.abc import Mapping

from msglife_core.sdk import Failure, FailureKind, PlatformError, Posted, classify, not_posted

_REFUSALS = {
    "rate-limited": FailureKind.RATE_LIMIT,
    "auth-required": FailureKind.AUTH,
    "blocked": FailureKind.PERMISSION,
    "restricted": FailureKind.PERMISSION,
    "pow": FailureKind.PERMISSION,
    "mute": FailureKind.PERMISSION,
    "unsupported": FailureKind.PERMISSION,
    "invalid": FailureKind.INVALID_PAYLOAD,
    # After these, the event may be stored. The second is strfry's.
    "error": FailureKind.UNKNOWN,
    "write error": FailureKind.UNKNOWN,
}
# Whatever leaves most hope comes first, since one relay is enough.
_PRECEDENCE = (
    FailureKind.UNKNOWN,
    FailureKind.RATE_LIMIT,
    FailureKind.TRANSIENT,
    FailureKind.INVALID_PAYLOAD,
    FailureKind.PERMISSION,
    FailureKind.AUTH,
)
_LONGEST_REASON = 200


def prefix_of(reason: str) -> str:
    # strfry puts this word before the prefix of a `CLOSED`.
    return re.sub(r"^ERROR: (?=[\w -]+:)", "", reason).partition(":")[0].lower()


def tidy_reason(reason: str) -> str:
    """A server's words as one short line, with what cannot be printed left out."""
    return "".join(filter(str.isprintable, reason[:_LONGEST_REASON]))


def refusal(reason: str) -> PlatformError:
    """For the reason in an `OK` or a `CLOSED`."""
    detail = tidy_reason(reason) or "refused, with no reason"
    error = classify(_REFUSALS, prefix_of(reason), detail=detail)
    # In whatever words, the relay has said no, and would go on saying it until the `ttl`.
    return not_posted(detail, FailureKind.PERMISSION) if error.is_unlisted else error


def is_final(failure: Failure) -> bool:
    """Whether asking that relay again would draw the same answer."""
    return _PRECEDENCE.index(failure.kind) > _PRECEDENCE.index(FailureKind.TRANSIENT)


def describe(failures: Mapping[str, Failure]) -> str:
    return "; ".join(f"{url}: {failure.detail}" for url, failure in sorted(failures.items()))


def most_hopeful(failures: Mapping[str, Failure]) -> Failure:
    return min(failures.values(), key=lambda failure: _PRECEDENCE.index(failure.kind))


def combine(
    failures: Mapping[str, Failure], own_relays: tuple[str, ...], scope: str | None = None
) -> PlatformError:
    """The failure of a call that failed on each of these relays.

    It is confined to `scope` unless every relay of the bot's own is among them. Otherwise
    anybody could pause the account, by listing a relay that refuses the bot.
    """
    kind = most_hopeful(failures).kind
    may_have_posted = any(failure.posted is Posted.MAYBE for failure in failures.values())
    is_general = all(url in failures for url in own_relays)
    return PlatformError(
        FailureKind.PERMISSION if kind is FailureKind.AUTH and not is_general else kind,
        describe(failures),
        posted=Posted.MAYBE if may_have_posted else Posted.NO,
        scope=None if is_general else scope,
    )
