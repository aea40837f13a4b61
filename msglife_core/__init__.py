"""The delivery layer under chat bots and AI agents."""

from typing import TYPE_CHECKING

from ._host.host import Host
from ._host.outbox import Outbox
from ._inbound.received_file import ReceivedFile
from ._inbound.turn import Turn
from ._live.sending import Rendered, Sending
from ._model.errors import AddressError, ConfigError, InvalidMessage, MsglifeError, StoreError
from ._model.event import DropReason, Event, EventKind, Sender
from ._model.failure import Failure, FailureKind, Posted
from ._model.message import Attachment, Button, Markdown, MediaKind, Message, Poll
from ._model.options import Durability, OnUnknown
from ._model.profile import AccountState
from ._model.receipt import PartReceipt, Receipt, Result, Status, Undelivered
from ._model.webhook import MediaResponse, WebhookResponse
from ._plugins.hookspecs import Suppress, hookimpl

if TYPE_CHECKING:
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
else:

    def __getattr__(name: str) -> object:
        """The operator's types load on first use, so that `msglife send` starts sooner."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from ._operations import operator, records

        return operator.Operator if name == "Operator" else getattr(records, name)


__all__ = [
    "AccountState",
    "AccountStatus",
    "AddressError",
    "Attachment",
    "Button",
    "ConfigError",
    "DropReason",
    "Durability",
    "Event",
    "EventKind",
    "Failure",
    "FailureKind",
    "Finding",
    "Flushed",
    "Host",
    "InvalidMessage",
    "Markdown",
    "MediaKind",
    "MediaResponse",
    "Message",
    "MsglifeError",
    "OnUnknown",
    "Operator",
    "Outbox",
    "PartReceipt",
    "PluginInfo",
    "Poll",
    "Posted",
    "Receipt",
    "ReceivedFile",
    "Refused",
    "Rendered",
    "Restored",
    "Result",
    "Sender",
    "Sending",
    "Status",
    "StoreError",
    "StoredEvent",
    "StoredMessage",
    "StoryLine",
    "Suppress",
    "Tally",
    "Turn",
    "Undelivered",
    "WebhookResponse",
    "hookimpl",
]
