"""Turning a platform's error codes into failures."""

from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from types import MappingProxyType
from typing import Any

from .._model.errors import StoreError
from .._model.failure import ACCOUNT_SCOPE, FailureKind, PlatformError, Posted

HTTP_REFUSALS = MappingProxyType(
    {
        400: FailureKind.INVALID_PAYLOAD,
        401: FailureKind.AUTH,
        403: FailureKind.PERMISSION,
        404: FailureKind.NOT_FOUND,
        413: FailureKind.INVALID_PAYLOAD,
        429: FailureKind.RATE_LIMIT,
    }
)
"""What statuses usually mean, for `classify`. Add a platform's own codes with `|`."""

# Redirects, a timeout and server errors are no verdict on the request, whatever the body says.
_SERVER_TROUBLE = frozenset({*range(300, 400), 408, *range(500, 600)})
# To core these would describe the message itself: in doubt, or there already.
_ABOUT_THE_OUTCOME = (FailureKind.UNKNOWN, FailureKind.CONFLICT)


class Refusal(PlatformError):
    """What `classify` makes of an answer. Catch it to act on one of the platform's codes."""

    code: Any = None
    """The first of the codes that `classify` was given."""
    is_unlisted = False
    """The platform said no, with a code that the channel does not know."""


def not_posted(
    detail: str,
    kind: FailureKind = FailureKind.TRANSIENT,
    *,
    retry_after: float | None = None,
    scope: str | None = None,
    recipient_gone: bool = False,
) -> PlatformError:
    """The error for a failure that provably posted nothing. By default it is retried."""
    return PlatformError(
        kind,
        detail,
        posted=Posted.NO,
        retry_after=retry_after,
        scope=scope,
        recipient_gone=recipient_gone,
    )


def classify(
    refusals: Mapping[Any, FailureKind],
    *codes: Hashable,
    detail: str,
    retry_after: float | None = None,
    scope: str | None = None,
    recipient_gone: bool = False,
) -> Refusal:
    """The error for the first of `codes` that `refusals` lists.

    A listed code proves that nothing was posted, and any other is "maybe posted". So is one
    that is listed as `UNKNOWN`, as the platform's internal errors should be. If one of
    `codes` is a 3xx, 408 or 5xx status, the others do not count.
    """
    trouble = [code for code in codes if code in _SERVER_TROUBLE]
    listed = [refusals[code] for code in trouble or codes if code in refusals]
    kind = FailureKind(listed[0]) if listed else FailureKind.UNKNOWN
    posted = Posted.MAYBE if kind is FailureKind.UNKNOWN else Posted.NO
    refusal = Refusal(
        kind,
        detail,
        posted=posted,
        retry_after=retry_after,
        scope=scope,
        recipient_gone=recipient_gone and bool(listed) and not trouble,
    )
    if codes:
        refusal.code, refusal.is_unlisted = codes[0], not (listed or trouble)
    return refusal


@contextmanager
def before_posting() -> Iterator[None]:
    """Put it around what leads up to a post, such as opening a chat or an unseen upload.

    However that fails, nothing has been posted. No answer, or a server's error, is retried.
    A refusal with an unlisted code fails the message as `permission`, unless it names a wait:
    asking again would draw the same answer, and hold up the conversation until the `ttl`.

    A `retry_after` holds the conversation, unless it is the whole account's: a hold on the
    step's own rate would not delay the retry.
    """
    try:
        yield
    except StoreError as error:
        raise not_posted(str(error)) from None
    except PlatformError as error:
        failure, kind = error.failure, error.failure.kind
        if isinstance(error, Refusal) and error.is_unlisted and not failure.retry_after:
            kind = FailureKind.PERMISSION
        elif kind in _ABOUT_THE_OUTCOME:
            kind = FailureKind.TRANSIENT
        scope = ACCOUNT_SCOPE if failure.scope == ACCOUNT_SCOPE else None
        raise not_posted(
            failure.detail,
            kind,
            retry_after=failure.retry_after,
            scope=scope,
            recipient_gone=failure.recipient_gone,
        ) from None
