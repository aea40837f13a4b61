"""Acting on what a platform says of a message after the call that sent it."""

import asyncio
import math
from collections import defaultdict
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from functools import partial

from cachetools import FIFOCache

from .._model.errors import StoreError
from .._model.failure import Failure
from .._model.intent import Intent, Role, State
from .._model.log import log
from .._model.part import Sent
from .._rules import late_failures
from .._runtime.clock import Clock
from .._runtime.wakeup import Wakeup
from .._store import intents, reports
from .._store.owned import OwnedStore
from .._store.reports import Report, StoredReport
from .._store.work import Transaction
from .limits import CallLimiter, order_scope
from .record import Recorder, Superseded
from .recovery import Recovery
from .scheduler import Scheduler

_SHORTEST_WAIT = 0.1
_LONGEST_WAIT = 30
_MOST_REMEMBERED = 10_000
_NO_ID = 2**62


class Reports:
    """Any process stores a report. It is removed only once the owner has stored its effect.

    Args:
        call_timeout: For how long a report may be ahead of the answer that gives its message an id.
    """

    def __init__(
        self,
        store: OwnedStore,
        limits: CallLimiter,
        scheduler: Scheduler,
        recovery: Recovery,
        recorder: Recorder,
        clock: Clock,
        call_timeout: float,
    ) -> None:
        self.is_idle = False
        self._store = store
        self._limits = limits
        self._scheduler = scheduler
        self._recovery = recovery
        self._recorder = recorder
        self._clock = clock
        self._call_timeout = call_timeout
        self._wakeup = Wakeup()
        self._awaited = FIFOCache[str, str](_MOST_REMEMBERED)
        """The nonce that each held conversation waits for."""
        self._released = FIFOCache[tuple[str, str], None](_MOST_REMEMBERED)

    def look_again(self) -> None:
        self.is_idle = False
        self._wakeup.notify()

    async def keep_up(self) -> None:
        while True:
            seen, self.is_idle = self._wakeup.count, False
            due, wait = await self._store.write_until_committed(self._read_page)
            if due:
                await self._act_on_page(due)
            else:
                self.is_idle = seen == self._wakeup.count
                await self._wakeup.wait_at_most(self._clock, wait, seen)

    def hold_next(self, conversation: str, nonce: str, seconds: float) -> None:
        if (conversation, nonce) not in self._released:
            self._awaited[conversation] = nonce
            self._limits.cool_down(order_scope(conversation), seconds)

    def release(self, conversation: str, nonce: str) -> None:
        self._released[conversation, nonce] = None
        if self._awaited.get(conversation) == nonce:
            del self._awaited[conversation]
            self._limits.end_cooldown(order_scope(conversation))
            self._scheduler.end_wait(conversation)

    async def confirm(self, conversation: str, nonce: str, sent: Sent) -> bool:
        """Return whether that is all: nothing in the store would be in doubt after a crash."""
        self._recovery.note_confirmation(conversation, nonce, sent)
        self._scheduler.end_wait(conversation)
        for intent in await self._recovery.confirm_held(conversation):
            self._scheduler.wake(conversation, intent.priority)
        unanswered = await self._store.read(partial(self._front_and_held, conversation))
        return not any(late_failures.is_unanswered(intent, nonce) for intent in unanswered)

    def _read_page(self, tx: Transaction) -> tuple[list[StoredReport], float]:
        now, page = self._clock.now(), reports.earliest(tx, self._store.account)
        # A longer wait than any that is ever set means that the clock went back.
        waits = {each.id: w for each in page if 0 < (w := each.due_at - now) <= 2 * _LONGEST_WAIT}
        due = [each for each in page if each.id not in waits]
        return due, min(waits.values(), default=math.inf)

    async def _act_on_page(self, page: Sequence[StoredReport]) -> None:
        async def act_in_order(of_one_chat: list[StoredReport]) -> None:
            for stored in of_one_chat:
                age = abs(self._clock.now() - stored.made_at)
                if await self._act_on(stored.report, age):
                    done.append(stored.id)
                else:
                    wait = min(max(age / 2, _SHORTEST_WAIT), _LONGEST_WAIT)
                    later.append((stored.id, self._clock.now() + wait))

        done, later = list[int](), list[tuple[int, float]]()
        by_conversation = defaultdict[str, list[StoredReport]](list)
        for stored in page:
            by_conversation[stored.report.conversation].append(stored)
        await asyncio.gather(*map(act_in_order, by_conversation.values()))
        await self._store.write_until_committed(partial(reports.finish, done=done, later=later))

    async def _act_on(self, report: Report, age: float) -> bool:
        """False if it must be looked at again."""
        conversation, nonce = report.conversation, report.nonce
        try:
            if report.failure is None and report.ids and nonce:
                return await self.confirm(conversation, nonce, Sent(report.ids, report.thread))
            if report.failure and not await self._fail(report, report.failure, age):
                return False
        except (Superseded, StoreError):
            return False
        if nonce:
            self.release(conversation, nonce)
        return True

    async def _fail(self, report: Report, failure: Failure, age: float) -> bool:
        conversation, nonce, id = report.conversation, report.nonce, next(iter(report.ids), None)
        token = (nonce or "").partition("-")[0]
        is_sending = is_known = False
        async with aclosing(self._candidates(conversation, id, token, failure.detail)) as found:
            async for intent in found:
                if (index := late_failures.index_of_part(intent, nonce, id)) is not None:
                    return await self._fail_part(intent, index, failure)
                is_sending |= intent.progress.state is State.SENDING
                is_known |= intent.progress.attempts.failure == failure
                if intent.token == token:
                    break
        if is_sending and age < self._call_timeout:
            return False
        if not is_known:
            to = f"{self._store.account}:{conversation}"
            log.warning("A message to %s, of which there is no record, failed: %s.", to, failure)
        return True

    async def _fail_part(self, intent: Intent, index: int, failure: Failure) -> bool:
        if late_failures.must_wait(intent, index):
            return False
        if change := late_failures.fail(intent, index, failure, self._clock.now()):
            self._limits.apply_failure(failure, intent.conversation)
            await self._recorder.record(intent, *change)
            self._scheduler.wake(intent.conversation, intent.priority)
        return True

    async def _candidates(self, conversation: str, *words: str | None) -> AsyncGenerator[Intent]:
        """Those that are unanswered, and then all that hold one of the words, a page at a time."""
        found = await self._store.read(partial(self._front_and_held, conversation))
        # A long queue may lie between the newest rows and those that were sent last.
        front = next((intent.id for intent in found), None) or _NO_ID
        unsearched = [range(front + 1, _NO_ID), range(front)]
        search = partial(
            intents.page_with,
            account=self._store.account,
            conversation=conversation,
            words=list(filter(None, words)),
        )
        while True:
            for intent in found:
                if intent.role is Role.MESSAGE and intent.parts:
                    yield intent
            if not (unsearched := list(filter(None, unsearched))):
                return
            found, unsearched[-1] = await self._store.read(partial(search, ids=unsearched[-1]))

    def _front_and_held(self, conversation: str, tx: Transaction) -> list[Intent]:
        account = self._store.account
        head = intents.head((account, conversation))(tx)
        held = intents.troubled(tx, account, conversation, State.HELD)
        return [head.intent, *held] if head else held
