"""Turning a platform's error codes into failures."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar

from .._model.errors import StoreError
from .._model.failure import ACCOUNT_SCOPE, FailureKind, PlatformError, Posted

Code = TypeVar("Code")

# To core these would describe the message itself: in doubt, or there already.
_ABOUT_THE_OUTCOME = (FailureKind.UNKNOWN, FailureKind.CONFLICT)


def classify(
    refusals: Mapping[Code, FailureKind],
    *codes: Code,
    detail: str,
    retry_after: float | None = None,
    scope: str | None = None,
) -> PlatformError:
    """The error for the first of `codes` that `refusals` lists.

    List only codes that prove that nothing was posted. Any other is "maybe posted".
    """
    for code in codes:
        if kind := refusals.get(code):
            return PlatformError(
                kind, detail, posted=Posted.NO, retry_after=retry_after, scope=scope
            )
    return PlatformError(FailureKind.UNKNOWN, detail, retry_after=retry_after, scope=scope)


@contextmanager
def before_posting() -> Iterator[None]:
    """Put it around what leads up to a post, such as opening a chat or an unseen upload.

    However that fails, nothing has been posted. A `retry_after` then holds the conversation,
    unless it is the whole account's: a hold on the step's own rate would not delay the retry.
    """
    try:
        yield
    except StoreError as error:
        raise PlatformError(FailureKind.TRANSIENT, str(error), posted=Posted.NO) from None
    except PlatformError as error:
        failure = error.failure
        raise PlatformError(
            FailureKind.TRANSIENT if failure.kind in _ABOUT_THE_OUTCOME else failure.kind,
            failure.detail,
            posted=Posted.NO,
            retry_after=failure.retry_after,
            scope=ACCOUNT_SCOPE if failure.scope == ACCOUNT_SCOPE else None,
        ) from None
