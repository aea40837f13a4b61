"""Taking each conversation's intents to the platform, one at a time and in order."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from attrs import evolve, frozen

from .._model.errors import StoreError
from .._model.intent import UNSETTLED, Intent, Role, State
from .._model.part import Call, Operation, Sent
from .._rules import ladder, outcomes
from .._rules.backoff import LONGEST_BACKOFF
from .._rules.ladder import Rung
from .._store import intents
from .._store.commits import Commit
from .._store.database import Transaction
from .._store.intents import Inserted
from .attempt import Attempter
from .gate import Gate, Permit
from .lanes import Lane, Lanes
from .owner import Owner
from .recovery import Recovery
from .settle import Settler, Superseded

Insert = Callable[[Transaction, Intent | None], Inserted]
"""Stores an intent, as the given begun copy if that is first in its conversation."""

_CLOCK_JUMP = 2.0


@frozen
class _Begun:
    """An intent whose first attempt is claimed in the commit that stores it."""

    intent: Intent
    call: Call
    permit: Permit


class Dispatcher:
    def __init__(self, owner: Owner) -> None:
        self.owner = owner
        self.gate = Gate(owner)
        self.settler = Settler(owner, self.gate, self._queue_removal)
        self.attempter = Attempter(owner, self.gate, self.settler)
        self.recovery = Recovery(owner, self.gate, self.settler)
        self.lanes = Lanes(owner.tasks, owner.clock, self._deliver_next)
        self.unstored: dict[str, deque[Intent]] = {}
        self._at_gate: dict[Lane, Operation] = {}
        # The wall clock's lead over the steady one, as of each conversation's last attempt.
        self._clock_leads: dict[str, float] = {}
        self._lead_at_takeover = owner.clock.now() - owner.clock.monotonic()
        # By token. A cut commit may have stored these as sending, but they are in no doubt.
        self._never_called: dict[str, Call] = {}

    def accept(self, intent: Intent, insert: Insert) -> Commit[Inserted]:
        """Store the intent. It is delivered whether or not the commit is awaited."""
        begun = self._begin_at_once(intent)
        commit = self.owner.store.write(lambda tx: insert(tx, begun.intent if begun else None))
        if begun:
            self.lanes.start(intent.conversation, partial(self._deliver_begun, begun, commit))
        elif intent.progress.state is State.PENDING:
            self.lanes.wake(intent.conversation)
        return commit

    async def insist_on(self, intent: Intent) -> None:
        """Store an intent that does no harm twice, however long the store is away."""
        await self.owner.store.insist(lambda tx: intents.insert(tx, intent))
        self.lanes.wake(intent.conversation)

    def accept_unstored(self, intent: Intent) -> None:
        self.unstored.setdefault(intent.conversation, deque()).append(intent)
        if self.lanes.is_free(intent.conversation):
            self.lanes.start(intent.conversation, self._deliver_unstored)
        else:
            self.lanes.wake(intent.conversation)

    def takes_draft(self, conversation: str, key: str) -> bool:
        """Drafts never queue: one is made only when it can go at once, and delays nothing."""
        preview = self.settler.previews.get(conversation, key)
        operation = Operation.EDIT if preview and preview.message_id else Operation.SEND
        is_admitted = self.gate.admits(operation, conversation, spare=True)
        return is_admitted and self.lanes.is_free(conversation)

    async def confirm(self, conversation: str, nonce: str, sent: Sent) -> None:
        self.recovery.note_confirmation(conversation, nonce, sent)
        lane = self.lanes.active.get(conversation)
        if await self.recovery.settle_held_if_confirmed(conversation) or (lane and lane.is_aside):
            self.lanes.wake(conversation)

    @property
    def is_idle(self) -> bool:
        """Nothing is due. What remains waits for a backoff, a hold, an outage or an operator."""
        followups = self.settler.followups
        if self.settler.announcing or followups.is_sweeping or followups.running:
            return False
        return all(self._is_waiting(lane) for lane in self.lanes.active.values())

    def _is_waiting(self, lane: Lane) -> bool:
        if operation := self._at_gate.get(lane):
            return self.gate.is_stuck(operation, lane.conversation)
        return lane.is_aside and lane.seen == lane.bell.rings

    def _begin_at_once(self, intent: Intent) -> _Begun | None:
        """On an idle conversation, storing an intent and claiming its first part is one commit."""
        is_due = intent.progress.state is State.PENDING and intent.created_at < intent.expires_at
        is_free = self.lanes.is_free(intent.conversation)
        if not (is_due and is_free and self.owner.account.channel.prepares_at_once):
            return None
        bound = self.settler.previews.bind(intent)
        # A repeated key would leave an echo expected of a send that never happens.
        if bound is None or (intent.key and self.settler.echoes.is_used):
            return None
        permit = self.gate.try_enter(bound.part.operation, intent.conversation)
        if permit is None:
            return None
        try:
            call, progress = self.attempter.begin_at_once(bound)
        except Exception:
            # The usual path can wait for it, or record its error.
            self.gate.give_back(permit)
            return None
        return _Begun(evolve(bound, progress=progress), call, permit)

    async def _deliver_begun(self, begun: _Begun, commit: Commit[Inserted], lane: Lane) -> None:
        intent = begun.intent
        with begun.permit, suppress(Superseded):
            self._note_clock(lane)
            try:
                inserted = await commit
                intent.id = inserted.id if inserted.begun else None
            except StoreError as error:
                if error.maybe_stored:
                    self._never_called[intent.token] = begun.call
            if intent.id:
                await self.attempter.make_call(intent, begun.call, begun.permit)
            else:
                self.settler.echoes.withdraw(begun.call)
        if intent.id is None:
            lane.bell.ring()
        await self._deliver(lane, intent if intent.id else None)

    async def _deliver_next(self, lane: Lane) -> None:
        lane.seen = lane.bell.rings
        where = self.owner.account.name, lane.conversation
        try:
            # Asked of the writer, so that it sees what was queued just before.
            head, has_more = await self.owner.store.write(
                lambda tx: (intents.head(tx, *where), intents.has_more_than_one(tx, *where))
            )
        except StoreError:
            if lane.conversation not in self.unstored:
                raise
            head, has_more = None, True
        unstored = self.unstored.get(lane.conversation)
        if unstored and (head is None or unstored[0].created_at < head.created_at):
            await self._deliver_unstored(lane)
        else:
            await self._deliver(lane, head)
        if has_more or unstored is not None:
            lane.bell.ring()

    async def _deliver_unstored(self, lane: Lane) -> None:
        queue = self.unstored[lane.conversation]
        await self._deliver(lane, queue[0])
        if queue[0].progress.state not in UNSETTLED:
            queue.popleft()
        if queue:
            lane.bell.ring()
        else:
            del self.unstored[lane.conversation]

    async def _deliver(self, lane: Lane, intent: Intent | None) -> None:
        """Go on until the intent settles, or must be read again."""
        try:
            while intent and intent.progress.state in UNSETTLED:
                if not await self._advance(lane, intent):
                    lane.bell.ring()
                    return
        except Superseded:
            lane.bell.ring()
        else:
            self._clock_leads.pop(lane.conversation, None)

    async def _advance(self, lane: Lane, intent: Intent) -> bool:
        """Take one step. False if the store has changed meanwhile."""
        if intent.progress.state is State.SENDING:
            if call := self._never_called.pop(intent.token, None):
                await self.attempter.withhold(intent, call, "its commit was not confirmed")
            else:
                await self.recovery.adopt(intent)
        elif await self.recovery.settle_if_confirmed(intent):
            pass
        elif not await self._wait_until_due(lane, intent):
            return False
        elif intent.progress.state is State.PENDING:
            await self._advance_pending(lane, intent)
        else:
            await self._advance_unknown(lane, intent)
        return True

    async def _wait_until_due(self, lane: Lane, intent: Intent) -> bool:
        if intent.role is Role.DRAFT and intent.progress.state is State.PENDING:
            return True
        now = self.owner.clock.now()
        # No backoff is longer than this, unless the clock has gone back.
        backoff = min(intent.progress.due_at - now, LONGEST_BACKOFF)
        wait = max(backoff, self.gate.pacer.held_for(lane.conversation))
        if intent.progress.state is State.PENDING:
            wait = min(wait, intent.expires_at - now)
        return wait <= 0 or await self.lanes.rest(lane, wait)

    async def _advance_pending(self, lane: Lane, intent: Intent) -> None:
        now = self.owner.clock.now()
        bound = self.settler.previews.bind(intent)
        if now >= intent.expires_at:
            await self.settler.record(intent, outcomes.expire(intent.progress, now))
        elif bound and bound is not intent:
            await self.settler.record(intent, bound.progress, bound.parts)
        elif bound and (permit := await self._enter(lane, intent)):
            with permit:
                self._note_clock(lane)
                await self.attempter.attempt(intent, permit)
        elif bound is None or intent.role is Role.DRAFT:
            await self.settler.record(intent, outcomes.cancel(intent.progress, now, "not needed"))

    async def _advance_unknown(self, lane: Lane, intent: Intent) -> None:
        if await self._noticed_clock_jump(lane, intent):
            return
        match self.recovery.next_rung(intent):
            case Rung.REPEAT:
                if permit := await self._enter(lane, intent):
                    with permit:
                        jumped = await self._noticed_clock_jump(lane, intent)
                        if not jumped and ladder.may_repeat(intent, self.owner.clock.now()):
                            await self.attempter.attempt(intent, permit)
            case Rung.RECONCILE:
                self._at_gate[lane] = Operation.SEND
                try:
                    permit = await self.gate.enter_to_read(lane.conversation)
                finally:
                    del self._at_gate[lane]
                with permit:
                    if not await self._noticed_clock_jump(lane, intent):
                        await self.recovery.reconcile(intent)
            case Rung.RESEND:
                await self.recovery.resend(intent)
            case Rung.HOLD:
                await self.recovery.hold(intent)

    async def _enter(self, lane: Lane, intent: Intent) -> Permit | None:
        """None if the intent expired first, or is a new draft that cannot go at once."""
        operation, clock = intent.part.operation, self.owner.clock
        is_new_draft = intent.role is Role.DRAFT and intent.progress.state is State.PENDING
        permit = self.gate.try_enter(operation, lane.conversation, spare=is_new_draft)
        if permit or is_new_draft:
            return permit
        self._at_gate[lane] = operation
        try:
            with clock.timeout(intent.expires_at - clock.now()):
                permit = await self.gate.enter(operation, lane.conversation)
        finally:
            del self._at_gate[lane]
        if permit and clock.now() >= intent.expires_at:
            self.gate.give_back(permit)
            return None
        return permit

    def _note_clock(self, lane: Lane) -> None:
        clock = self.owner.clock
        self._clock_leads[lane.conversation] = clock.now() - clock.monotonic()

    async def _noticed_clock_jump(self, lane: Lane, intent: Intent) -> bool:
        """A suspend counts too, since the steady clock stands still for it."""
        before = self._clock_leads.get(lane.conversation, self._lead_at_takeover)
        now = self.owner.clock.now()
        self._note_clock(lane)
        moved = abs(self._clock_leads[lane.conversation] - before) > _CLOCK_JUMP
        if not moved and now >= intent.progress.attempts.last_maybe_at - _CLOCK_JUMP:
            return False
        await self.settler.record(intent, ladder.after_clock_jump(intent.progress, now))
        return True

    def _queue_removal(self, intent: Intent) -> None:
        if intent.id is None:
            self.accept_unstored(intent)
        else:
            self.lanes.wake(intent.conversation)
