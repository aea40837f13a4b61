"""What a channel says about itself."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Any, TypeVar

from attrs import field, fields, frozen

from .options import AckPolicy, Durability, OnUnknown

E = TypeVar("E", bound=StrEnum)

_UNDECLARED = (AckPolicy.MANUAL,)
_MAY_BE_ZERO = (
    "max_attachment_bytes",
    "lands_within",
    "reconcile_for",
    "preview_interval",
    "confirms_within",
)


class Capability(StrEnum):
    """Something that a channel can do.

    It declares those up to `OTHER_EVENTS`. Core gives it `MESSAGE_SENDING_HOOKS` and `BATCH`, and
    each of the rest follows from the hook of the same name.
    """

    TEXT = "text"
    MEDIA = "media"
    """`Part.files`."""
    POLL = "poll"
    BUTTONS = "buttons"
    PAYLOAD = "payload"
    """`Message.native`."""
    SILENT = "silent"
    REPLY_TO = "reply_to"
    THREAD = "thread"
    NATIVE_QUOTE = "native_quote"
    """`Part.quote`."""
    ORIGIN_TAG = "origin_tag"
    """`Part.origin` goes with the message, unseen, and comes back as `Event.origin`."""
    PRIVATE_REPLY = "private_reply"
    """`Part.only_for`. Without it, core refuses every reply to an event that `is_private`."""
    SLASH_COMMANDS = "slash_commands"
    """The platform's own commands arrive, as messages."""
    STOP_BUTTON = "stop_button"
    """A preview or a status has a button that sends an `EventKind.STOP`."""
    REACTION_EVENTS = "reaction_events"
    DELETED_EVENTS = "deleted_events"
    MEMBERSHIP_EVENTS = "membership_events"
    OTHER_EVENTS = "other_events"

    MESSAGE_SENDING_HOOKS = "message_sending_hooks"
    BATCH = "batch"

    EDIT = "edit"
    DELETE = "delete"
    REACT = "react"
    TYPING = "typing"
    DRAFT = "draft"
    AGENT_STATUS = "agent_status"
    MENTION = "mention"
    TOAST = "toast"
    REGISTER_COMMANDS = "register_commands"
    RECONCILE_UNKNOWN_SEND = "reconcile_unknown_send"
    AFTER_SEND_SUCCESS = "after_send_success"
    AFTER_COMMIT = "after_commit"

    PREVIEW = "preview"
    """Derived from `edit` and `delete` together, unless `Profile.previews` is false."""


class MediaMode(StrEnum):
    """How a platform takes an attachment."""

    UPLOAD = "upload"
    """The channel uploads bytes. Core downloads a URL into the store first."""
    LINK = "link"
    """The platform fetches a URL. Local files go through `Context.publish`."""
    URL_ONLY = "url_only"
    """The URL itself is posted and must last, so local files are refused."""
    URL_OR_UPLOAD = "url_or_upload"
    """A URL itself is posted, and the channel uploads a local file."""


def _member(kind: type[E], name: str, word: Any) -> E:
    if word not in list(kind):
        raise ValueError(f"Profile.{name} takes {', '.join(kind)}, not {word!r}")
    return kind(word)


def _members(kind: type[E], name: str, words: Iterable[str]) -> list[E]:
    is_one = isinstance(words, str) or not isinstance(words, Iterable)
    return [_member(kind, name, word) for word in ([words] if is_one else words)]


def _capabilities(flags: Iterable[str]) -> frozenset[Capability]:
    return frozenset(_members(Capability, "capabilities", flags))


def _fallbacks(flags: Iterable[str]) -> frozenset[Capability]:
    return frozenset(_members(Capability, "fallbacks", flags))


def _ack_policies(given: Iterable[str]) -> tuple[AckPolicy, ...]:
    if given is _UNDECLARED:
        return _UNDECLARED
    policies = tuple(_members(AckPolicy, "ack_policies", given))
    if not policies or (isinstance(given, set | frozenset) and len(policies) > 1):
        raise ValueError("Profile.ack_policies takes a tuple of policies, the default first")
    return policies


def _on_unknown(word: str) -> OnUnknown:
    return _member(OnUnknown, "on_unknown", word)


def _durability(word: str) -> Durability:
    return _member(Durability, "durability", word)


def _media_mode(word: str) -> MediaMode:
    return _member(MediaMode, "media_mode", word)


