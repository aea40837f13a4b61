"""The types of `Host.operator`, and of what it returns and raises."""

from ._operations.inbox import EventFilter, InboxOperator
from ._operations.operator import Operator
from ._operations.outbox import MessageFilter, OutboxOperator
from ._operations.paging import LARGEST_PAGE
from ._operations.records import (
    AccountInfo,
    AccountMetrics,
    AccountStatus,
    Finding,
    Flushed,
    Minute,
    Moved,
    Page,
    PluginInfo,
    Refused,
    Restored,
    ServingHost,
    StoredEvent,
    StoredMessage,
    StoryLine,
    Tally,
    Trace,
    TraceEntry,
    TurnTimes,
)
from ._store.fates import Outcome

__all__ = [
    "LARGEST_PAGE",
    "AccountInfo",
    "AccountMetrics",
    "AccountStatus",
    "EventFilter",
    "Finding",
    "Flushed",
    "InboxOperator",
    "MessageFilter",
    "Minute",
    "Moved",
    "Operator",
    "OutboxOperator",
    "Outcome",
    "Page",
    "PluginInfo",
    "Refused",
    "Restored",
    "ServingHost",
    "StoredEvent",
    "StoredMessage",
    "StoryLine",
    "Tally",
    "Trace",
    "TraceEntry",
    "TurnTimes",
]
