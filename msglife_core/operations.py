"""The types of `Host.operator`, and of what it returns and raises."""

from ._operations.operator import Operator
from ._operations.records import (
    AccountStatus,
    Finding,
    Flushed,
    PluginInfo,
    Refused,
    Restored,
    StoredEvent,
    StoredMessage,
    StoryLine,
    Tally,
)

__all__ = [
    "AccountStatus",
    "Finding",
    "Flushed",
    "Operator",
    "PluginInfo",
    "Refused",
    "Restored",
    "StoredEvent",
    "StoredMessage",
    "StoryLine",
    "Tally",
]
