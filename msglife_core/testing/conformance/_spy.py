"""A record of the hooks that core awaited, and of how each ended."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import anyio
import pytest
from attrs import evolve, frozen

from ..._plugins.channel import Channel
from ..._plugins.guard import HookFailed, first_cause
from ...sdk import (
    Call,
    Context,
    Draft,
    Event,
    FailureKind,
    Inbox,
    PlatformError,
    Prepared,
    Unresolved,
)

T = TypeVar("T")

# A lost connection may be raised as it comes, but no platform causes these.
_BUGS = (AttributeError, LookupError, NameError, TypeError, ValueError)


def no_answer() -> HookFailed:
    """What core makes of a call that it has to cut."""
    late = PlatformError(FailureKind.UNKNOWN, "the channel did not answer in time")
    return HookFailed(late.failure, late)


@frozen
class Ending:
    """What a hook answered or raised."""

    hook: str
    answer: object = None
    error: BaseException | None = None


@frozen
class _WatchedInbox:
    """An inbox that also tells of the events that it is offered."""

    _inbox: Inbox
    _spy: Spy

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inbox, name)

    async def accept(self, events: Sequence[Event], **options: Any) -> object:
        spy, events = self._spy, list(events)
        spy.offered += events
        if spy.before_accept:
            await spy.before_accept(events)
        received = await self._inbox.accept(events, **options)
        if spy.after_accept:
            await spy.after_accept()
        return received


class Spy:
    """Stands between core and every channel while it is installed."""

    def __init__(self) -> None:
        self.repeat_safe_for: float = 0
        """What `prepare` last promised."""
        self.distrusts_repeats = False
        """Withhold that promise from core, so that it has to reconcile."""
        self.withholds_drafts = True
        """Say that no conversation has any, so that previews are edits, as they must be able to."""
        self.draft_id: int | None = None
        """That of the latest draft."""
        self.defers_reconciling = False
        """Answer `Unresolved` in the channel's place."""
        self.reconciles_longer_by: float = 0
        """Seconds to add to `Profile.reconcile_for`, in each host that starts from now on."""
        self.clock_was_ahead_by: float = 0
        """Seconds to add to the `first_attempt_at` that reconciling is given."""
        self.is_receiving = False
        """`receive` has been called."""
        self.receive_errors: list[BaseException] = []
        self.muted: Collection[str] = ()
        """Hooks that core is not to reach."""
        self.offered: list[Event] = []
        """Every event that a channel gave its inbox, journalled or not."""
        self.before_accept: Callable[[list[Event]], Awaitable[object]] | None = None
        self.after_accept: Callable[[], Awaitable[object]] | None = None
        self.before_call: Callable[[Call], Awaitable[object]] | None = None
        self.after_call: Callable[[Ending], Awaitable[object]] | None = None
        self._endings: list[Ending] = []
        self._ended = anyio.Event()
        self._latest_call = anyio.CancelScope()

    def ended(self, *hooks: str) -> list[Ending]:
        return [ending for ending in self._endings if ending.hook in hooks]

    def failures(self) -> list[Ending]:
        return [ending for ending in self._endings if isinstance(ending.error, Exception)]

    def require_no_bug(self) -> None:
        """Core recovers from a hook that trips over its own data, and so would hide it."""
        errors = [*self.receive_errors, *(ending.error for ending in self._endings)]
        if bug := next((error for error in errors if isinstance(error, _BUGS)), None):
            raise AssertionError(f"A hook raised {bug!r}.") from bug

    async def next_end(self) -> None:
        await self._ended.wait()

    def time_out(self) -> None:
        """Cut the call in progress as core would, but without the wait, which is on real time."""
        self._latest_call.cancel()

    @contextmanager
    def installed(self) -> Iterator[None]:
        perform, prepare, at_once = Channel.perform, Channel.prepare, Channel.prepare_now
        reconcile, receive, handle = Channel.reconcile, Channel.receive, Channel.handle_webhook

        initialize, draft = Channel.__init__, Channel.draft

        def spy_on_init(channel: Channel, *arguments: Any, **named: Any) -> None:
            initialize(channel, *arguments, **named)
            longer = channel.profile.reconcile_for + self.reconciles_longer_by
            channel.profile = evolve(channel.profile, reconcile_for=longer)

        async def spy_on_perform(channel: Channel, call: Call, context: Context) -> object:
            if self.before_call:
                await self.before_call(call)
            with anyio.CancelScope() as self._latest_call:
                return await self._watch(call.part.operation, perform(channel, call, context))
            raise no_answer()

        async def spy_on_prepare(*arguments: Any) -> Prepared | None:
            return self._vet(await prepare(*arguments))

        async def spy_on_reconcile(channel: Channel, call: Call, context: Context) -> object:
            if self.defers_reconciling:
                return Unresolved()
            call = evolve(call, first_attempt_at=call.first_attempt_at + self.clock_was_ahead_by)
            return await self._watch("reconcile_unknown_send", reconcile(channel, call, context))

        async def spy_on_draft(channel: Channel, shown: Draft, context: Context) -> bool:
            self.draft_id = shown.id
            return not self.withholds_drafts and await draft(channel, shown, context)

        async def spy_on_receive(channel: Channel, inbox: Inbox, context: Context) -> None:
            self.is_receiving = True
            try:
                await receive(channel, self._watching(inbox), context)
            except HookFailed as failed:
                self.receive_errors.append(first_cause(failed.cause))
                raise

        def spy_on_webhook(
            channel: Channel, request: Any, inbox: Inbox, context: Context
        ) -> object:
            return handle(channel, request, self._watching(inbox), context)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Channel, "__init__", spy_on_init)
            patch.setattr(Channel, "perform", spy_on_perform)
            patch.setattr(Channel, "prepare", spy_on_prepare)
            patch.setattr(Channel, "prepare_now", lambda *args: self._vet(at_once(*args)))
            patch.setattr(Channel, "reconcile", spy_on_reconcile)
            patch.setattr(Channel, "draft", spy_on_draft)
            patch.setattr(Channel, "receive", spy_on_receive)
            patch.setattr(Channel, "handle_webhook", spy_on_webhook)
            for hook in ("identify", "typing", "after_send_success", "after_commit"):
                patch.setattr(Channel, hook, self._watched(hook, getattr(Channel, hook)))
            for hook in ("echo_keys", "is_echo"):
                patch.setattr(Channel, hook, self._mutable(hook, getattr(Channel, hook)))
            yield

    def _watching(self, inbox: Inbox) -> Any:
        return _WatchedInbox(inbox, self)

    def _watched(self, hook: str, method: Callable[..., Awaitable[object]]) -> object:
        async def watched(*args: object, **named: object) -> object:
            return None if hook in self.muted else await self._watch(hook, method(*args, **named))

        return watched

    def _mutable(self, hook: str, method: Callable[..., object]) -> object:
        return lambda *args, **named: () if hook in self.muted else method(*args, **named)

    async def _watch(self, hook: str, call: Awaitable[object]) -> object:
        try:
            answer = await call
        except BaseException as error:
            await self._record(
                Ending(hook, error=error.cause if isinstance(error, HookFailed) else error)
            )
            raise
        await self._record(Ending(hook, answer))
        return answer

    async def _record(self, ending: Ending) -> None:
        self._endings.append(ending)
        self._ended.set()
        self._ended = anyio.Event()
        if self.after_call and ending.hook == "send":
            await self.after_call(ending)

    def _vet(self, prepared: T) -> T | Prepared:
        if not isinstance(prepared, Prepared):
            return prepared
        self.repeat_safe_for = prepared.repeat_safe_for
        return evolve(prepared, repeat_safe_for=0) if self.distrusts_repeats else prepared
