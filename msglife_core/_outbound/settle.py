"""The only place where an owner records an outcome, whether live, recovered or reconciled."""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress

import anyio
from attrs import evolve

from .._model.errors import StoreError
from .._model.failure import Failure, FailureKind, Posted
from .._model.intent import UNSETTLED, Intent, Progress, Role, State
from .._model.log import log
from .._model.options import OnUnknown
from .._model.part import Call, Operation, Part, Sent
from .._rules import outcomes
from .._store.database import Transaction
from .._store.followups import FollowupKind
from .._store.memory import Space
from . import ledger
from .echoes import EchoCache
from .followups import Followups, is_lost_preview, owed_for
from .gate import Gate
from .layout import can_mark, fall_back
from .owner import Owner
from .previews import PreviewBook


class Superseded(Exception):
    """Somebody else changed the intent, which must be read again."""


class Settler:
    def __init__(self, owner: Owner, gate: Gate, queue: Callable[[Intent], None]) -> None:
        self.echoes = EchoCache(owner)
        self.previews = PreviewBook(owner.store.memory[Space.PREVIEW])
        self.followups = Followups(owner, gate)
        self.unrecorded_ids: deque[tuple[str, str]] = deque(maxlen=1000)
        """The conversation and id of recent sends that leave no row."""
        self.announcing = 0
        self._owner = owner
        self._channel = owner.account.channel
        self._gate = gate
        self._queue = queue

    async def sent(self, intent: Intent, call: Call, sent: Sent, note: str | None = None) -> None:
        side_effect_failure = None
        if call.part.operation is Operation.SEND:
            self.previews.bury(intent.conversation, call.part.thread, but=intent.preview)
            if intent.id is None or intent.role is Role.DRAFT:
                self.unrecorded_ids.extend((intent.conversation, id) for id in sent.ids)
            side_effect_failure = await self._run_side_effects(call, sent)
        progress = outcomes.succeed(intent, sent, self._owner.clock.now(), note)
        if side_effect_failure:
            progress = evolve(progress, side_effect_failure=side_effect_failure)
        await self.record(intent, progress)

    async def failed(self, intent: Intent, call: Call, failure: Failure) -> None:
        if outcomes.is_already_done(intent, failure):
            return await self.sent(intent, call, Sent(call.part.target or ()))
        clock = self._owner.clock
        if call.part.operation is Operation.SEND:
            if failure.posted is Posted.MAYBE:
                self.previews.bury(intent.conversation, call.part.thread, but=intent.preview)
            elif not call.maybe_posted and failure.kind is not FailureKind.CONFLICT:
                self.echoes.withdraw(call)
        if failure.posted is Posted.NO and failure.kind in outcomes.PERMANENT:
            if intent.role is Role.DRAFT and failure.kind is not FailureKind.INVALID_PAYLOAD:
                self.previews.stop(intent)
            if instead := self._instead_of_refused(intent, failure):
                how, replacement = instead
                progress = outcomes.start_over(intent.progress, failure, clock.now(), how)
                return await self.record(intent, progress, replacing(intent, replacement))
        return await self.record(
            intent, outcomes.fail(intent, failure, clock.now(), clock.jitter())
        )

    async def record(
        self, intent: Intent, progress: Progress, parts: tuple[Part, ...] | None = None
    ) -> None:
        """Store the new progress, however long the store is away, and only then adopt it."""
        is_settled = progress.state not in UNSETTLED
        if is_settled and intent.preview:
            self.previews.settle(intent, progress)
        if intent.id is None:
            with suppress(StoreError):
                await self._owner.store.save_memory()
        elif not await self._store(intent, progress, parts):
            raise Superseded
        intent.progress, intent.parts = progress, parts or intent.parts
        intent.revision += 1
        if is_settled:
            await self._conclude(intent)

    async def _store(
        self, intent: Intent, progress: Progress, parts: tuple[Part, ...] | None
    ) -> bool:
        now, is_blocking = self._owner.clock.now(), False

        def work(tx: Transaction) -> bool:
            if intent.is_watched and progress.state not in UNSETTLED:
                tx.announce()
            return ledger.enter(tx, intent, progress, parts, self._channel, now)

        def block_calls() -> None:
            nonlocal is_blocking
            is_blocking = True
            self._gate.count_unstored_outcome(+1)

        try:
            return await self._owner.store.insist(work, on_failure=block_calls)
        finally:
            if is_blocking:
                self._gate.count_unstored_outcome(-1)

    async def _run_side_effects(self, call: Call, sent: Sent) -> Failure | None:
        try:
            self.echoes.confirm(call, sent)
            if "after_send_success" in self._channel.hooks:
                with anyio.fail_after(self._channel.profile.call_timeout):
                    await self._channel.after_send_success(call, sent, self._owner.context)
        except Exception as error:
            failure = self._owner.account.explain(error)
            log.warning("A side effect of a send to %s failed: %s", call.conversation, failure)
            return failure
        return None

    def _instead_of_refused(
        self, intent: Intent, failure: Failure
    ) -> tuple[str, Sequence[Part]] | None:
        part = intent.part
        if intent.role is not Role.MESSAGE:
            return None
        is_repeat = intent.progress.attempts.first_maybe_at is not None and not part.is_copy
        # Other parts in its place could stand beside an original that did arrive, unmarked.
        if is_repeat and part.operation is Operation.SEND:
            return None
        is_final_edit = part.operation is Operation.EDIT and intent.progress.replaces
        afresh = evolve(part, operation=Operation.SEND, target=None)
        # The preview may say this already, and stays if the rest of the final does not arrive.
        if is_repeat and is_final_edit and failure.kind is not FailureKind.NOT_FOUND:
            has_room = can_mark(afresh, self._channel, intent.conversation)
            return ("sending a marked copy", [evolve(afresh, is_copy=True)]) if has_room else None
        if failure.kind is FailureKind.INVALID_PAYLOAD:
            room = intent.on_unknown is OnUnknown.RESEND or part.is_copy
            if plain := fall_back(part, self._channel, room_for_mark=room):
                return "falling back to plain text", plain
        return ("sending it afresh", [afresh]) if is_final_edit else None

    async def _conclude(self, intent: Intent) -> None:
        progress, owner = intent.progress, self._owner
        if progress.replaces and (
            removal := ledger.stale_preview_removal(intent, progress, owner.clock.now())
        ):
            self._queue(removal if intent.id is None else intent)
        if progress.state is not State.SENT:
            _warn_of(intent)
        owed = owed_for(intent, progress, self._channel)
        reserved = [kind for kind in owed if self.followups.reserve(intent, kind)]
        # The channel's own effects keep the conversation's order. Observers might send, and
        # would wait for themselves if they ran here.
        if FollowupKind.AFTER_COMMIT in reserved:
            await self.followups.run(intent, FollowupKind.AFTER_COMMIT)
        is_sent = progress.state is State.SENT and intent.role is Role.MESSAGE
        if FollowupKind.UNDELIVERED in reserved or (
            is_sent and "message_sent" in owner.observers.hooks
        ):
            self.announcing += 1
            owner.tasks.start_soon(self._tell_observers, intent)
        else:
            owner.waiters.tell(intent)

    async def _tell_observers(self, intent: Intent) -> None:
        try:
            if intent.progress.state is State.SENT:
                await self._owner.observers.message_sent(intent.result())
            else:
                await self.followups.run(intent, FollowupKind.UNDELIVERED)
        finally:
            self.announcing -= 1
            self._owner.waiters.tell(intent)


def replacing(intent: Intent, replacement: Sequence[Part]) -> tuple[Part, ...]:
    """The intent's parts with the current one replaced by new ones, each with its own serial."""
    index, unused = len(intent.progress.receipts), max(part.serial for part in intent.parts) + 1
    renumbered = (evolve(part, serial=n) for n, part in enumerate(replacement, start=unused))
    return (*intent.parts[:index], *renumbered, *intent.parts[index + 1 :])


def as_copy(intent: Intent) -> tuple[Part, ...]:
    """The intent's parts with the current one marked as a possible duplicate."""
    current = intent.part
    return tuple(evolve(part, is_copy=True) if part is current else part for part in intent.parts)


def _warn_of(intent: Intent) -> None:
    result = intent.result()
    if intent.role is Role.MESSAGE:
        held = intent.progress.state is State.HELD and intent.id
        log.warning("%s.%s", result, " It is held for an operator." if held else "")
    elif is_lost_preview(intent, intent.progress):
        log.warning("An unfinished preview may stand in %s: %s.", result.to, result.failure)
    elif intent.role is Role.CLEANUP and result.failure:
        log.warning("A preview in %s could not be removed: %s.", result.to, result.failure)
