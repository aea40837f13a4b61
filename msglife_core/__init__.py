"""The delivery layer under chat bots and AI agents."""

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

__all__ = [
    "AccountState",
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
    "Host",
    "InvalidMessage",
    "Markdown",
    "MediaKind",
    "MediaResponse",
    "Message",
    "MsglifeError",
    "OnUnknown",
    "Outbox",
    "PartReceipt",
    "Poll",
    "Posted",
    "Receipt",
    "ReceivedFile",
    "Rendered",
    "Result",
    "Sender",
    "Sending",
    "Status",
    "StoreError",
    "Suppress",
    "Turn",
    "Undelivered",
    "WebhookResponse",
    "hookimpl",
]
