"""Climbing the ladder for a part that may have been posted."""

from collections import OrderedDict
from contextlib import suppress
from functools import partial

import anyio
from attrs import evolve

from .._model.failure import Failure, FailureKind, Posted
from .._model.intent import Intent, Progress, Role, State
from .._model.part import Call, NotSent, Part, Sent, Unresolved
from .._model.profile import Capability
from .._rules import ladder, outcomes
from .._rules.ladder import Rung
from .._rules.transitions import Step
from .._store import intents
from .._store.database import Transaction
from .calls import call_for
from .gate import Gate
from .layout import can_mark
from .owner import Owner
from .settle import Settler, Superseded, as_copy

_CUT_SHORT = Failure(FailureKind.UNKNOWN, Posted.MAYBE, "the process ended during the call")
_MOST_CONFIRMATIONS = 1000


class Recovery:
    def __init__(self, owner: Owner, gate: Gate, settler: Settler) -> None:
        self._owner = owner
        self._channel = owner.account.channel
        self._gate = gate
        self._settler = settler
        self._confirmed: OrderedDict[tuple[str, str | None], Sent] = OrderedDict()

    async def adopt(self, intent: Intent) -> None:
        """Take on an attempt whose outcome was never stored."""
        now = self._owner.clock.now()
        started_at = intent.progress.attempts.started_at
        caller_may_live = self._owner.store.lease.predecessor_may_live
        ended_by = started_at + self._channel.profile.call_timeout
        progress = outcomes.interrupt(
            intent.progress,
            _CUT_SHORT,
            now,
            ended_at=now if caller_may_live else min(now, ended_by),
            caller_may_live=caller_may_live,
        )
        self._settler.previews.bury(intent.conversation, intent.part.thread, but=intent.preview)
        await self._settler.record(intent, progress)

    def next_rung(self, intent: Intent) -> Rung:
        capabilities = self._channel.capabilities_in(intent.conversation)
        can_reconcile = Capability.RECONCILE_UNKNOWN_SEND in capabilities
        now = self._owner.clock.now()
        return ladder.next_rung(intent, now, self._channel.profile, can_reconcile=can_reconcile)

    def note_confirmation(self, conversation: str, nonce: str, sent: Sent) -> None:
        self._confirmed[conversation, nonce] = sent
        if len(self._confirmed) > _MOST_CONFIRMATIONS:
            self._confirmed.popitem(last=False)

    async def settle_if_confirmed(self, intent: Intent) -> bool:
        attempts = intent.progress.attempts
        nonce = attempts.prepared.nonce if attempts.prepared else None
        sent = self._confirmed.get((intent.conversation, nonce))
        if sent is None or attempts.first_maybe_at is None:
            return False
        await self._settler.sent(intent, self._last_call(intent), sent, "confirmed by an event")
        return True

    async def settle_held_if_confirmed(self, conversation: str) -> bool:
        account, found = self._owner.account.name, False
        held = partial(
            intents.troubled, account=account, state=State.HELD, conversation=conversation
        )
        for intent in await self._owner.store.read(held):
            with suppress(Superseded):
                found |= await self.settle_if_confirmed(intent)
        return found

    async def reconcile(self, intent: Intent) -> None:
        clock, profile = self._owner.clock, self._channel.profile
        call, asked_at = self._last_call(intent), clock.now()
        verdict = await self._ask(intent, call)
        if isinstance(verdict, Sent):
            return await self._settler.sent(intent, call, verdict, "found on the platform")
        progress = intent.progress
        if isinstance(verdict, NotSent) and ladder.is_proof(progress.attempts, asked_at, profile):
            absent = ladder.prove_absent(progress, verdict, clock.now())
            if progress.attempts.caller_may_live:
                return await self._send_copy(intent, absent)
            self._settler.echoes.withdraw(call)
            return await self._settler.record(intent, absent)
        # A question that a revoked token cut short does not count.
        if self._gate.is_open:
            progress = ladder.ask_later(
                progress, verdict.detail, clock.now(), clock.jitter(), profile
            )
            await self._settler.record(intent, progress)
        return None

    async def resend(self, intent: Intent) -> None:
        clock = self._owner.clock
        await self._send_copy(intent, ladder.resend(intent.progress, clock.now(), clock.jitter()))

    async def hold(self, intent: Intent) -> None:
        now = self._owner.clock.now()
        if intent.role is Role.MESSAGE:
            progress = ladder.hold(intent.progress, now)
        else:
            progress = outcomes.move(intent.progress, Step.CANCELLED, now, "not pursued")
        await self._settler.record(intent, progress)

    async def _send_copy(self, intent: Intent, progress: Progress) -> None:
        if intent.role is Role.MESSAGE and can_mark(
            intent.part, self._channel, intent.conversation
        ):
            await self._settler.record(intent, progress, as_copy(intent))
        else:
            await self.hold(intent)

    def _last_call(self, intent: Intent) -> Call:
        return call_for(intent, self._channel, self._owner.clock.now())

    async def _ask(self, intent: Intent, call: Call) -> Sent | NotSent | Unresolved:
        try:
            with anyio.fail_after(self._channel.profile.call_timeout):
                verdict = await self._channel.reconcile(call, self._owner.context)
        except Exception as error:
            failure = self._owner.account.explain(error)
            self._gate.heed(failure, intent.conversation)
            return Unresolved(failure.detail)
        if isinstance(verdict, NotSent | Unresolved):
            return evolve(verdict, detail=self._owner.account.redact(verdict.detail))
        if not isinstance(verdict, Sent) or not verdict.ids:
            return Unresolved("the channel gave no verdict")
        if verdict.by_content and await self._owner.store.read(partial(_has_twin, intent)):
            return Unresolved("an identical message is unsettled too")
        return verdict


def _has_twin(intent: Intent, tx: Transaction) -> bool:
    """Whether a match by content could belong to another part that may have been posted."""
    return any(
        other.parts and _looks(other.part) == _looks(intent.part)
        for state in (State.HELD, State.ABANDONED)
        for other in intents.troubled(tx, intent.account, state, intent.conversation)
    )


def _looks(part: Part) -> object:
    return part.text.text, part.thread, part.poll, [(file.name, file.size) for file in part.files]
