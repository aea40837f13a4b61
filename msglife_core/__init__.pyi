from ._broadcasts.accept import BroadcastOptions
from ._broadcasts.handle import Broadcast
from ._host.config import Config
from ._host.host import Host
from ._host.outbox import Outbox
from ._host.sync_broadcast import SyncBroadcast
from ._inbound.ask import Answer
from ._inbound.history import PastMessage
from ._inbound.received_file import ReceivedFile
from ._inbound.turn import Handler, Turn
from ._model.broadcast import BroadcastEstimate, BroadcastProgress, BroadcastState
from ._model.errors import (
    AddressError,
    ConfigError,
    InvalidMessage,
    MsglifeError,
    RetryLater,
    StepError,
    StepInDoubt,
    StoreError,
)
from ._model.event import DropReason, Event, EventKind, Sender
from ._model.failure import Failure, FailureKind, Posted
from ._model.message import (
    MAX_TEXT_LENGTH,
    Attachment,
    Button,
    Content,
    Markdown,
    MediaKind,
    Message,
    Poll,
)
from ._model.options import Durability, OnUnknown
from ._model.profile import AccountState
from ._model.receipt import PartReceipt, Receipt, Result, Status, Undelivered
from ._model.webhook import MediaResponse, WebhookResponse
from ._outbound.compose import Rendered
from ._outbound.options import SendOptions
from ._outbound.sending import Sending
from ._plugins.hookspecs import Suppress, hookimpl
from ._previews.stream import Phase

__all__ = [
    "MAX_TEXT_LENGTH",
    "AccountState",
    "AddressError",
    "Answer",
    "Attachment",
    "Broadcast",
    "BroadcastEstimate",
    "BroadcastOptions",
    "BroadcastProgress",
    "BroadcastState",
    "Button",
    "Config",
    "ConfigError",
    "Content",
    "DropReason",
    "Durability",
    "Event",
    "EventKind",
    "Failure",
    "FailureKind",
    "Handler",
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
    "PastMessage",
    "Phase",
    "Poll",
    "Posted",
    "Receipt",
    "ReceivedFile",
    "Rendered",
    "Result",
    "RetryLater",
    "SendOptions",
    "Sender",
    "Sending",
    "Status",
    "StepError",
    "StepInDoubt",
    "StoreError",
    "Suppress",
    "SyncBroadcast",
    "Turn",
    "Undelivered",
    "WebhookResponse",
    "hookimpl",
]
