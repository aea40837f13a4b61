"""What an operator is shown."""

from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Generic, TypeVar

from attrs import frozen

from .._model.errors import MsglifeError
from .._model.event import Event
from .._model.failure import Failure
from .._model.receipt import Receipt, Status
from .._store.fates import Outcome

T = TypeVar("T")
_LAST_DATE = datetime(9999, 1, 1, tzinfo=UTC).timestamp()


def moment(timestamp: float) -> datetime:
    """The time as a date. It is capped, since no date can hold the end of an endless `ttl`."""
    return datetime.fromtimestamp(min(timestamp, _LAST_DATE), UTC)


class Refused(MsglifeError):
    """An operator's action does not apply as things stand. Nothing was changed."""


@frozen
class Finding:
    """Something that is so, and what to do about it."""

    subject: str
    text: str
    remedy: str = ""
    is_fault: bool = False
    needs_restart: bool = False
    """The fault is that no live process does the work, and not a platform's or a token's."""


@frozen
class AccountInfo:
    """An account as one process has loaded it."""

    name: str
    allow_from: frozenset[str] | None
    trouble: str | None
    """Why this process cannot talk to the platform: a credential is missing, or its plugin."""


@frozen
class ServingHost:
    """A process that runs an account's turns."""

    pid: int
    machine: str
    running: int
    """How many of the account's turns it runs now."""


@frozen(kw_only=True)
class AccountStatus:
    """How one account is doing, and how much work it has."""

    name: str
    state: str
    """An `AccountState`, or `stopped` if it has no owner, or `frozen` if that does not respond."""
    detail: str
    owner_pid: int | None
    owner_host: str | None
    serves: bool
    """The owner receives, and does not only deliver."""
    queued: int
    scheduled: int
    held: int
    failed: int
    unanswered: int
    """Turns that have not ended, and events that are not yet sorted into one."""
    running: int
    waiting: int
    """Turns that wait for a person's answer, or for a time. These two are among `unanswered`."""
    dead: int
    oldest_wait: float | None
    """Seconds for which the first message of the queue has been due."""
    last_poll: float | None
    """Seconds since the platform last answered the receiver."""
    findings: tuple[Finding, ...] = ()
    hosts: tuple[ServingHost, ...] = ()
    """Each process that runs its turns, be that the owner or not."""

    @property
    def is_down(self) -> bool:
        """Messages that should flow do not."""
        return any(finding.is_fault for finding in self.findings)

    @property
    def needs_restart(self) -> bool:
        """What a supervisor should act on: the account's process is gone, or frozen."""
        return any(finding.needs_restart for finding in self.findings)

    @property
    def needs_operator(self) -> bool:
        return self.is_down or bool(self.held or self.dead) or self.state == "paused"


@frozen
class Minute:
    """An account's messages that settled in one minute. Cancelled ones are left out."""

    start: datetime
    sent: int = 0
    undelivered: int = 0
    """Failed or held."""
    longest_wait: float | None = None
    """Seconds from when a message was due until it settled."""
    is_estimate: bool = False
    """There were too many to count, so a sample was."""


@frozen
class TurnTimes:
    """Seconds from an event's arrival to its turn's end, with any reruns and waits for people."""

    count: int
    total: float
    median: float
    p95: float
    longest: float


@frozen
class AccountMetrics:
    """An account's figures, for charts and monitoring."""

    status: AccountStatus
    """It is never `frozen`, unless `metrics` was given a `patience`."""
    minutes: tuple[Minute, ...]
    """The last 60, oldest first. The last of them is not over."""
    turn_times: TurnTimes | None
    """Of the store's latest 2,000 turns, those that ended in these minutes. None if none did."""


@frozen
class StoryLine:
    """Something that happened to a part of a message, and how many times in a row."""

    at: datetime
    text: str
    part: int = 0
    times: int = 1


@frozen(kw_only=True)
class StoredMessage:
    """An outbound message, as the store has it."""

    id: int
    key: str | None
    to: str
    status: Status
    state: str
    """Finer than `status`: it tells `held` from `abandoned`, and `scheduled` from `pending`."""
    text: str
    """Empty once retention or a purge has removed it."""
    files: tuple[str, ...]
    parts: int
    created_at: datetime
    expires_at: datetime
    due_at: datetime | None
    """When it will next be tried, if it waits for a time."""
    failure: Failure | None
    receipt: Receipt
    turn: int | None
    """The turn that sent it."""
    story: tuple[StoryLine, ...]


@frozen(kw_only=True)
class StoredEvent:
    """An inbound event, and what became of it."""

    id: int
    address: str
    status: str
    """`pending`, `running`, `done`, `dropped` or `dead`."""
    outcome: Outcome
    """Finer than `status`: it tells `answered` from `undelivered` and `silent`."""
    reason: str | None
    """Why it was dropped, how its handler last failed, or why its reply has not arrived."""
    turn: int | None
    runs: int
    """How often the handler has been called for its turn."""
    reply: int | None
    """The id of its turn's final message, or else of the last that the turn sent."""
    has_step_in_doubt: bool
    """It is a dead letter with a step that may have taken effect, which `repeat_steps` reruns."""
    received_at: datetime
    finished_at: datetime | None
    event: Event


@frozen
class Page(Generic[T]):
    """Part of a list, newest first."""

    items: tuple[T, ...]
    next: str | None
    """The cursor of the older ones. Only None means the end: a slow search gives a short page."""


@frozen(kw_only=True)
class TraceEntry:
    """One thing that happened. `summary`, `text` and `files` may hold a stranger's words."""

    id: str
    """The same in every trace that has this entry."""
    at: datetime
    kind: str
    """`event`, `drop`, `answer`, `run`, `step`, `question`, `turn`, `reply`, `message`, `attempt`
    or `receipt`."""
    address: str
    summary: str
    text: str = ""
    """What was said, or the error."""
    files: tuple[str, ...] = ()
    state: str = ""
    """How it stands now: a turn's `Outcome`, a message's state, a drop's reason."""
    is_trouble: bool = False
    turn: int | None = None
    event: int | None = None
    """An id for `operator.inbox`."""
    message: int | None = None
    """An id for `operator.outbox`. That of a `turn` entry is the turn's reply."""


@frozen
class Trace:
    """A stretch of history, oldest first. Turns are whole, so one may be in two stretches."""

    entries: tuple[TraceEntry, ...]
    older: str | None
    newer: str | None
    """The cursors of the stretches before and after, where there are any."""


@frozen
class Tally:
    """What came of an action on many."""

    changed: int
    refusals: Mapping[int, str]
    """By id, why each of the others was left as it is."""


@frozen
class Flushed:
    """What came of a flush."""

    settled: int
    undelivered: int
    """How many of those failed or are held."""
    remaining: int


@frozen
class Restored:
    """What a restore set aside."""

    held: int
    dead: int
    former_store: Path | None = None


@frozen
class Moved:
    """What a move took to the new store."""

    store: str
    """Its URL, without a password."""
    messages: int
    events: int
    rows: Mapping[str, int]
    """For each table."""


@frozen(kw_only=True)
class PluginInfo:
    """An installed plugin."""

    name: str
    kind: str
    """`channel`, `store` or `observer`."""
    package: str
    version: str
    receives: bool = False
    capabilities: tuple[str, ...] = ()
    guarantee: str = ""
    """What a channel does with a send whose outcome is unknown."""
    trouble: str | None = None
    """Why a channel cannot be described."""
