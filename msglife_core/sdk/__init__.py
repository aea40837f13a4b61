"""All that a channel or an observer imports.

`sdk.http` has the HTTP types, `sdk.words` the forms of received content, `sdk.simulator` the
base for a platform's simulator, and `sdk.store` the protocol for a database.
"""

from .._model.errors import AddressError, ConfigError, InvalidMessage, StoreError
from .._model.event import DropReason, Event, EventKind, Media, Sender
from .._model.failure import ACCOUNT_SCOPE, Failure, FailureKind, PlatformError, Posted
from .._model.jsontext import parse_json
from .._model.jsontype import Json
from .._model.log import RareWarning
from .._model.message import Button, MediaKind, Message, Poll
from .._model.options import AckPolicy, Durability, OnUnknown
from .._model.part import (
    DUPLICATE_MARK,
    FAILURE_NOTICE,
    Call,
    Draft,
    File,
    NotSent,
    Operation,
    Part,
    Prepared,
    Sent,
    Unresolved,
    Verdict,
)
from .._model.profile import AccountState, Capability, Identity, MediaMode, Profile, Rate
from .._model.receipt import Receipt, Result
from .._model.richtext import Node, RichText, Span, Style, utf16_length
from .._model.secret import Secret
from .._model.webhook import WebhookRequest, WebhookResponse
from .._plugins.context import Context, Echo, Echoes, EchoKey, Inbox, ReceiveContext
from .._plugins.hookspecs import ChannelHooks, ObserverHooks, Suppress, hookimpl
from .._plugins.settings import did_you_mean
from .._runtime.clock import Clock
from .._runtime.timers import Timer
from . import words
from ._access_tokens import AccessTokens
from ._batches import Batches
from ._bridge import bridge
from ._history import OwnMessage, match_history
from ._reading import read_events, reading
from ._refusals import HTTP_REFUSALS, Refusal, before_posting, classify, not_posted
from ._settings import http_url
from ._signing_keys import SigningKeys
from ._webhooks import accept_webhook, same_secret, watch_webhook

__all__ = [
    "ACCOUNT_SCOPE",
    "DUPLICATE_MARK",
    "FAILURE_NOTICE",
    "HTTP_REFUSALS",
    "AccessTokens",
    "AccountState",
    "AckPolicy",
    "AddressError",
    "Batches",
    "Button",
    "Call",
    "Capability",
    "ChannelHooks",
    "Clock",
    "ConfigError",
    "Context",
    "Draft",
    "DropReason",
    "Durability",
    "Echo",
    "EchoKey",
    "Echoes",
    "Event",
    "EventKind",
    "Failure",
    "FailureKind",
    "File",
    "Identity",
    "Inbox",
    "InvalidMessage",
    "Json",
    "Media",
    "MediaKind",
    "MediaMode",
    "Message",
    "Node",
    "NotSent",
    "ObserverHooks",
    "OnUnknown",
    "Operation",
    "OwnMessage",
    "Part",
    "PlatformError",
    "Poll",
    "Posted",
    "Prepared",
    "Profile",
    "RareWarning",
    "Rate",
    "Receipt",
    "ReceiveContext",
    "Refusal",
    "Result",
    "RichText",
    "Secret",
    "Sender",
    "Sent",
    "SigningKeys",
    "Span",
    "StoreError",
    "Style",
    "Suppress",
    "Timer",
    "Unresolved",
    "Verdict",
    "WebhookRequest",
    "WebhookResponse",
    "accept_webhook",
    "before_posting",
    "bridge",
    "classify",
    "did_you_mean",
    "hookimpl",
    "http_url",
    "match_history",
    "not_posted",
    "parse_json",
    "read_events",
    "reading",
    "same_secret",
    "utf16_length",
    "watch_webhook",
    "words",
]
