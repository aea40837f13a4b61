"""What core hands to a channel's hooks."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, MutableMapping, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Protocol

from attrs import frozen

from .._model.event import Event, EventKind
from .._model.failure import PlatformError
from .._model.jsontype import Json
from .._model.options import AckPolicy
from .._model.part import File, Sent
from .._model.profile import Identity
from .._runtime.clock import Clock

if TYPE_CHECKING:
    from .._net.http import Http

is_ack_unclaimed = ContextVar("msglife_is_ack_unclaimed", default=False)
"""In `handle_webhook`: the policy is `manual` only because nobody chose one."""


class Context(Protocol):
    """One account's services."""

    @property
    def account(self) -> str: ...

    @property
    def clock(self) -> Clock:
        """For timestamps and policy waits, so that tests can move time."""

    @property
    def http(self) -> Http:
        """A client that uses the account's proxy and never retries. Core closes it."""

    @property
    def identity(self) -> Identity | None:
        """What `identify` answered."""

    @property
    def public_url(self) -> str | None:
        """Where the outside reaches this account's webhook, if the user said."""

    @property
    def state(self) -> MutableMapping[str, Json]:
        """The channel's stored state, held in memory while the account is owned.

        An assignment is stored no later than the commit that follows the current hook:
        the attempt's for `prepare`, the outcome's for `send` and `after_send_success`.
        It may be stored sooner, so give a cursor to `Inbox.accept` instead. Changing a
        value in place is not seen.
        """

    @property
    def restored_at(self) -> float | None:
        """When a backup was last restored. `state` went back then, with any ratchet in it."""

    async def save(self) -> None:
        """Store `state` now."""

    def next_counter(self, at_least: int = 0) -> int:
        """A number above every earlier one, across restarts. Call it from `prepare`."""

    def hold(self, scope: str, seconds: float) -> None:
        """Make no call in `scope` for a while, as when a header says that a bucket is empty."""

    def conceal(self, secret: str, *, is_brief: bool = False) -> None:
        """Keep a credential learnt at run time, such as a cookie, out of logs and stored errors.

        One that `is_brief`, as an interaction's token or a rotating one is, is forgotten after
        1,000 later ones. If so many may come while it is in use, conceal it before each call.
        """

    def read(self, file: File) -> AsyncIterator[bytes]:
        """Stream an attachment from the store."""

    async def publish(self, file: File, *, seconds: float = 600, once: bool = True) -> str:
        """A URL for the platform to fetch: the file's own, or a new unguessable one.

        A new one lasts `seconds`, a week at most, and with `once` for a single GET.
        """

    async def confirm(self, conversation: str, nonce: str, sent: Sent) -> None:
        """Say that the part with this `Prepared.nonce` arrived. Harmless if that is known.

        It works in any process, and is stored before this returns.
        """

    async def report_failure(
        self,
        conversation: str,
        nonce: str | None,
        error: PlatformError,
        *,
        message_id: str | None = None,
    ) -> None:
        """Say that the platform has given up a part that it had accepted, which fails its message.

        A part in doubt is known by its `Prepared.nonce`. A sent one is known by `message_id`, or
        without that by a nonce that is its `Call.id`. Give both if you have both.
        It works in any process, is stored before this returns, and is harmless twice.
        """

    def hold_next(self, conversation: str, nonce: str, seconds: float) -> None:
        """Have the conversation's next send wait for the part with this nonce, `seconds` at most.

        Call it from `after_send_success`. `release_next` or `report_failure` ends the wait.
        """

    async def release_next(self, conversation: str, nonce: str) -> None:
        """End the wait that `hold_next` has begun or will begin. It works in any process."""

    async def receipted_ids(self, conversation: str) -> set[str]:
        """The ids of recent sends that are accounted for, to leave out of a history match."""


class ReceiveContext(Protocol):
    """The acknowledgement of one accepted batch."""

    async def ack(self) -> None:
        """Tell the platform, once, however often and concurrently this is called."""

    async def nack(self, error: BaseException) -> None:
        """Refuse the batch. After an ack this does nothing."""

    async def wait(self) -> bool:
        """Wait for the ack (True) or the nack (False)."""


class Inbox(Protocol):
    """The way into the journal."""

    @property
    def ack_policy(self) -> AckPolicy: ...

    @property
    def serving_since(self) -> float:
        """When the account was first asked to serve from this store. Anything older is history."""

    @property
    def requested_kinds(self) -> frozenset[EventKind]:
        """The `events` of this process's `serve`: what `receive` should also subscribe to."""

    async def accept(
        self,
        events: Sequence[Event],
        *,
        state: Mapping[str, Json] | None = None,
        on_ack: Callable[[], Awaitable[object]] | None = None,
        on_nack: Callable[[BaseException], Awaitable[object]] | None = None,
    ) -> ReceiveContext:
        """Journal `events`, and update `Context.state` with `state`, in one commit.

        Events seen before are skipped. A `None` in `state` removes its key. `on_ack` runs
        when every event has reached the stage that the ack policy names: under
        `after_receive_record`, before this returns.

        Raises:
            StoreError: Nothing may be acknowledged. Let it propagate.
        """

    def alive(self) -> None:
        """Note that the source answered, if only with a heartbeat. `accept` does so too."""


@frozen
class EchoKey:
    """Something to remember of a send, and for how many seconds."""

    key: str
    """What `is_echo` will give to `Echoes.find`, such as the message's id or its text."""
    seconds: float


@frozen
class Echo:
    """A send that left a key in the echo cache."""

    started_at: float
    ended_at: float | None = None
    """None while the call is in flight or its outcome is unknown."""


class Echoes(Protocol):
    """The bot's recent sends, by which a channel knows them when they come back."""

    def find(self, key: str) -> Sequence[Echo]:
        """The sends that are remembered under `key`."""
