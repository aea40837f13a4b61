"""The stored promise to send something, and how far it has come."""

from __future__ import annotations

from enum import StrEnum

from attrs import define

from .failure import Failure
from .options import OnUnknown, Priority
from .part import Operation, Part, Prepared
from .receipt import PartReceipt, Receipt, Result, Status
from .value import value


class State(StrEnum):
    """The state of the intent's first part that is not sent."""

    SCHEDULED = "scheduled"
    PENDING = "pending"
    SENDING = "sending"
    UNKNOWN_AFTER_SEND = "unknown_after_send"
    HELD = "held"
    """Maybe posted, and waiting for an operator."""
    SENT = "sent"
    FAILED = "failed"
    CANCELLED = "cancelled"
    ABANDONED = "abandoned"
    """Maybe posted, and no longer pursued."""


UNSETTLED = frozenset({State.SCHEDULED, State.PENDING, State.SENDING, State.UNKNOWN_AFTER_SEND})
WAITING = frozenset({State.SCHEDULED, State.PENDING})
UNDELIVERED = frozenset({State.FAILED, State.HELD})
"""Those of which `message_undelivered` is told, and which go on to a fallback."""


class Role(StrEnum):
    """What an intent is for."""

    MESSAGE = "message"
    DRAFT = "draft"
    """One update of a live preview. It is never queued or retried."""
    CLEANUP = "cleanup"
    """The removal of a live preview, or the correction of an upsert."""


@value
class Attempts:
    """What has been tried for the current part."""

    count: int = 0
    started_at: float = 0
    prepared: Prepared | None = None
    failure: Failure | None = None
    first_maybe_at: float | None = None
    """When the earliest attempt that may have posted began. Only proof clears it."""
    last_maybe_at: float = 0
    """When the latest such attempt ended."""
    maybes: int = 0
    throttled: int = 0
    """How many of those ended in a rate limit."""
    may_repeat: bool = True
    may_resend: bool = True
    resends: int = 0
    asks: int = 0
    first_asked_at: float = 0
    caller_may_live: bool = False
    """The process that began the attempt may be frozen, and could still make it."""
    clock_lead: float | None = None
    boot: str = ""
    """These two let any owner tell whether the clock has been stepped since."""


@value
class HistoryEntry:
    """Something that happened to an intent. Repeats are counted in one entry."""

    at: float
    part: int
    text: str
    times: int = 1


@value
class Progress:
    """All of an intent that changes after it is accepted."""

    state: State = State.PENDING
    due_at: float = 0
    receipts: tuple[PartReceipt, ...] = ()
    attempts: Attempts = Attempts()
    history: tuple[HistoryEntry, ...] = ()
    replaces: str | None = None
    """The id of the preview that this is the final of, or of the message that it rewords."""
    side_effect_failure: Failure | None = None
    ttl: float | None = None
    """Until the first attempt, from which it counts. A broadcast's wait is not held against it."""
    doubted_part: int | None = None
    """The index of a part that may have posted, and then gave way to one with new `attempts`."""

    @property
    def is_in_doubt(self) -> bool:
        """Whether the current part may have posted, or the one whose place it took."""
        return self.attempts.first_maybe_at is not None or self.doubted_part == len(self.receipts)

    @property
    def may_have_posted(self) -> bool:
        return bool(self.receipts) or self.is_in_doubt

    @property
    def is_recallable(self) -> bool:
        return self.state in WAITING and not self.may_have_posted

    @property
    def status(self) -> Status:
        if self.state is State.SENT:
            return Status.PARTIAL_FAILED if self.side_effect_failure else Status.SENT
        if self.state in UNSETTLED:
            return Status.QUEUED
        if self.state in (State.HELD, State.ABANDONED):
            return Status.UNKNOWN_AFTER_SEND
        if self.receipts:
            return Status.PARTIAL_FAILED
        return Status.FAILED if self.state is State.FAILED else Status.SUPPRESSED


DUE_NOW = Progress()


@value
class Fallback:
    """The same message, rendered for another address, in case it is not delivered."""

    token: str
    account: str
    conversation: str
    parts: tuple[Part, ...]
    markable: tuple[int, ...]
    """The serials of the parts that can carry the mark of a possible duplicate."""
    on_unknown: OnUnknown
    ttl: float
    is_copy: bool = False
    """The message may have arrived at an earlier address."""


@define(kw_only=True, slots=False)
class Intent:
    """Ordered parts for one conversation. `parts` and `progress` change only once stored."""

    token: str
    """Random, so that it can name the intent before the store has numbered it."""
    account: str
    conversation: str
    parts: tuple[Part, ...]
    created_at: float
    expires_at: float
    on_unknown: OnUnknown = OnUnknown.HOLD
    role: Role = Role.MESSAGE
    key: str | None = None
    digest: str | None = None
    preview: str | None = None
    """The key of the live preview that this updates, finalizes or removes."""
    priority: Priority = Priority.NORMAL
    send_at: float | None = None
    turn: int | None = None
    """The turn that sent it. It is kept for as long as that turn can run again."""
    upsert_key: str | None = None
    """The intents of a conversation that share it are wordings of one message."""
    audience: int | None = None
    broadcast: str | None = None
    """These two say which broadcast it is part of."""
    fallbacks: tuple[Fallback, ...] = ()
    """They are stored beside it, and not read back with it."""
    progress: Progress = DUE_NOW
    id: int | None = None
    """None while it lives only in memory."""
    revision: int = 0
    is_watched: bool = False
    """It was read from the store, so another process may be waiting for it."""

    @property
    def part(self) -> Part:
        """The first part that is not sent."""
        return self.parts[len(self.progress.receipts)]

    @property
    def says_something(self) -> bool:
        """Whether the current part puts new words in the chat, as a final does that edits."""
        operation = self.part.operation
        if self.progress.replaces is not None and operation is Operation.EDIT:
            return self.role is Role.MESSAGE
        return operation is Operation.SEND

    @property
    def deadline(self) -> float:
        """When time alone will next change it."""
        is_scheduled = self.progress.state is State.SCHEDULED
        return self.progress.due_at if is_scheduled else self.expires_at

    @property
    def is_correction(self) -> bool:
        """It repeats a message's last edit, over which an earlier one may have landed late."""
        return self.role is Role.CLEANUP and self.parts[0].operation is Operation.EDIT

    @property
    def thread(self) -> str:
        """The thread that its first part goes to, or nothing."""
        return self.parts[0].thread or ""

    def with_progress(self, progress: Progress) -> Intent:
        """A copy. Every send makes one, and `evolve` takes three times as long."""
        twin = Intent.__new__(Intent)
        twin.__dict__.update(self.__dict__, progress=progress)
        return twin

    def result(self) -> Result:
        progress = self.progress
        return Result(
            progress.status,
            f"{self.account}:{self.conversation}",
            self.id,
            self.key or self.upsert_key,
            Receipt(progress.receipts),
            progress.attempts.failure or progress.side_effect_failure,
            self.created_at,
            broadcast=self.broadcast,
        )
