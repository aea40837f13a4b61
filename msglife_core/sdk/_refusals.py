"""Turning a platform's error codes into failures."""

from collections.abc import Mapping
from typing import TypeVar

from .._model.failure import FailureKind, PlatformError, Posted

Code = TypeVar("Code")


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
