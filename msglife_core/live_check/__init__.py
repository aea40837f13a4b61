"""`msglife check`, from Python: each of a channel's capabilities, tried in a real chat."""

from ._check import LiveCheck
from ._outcomes import CheckOutcome, CheckRow

__all__ = ["CheckOutcome", "CheckRow", "LiveCheck"]
