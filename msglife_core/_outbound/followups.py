"""Running the durable hooks, `after_commit` and `message_undelivered`, at least once."""

import math
from functools import partial

import anyio
from attrs import evolve

from .._model.failure import Failure
from .._model.intent import UNSETTLED, Intent, Progress, Role, State
from .._model.log import log
from .._model.part import Operation
from .._model.receipt import Receipt
from .._plugins.channel import Channel
from .._rules.backoff import backoff
from .._store import followups, intents
from .._store.database import Transaction
from .._store.followups import Followup, FollowupKind
from .bell import Bell
from .gate import Gate
from .owner import Owner

_PAGE = 100
_LONGEST_WAIT = 300


def owed_for(intent: Intent, progress: Progress, channel: Channel) -> list[FollowupKind]:
    """The hooks that are due when an intent settles like this."""
    owed = []
    if intent.role is Role.MESSAGE:
        says_something = intent.parts[0].operation is Operation.SEND or progress.replaces
        if progress.receipts and says_something and "after_commit" in channel.hooks:
            owed.append(FollowupKind.AFTER_COMMIT)
        if progress.state in (State.FAILED, State.HELD):
            owed.append(FollowupKind.UNDELIVERED)
    elif is_lost_preview(intent, progress):
        owed.append(FollowupKind.UNDELIVERED)
    return owed


def is_lost_preview(intent: Intent, progress: Progress) -> bool:
    """A preview may stand in the chat, and its id is not known."""
    return intent.role is Role.DRAFT and progress.state is State.ABANDONED and not progress.replaces


class Followups:
    def __init__(self, owner: Owner, gate: Gate) -> None:
        self.bell = Bell()
        self.running: set[tuple[str, FollowupKind]] = set()
        self._owner = owner
        self._gate = gate
        self._kinds = []
        if "after_commit" in owner.account.channel.hooks:
            self._kinds.append(FollowupKind.AFTER_COMMIT)
        # Otherwise they stay owed, for a process that has such an observer.
        if "message_undelivered" in owner.observers.hooks:
            self._kinds.append(FollowupKind.UNDELIVERED)
        self.is_sweeping = bool(self._kinds)

    async def keep_up(self) -> None:
        """Run what a crash, a failure or another process has left owed."""
        while self._kinds:
            rings = self.bell.rings
            self.is_sweeping = True
            wait = min([await self._sweep(kind) for kind in self._kinds])
            self.is_sweeping = False
            await self.bell.wait_at_most(self._owner.clock, wait, rings)

    async def catch_up_channel(self) -> None:
        """Run the channel's own effects, on which admitting the next events may depend."""
        if FollowupKind.AFTER_COMMIT in self._kinds:
            await self._sweep(FollowupKind.AFTER_COMMIT)
            self.bell.ring()

    def reserve(self, intent: Intent, kind: FollowupKind) -> bool:
        """Claim it for `run`, if this process can run it now."""
        if kind not in self._kinds or (intent.token, kind) in self.running:
            return False
        if kind is FollowupKind.AFTER_COMMIT and not self._gate.is_open:
            self._gate.want()
            return False
        self.running.add((intent.token, kind))
        return True

    async def run(self, intent: Intent, kind: FollowupKind, failures: int = 0) -> None:
        try:
            if kind is FollowupKind.AFTER_COMMIT:
                failure = await self._after_commit(intent)
                is_done = failure is None
                if failure or failures:
                    await self._note_side_effect(intent, failure)
            elif intent.progress.state in (*UNSETTLED, State.SENT):
                # It was confirmed or retried before anybody could be told.
                is_done = True
            else:
                is_done = await self._owner.observers.message_undelivered(intent.result())
            if intent.id is not None:
                await self._store_outcome(intent, kind, 0 if is_done else failures + 1)
        finally:
            self.running.discard((intent.token, kind))

    async def _sweep(self, kind: FollowupKind) -> float:
        """Run those that are due, and return the seconds until more are."""
        store, clock = self._owner.store, self._owner.clock
        while True:
            page = partial(followups.earliest, account=store.account, kind=kind, limit=_PAGE)
            ran = False
            for followup in await store.insist(page):
                # A longer wait than any that is ever set means that the clock went back.
                if 0 < (wait := followup.due_at - clock.now()) <= _LONGEST_WAIT:
                    return wait
                intent = await store.insist(partial(_if_still_owed, followup))
                if intent and self.reserve(intent, kind):
                    await self.run(intent, kind, followup.failures)
                    ran = True
            if not ran:
                return math.inf

    async def _after_commit(self, intent: Intent) -> Failure | None:
        account, receipts = self._owner.account, intent.progress.receipts
        try:
            with anyio.fail_after(account.channel.profile.call_timeout):
                await account.channel.after_commit(
                    intent.conversation,
                    intent.parts[: len(receipts)],
                    Receipt(receipts),
                    self._owner.context,
                )
        except Exception as error:
            failure = account.explain(error)
            log.warning("after_commit failed for message %s: %s", intent.id, failure)
            return failure
        return None

    async def _note_side_effect(self, intent: Intent, failure: Failure | None) -> None:
        if intent.progress.state is State.SENT:
            progress, now = (
                evolve(intent.progress, side_effect_failure=failure),
                self._owner.clock.now(),
            )
            if intent.id is not None:
                await self._owner.store.insist(lambda tx: intents.save(tx, intent, progress, now))
            intent.progress = progress
            intent.revision += 1

    async def _store_outcome(self, intent: Intent, kind: FollowupKind, failures: int) -> None:
        store, clock, id = self._owner.store, self._owner.clock, intent.id
        assert id is not None
        if failures:
            due_at = clock.now() + backoff(failures, clock.jitter(), first=1, longest=_LONGEST_WAIT)
            again = Followup(id, kind, failures, due_at)
            await store.insist(lambda tx: followups.owe(tx, store.account, again))
            self.bell.ring()
        elif not await store.insist(
            lambda tx: followups.discharge_as_of(tx, id, kind, intent.revision)
        ):
            self.bell.ring()


def _if_still_owed(followup: Followup, tx: Transaction) -> Intent | None:
    is_owed = followups.is_owed(tx, followup.intent, followup.kind)
    return intents.by_id(tx, followup.intent) if is_owed else None