@frozen(kw_only=True)
class Profile:
    """A channel's abilities and timings, which are fixed for an account.

    A word such as `"resend"` stands for its enum's member. Times are in seconds.
    """

    capabilities: frozenset[Capability] = field(default=(Capability.TEXT,), converter=_capabilities)
    """Those that `send` honours. The rest follow from the hooks."""
    fallbacks: frozenset[Capability] = field(default=(), converter=_fallbacks)
    """What core may degrade rather than refuse, where the channel lacks it.

    `NATIVE_QUOTE`, `POLL` and `BUTTONS` become text. `REPLY_TO` and `SILENT` are left out.
    `THREAD` stays on the part, for the channel to show as it can. `Turn.ask` needs `BUTTONS`,
    here or among the capabilities.
    """
    ack_policies: tuple[AckPolicy, ...] = field(default=_UNDECLARED, converter=_ack_policies)
    """Those that it supports, the default first."""
    on_unknown: OnUnknown = field(default=OnUnknown.HOLD, converter=_on_unknown)
    """The account's default. Choose `resend` only if absence can never be proved."""
    durability: Durability = field(default=Durability.REQUIRED, converter=_durability)
    """For sends that name none."""
    media_mode: MediaMode = field(default=MediaMode.UPLOAD, converter=_media_mode)
    max_attachment_bytes: int = 100_000_000
    captions: bool = False
    """One call can carry files and text."""
    buttons_on_albums: bool = False
    """A call with several files can also carry buttons and `native` options."""
    native_alone: bool = False
    """`native` options can be a whole message, as an embed is."""
    calls_in_flight: int = 64
    """The most that one account makes at once."""
    call_timeout: float = 300
    """Core's last resort against a hook that hangs. The channel's own timeouts are shorter."""
    lands_within: float = 120
    """How long after a call ended its request could still post. `NotSent` counts only later."""
    reconcile_for: float = 300
    """How long to keep asking after `Unresolved`, beyond `lands_within`."""
    confirms_within: float = 0
    """How long a send in doubt waits for `Context.confirm` before it is resent or held."""
    fails_late: bool = False
    """It calls `Context.report_failure`, so sent messages keep their attachments for a retry."""
    previews: bool = True
    """False if edits exist but are too scarce to stream with."""
    resends_missing_preview: bool = True
    """False if `not_found` for an edit does not prove that the message is gone."""
    preview_interval: float = 1
    """The least time between two edits of a preview."""
    draft_lasts: float = 30
    """How long the platform shows a `draft`. Core sends it again before then."""
    typing_interval: float = 4
    """How often `typing` is called while a turn runs."""
    follow_threads: bool = True
    """False where a thread is a standing room, in which one answer does not invite the next."""
    is_local: bool = False
    """Only the machine's user can write to it, so an unset `allow_from` admits everybody."""

    def __attrs_post_init__(self) -> None:
        for setting in fields(Profile):
            name, value = setting.name, getattr(self, setting.name)
            if setting.type is bool and not isinstance(value, bool):
                raise TypeError(f"Profile.{name} takes True or False, not {value!r}")
            if setting.type in (int, float):
                is_number = isinstance(value, int | float) and not isinstance(value, bool)
                may_be_zero = name in _MAY_BE_ZERO
                if not (is_number and (value >= 0 if may_be_zero else value > 0)):
                    least = "0 or more" if may_be_zero else "more than 0"
                    raise ValueError(f"Profile.{name} takes a number, {least}, not {value!r}")

    @property
    def declares_ack_policies(self) -> bool:
        """False if `ack_policies` was left at its default."""
        return self.ack_policies is not _UNDECLARED


@frozen
class Rate:
    """At most `calls` in any `per` seconds, among the calls that name this `key`.

    A bare key sets no limit, and is only a scope for `retry_after` and `Context.hold`.
    """

    key: str
    calls: int | None = None
    per: float = 1


@frozen
class Identity:
    """The bot, as the platform knows it."""

    id: str
    """The same for every token of this bot."""
    name: str = ""


class AccountState(StrEnum):
    """Whether an account is being served, and if not, why."""

    STANDBY = "standby"
    """This process does not own it."""
    IDLE = "idle"
    """Owned, with nothing to connect for yet."""
    READY = "ready"
    """Connected, and making calls."""
    UNREACHABLE = "unreachable"
    """Calls or polls keep failing. It is tried again by itself."""
    PAUSED = "paused"
    """Until its configuration changes or an operator resumes it."""
    DISABLED = "disabled"
    """Its plugin is broken."""
