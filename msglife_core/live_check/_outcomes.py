"""What can come of a step."""

from enum import StrEnum

from attrs import frozen

OWNED_ELSEWHERE = "Another process owns the account; stop it to check this."


class CheckOutcome(StrEnum):
    """What came of one step of a `LiveCheck`."""

    OK = "ok"
    FAILED = "FAILED"
    SKIPPED = "skipped"


@frozen
class CheckRow:
    """One step of a `LiveCheck`. It holds no credential and no chat's name."""

    step: str
    outcome: CheckOutcome
    detail: str = ""
    seconds: float | None = None


class Failed(Exception):
    """A step did not work, and this is why."""


class Skipped(Exception):
    """A step cannot be tried, and this is why."""
