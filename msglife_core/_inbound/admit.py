"""Admitting an account's events as they arrive, whatever its running turns are doing."""

import math
from functools import partial

from .._model.errors import StoreError
from .._model.event import DropReason
from .._model.log import RareWarning, log
from .._model.options import AckPolicy
from .._outbound.owned import OwnedOutbox
from .._plugins.account import Account
from .._plugins.announcer import Announcer
from .._plugins.context import Context
from .._plugins.lifecycle import Lifecycle
from .._runtime.tasks import Tasks
from .._runtime.wakeup import Wakeup
from .._store import inbox, turns
from .._store.commits import Commit
from .._store.owned import OwnedStore
from .._store.work import Stage, in_stage
from . import arrivals
from .acks import AckBook
from .arrivals import Arrivals, Plan
from .dispatch import Dispatcher
from .options import ServeOptions
from .performer import Performer
from .sorting import Sorter


class Admitter:
    """Reads a page of new events, has a `Sorter` decide, and stores that in one commit."""

    def __init__(
        self,
        account: Account,
        context: Context,
        options: ServeOptions,
        store: OwnedStore,
        lifecycle: Lifecycle,
        outbox: OwnedOutbox,
        performer: Performer,
        dispatcher: Dispatcher,
        acks: AckBook,
        announcer: Announcer,
        tasks: Tasks,
    ) -> None:
        self._account = account
        self._context = context
        self._options = options
        self._store = store
        self._lifecycle = lifecycle
        self._echoes, self._followups = outbox.echoes, outbox.followups
        self._performer = performer
        self._dispatcher = dispatcher
        self._acks = acks
        self._announcer = announcer
        self._tasks = tasks
        self._arrival = Wakeup()
        self._warn = RareWarning()
        self._sorted_up_to = -1
        self._has_caught_up = False

    @property
    def is_idle(self) -> bool:
        return self._sorted_up_to == self._arrival.count or not self._lifecycle.is_open

    def note_arrival(self) -> None:
        self._arrival.notify()

    async def run(self) -> None:
        while True:
            # Sorting calls the channel's hooks, which may need its identity and whatever its
            # `after_commit` has yet to record.
            if not (self._lifecycle.is_open and self._has_caught_up):
                await self._lifecycle.changed.until(lambda: self._lifecycle.is_open)
                await self._followups.catch_up_channel()
                self._has_caught_up = True
            seen = self._arrival.count
            read = partial(arrivals.read, self._account, self._options, self._context.clock.now())
            # The writer does this read, so that it sees events whose write was queued just before.
            page = await self._store.write_until_committed(in_stage(Stage.READS, read))
            is_stored = not page.entries or await self._admit(page)
            if is_stored and len(page.entries) < arrivals.PAGE:
                self._sorted_up_to = seen
                await self._arrival.wait(seen)

    async def _admit(self, page: Arrivals) -> bool:
        """False if the page must be read again."""
        account, cache = self._account, self._store.cache
        if page.has_new_state:
            try:
                await self._store.reload_channel_state()
            except StoreError:
                await self._context.clock.sleep(0.1)
                return False
        sorter = Sorter(account, self._context, self._options, self._echoes, cache, page)
        plan = sorter.plan
        for click, starts_turn in sorter.clicks:
            self._performer.toaster.note_click(click, starts_turn=starts_turn)
        store = partial(arrivals.store, account.name, plan, self._context.clock.now())
        commit = self._store.write(in_stage(Stage.SORTING, store))
        if plan.turns or plan.replies:
            self._dispatcher.offer_turns()
        interrupted = await self._outcome_of(commit, plan)
        if interrupted is None:
            return False
        sorter.note_plan_stored()
        self._dispatcher.tell_runs(interrupted, (asked for asked, _ in plan.replies.values()))
        for turn in plan.turns.values():
            self._dispatcher.note_due(turn.due_at or math.inf)
        self._report(page, plan)
        return True

    async def _outcome_of(self, commit: Commit[list[int] | None], plan: Plan) -> list[int] | None:
        try:
            return await commit
        except StoreError as error:
            is_in_doubt = error.maybe_stored
        ids = [event.id for event in plan.events]
        await self._context.clock.sleep(0.1)
        are_unsorted = await self._store.write_until_committed(partial(inbox.are_unsorted, ids=ids))
        if are_unsorted or not is_in_doubt:
            return None
        self._dispatcher.offer_turns()
        interrupted = partial(turns.interrupted, account=self._account.name)
        return await self._store.write_until_committed(interrupted)

    def _report(self, page: Arrivals, plan: Plan) -> None:
        name, done_with = self._account.name, []
        for entry, placed in zip(page.entries, plan.events, strict=True):
            if placed.turn is None:
                reason = DropReason(placed.detail or "")
                if reason is DropReason.STOP_BUTTON:
                    self._performer.note_stop(entry.event)
                if reason is DropReason.UNREADABLE:
                    self._warn(
                        "Event %s of account %s is dropped: %s.",
                        entry.id,
                        name,
                        entry.event.unreadable,
                    )
                else:
                    log.debug("Event %s of account %s is dropped: %s.", entry.id, name, reason)
                self._announcer.announce(
                    "inbound_dropped", account=name, event=entry.event, reason=reason
                )
            elif entry.id in plan.dead:
                where, why = (
                    f"{name}:{entry.event.conversation}",
                    plan.dead[entry.id][1].rstrip("."),
                )
                log.warning("Event %s in %s is a dead letter: %s.", entry.id, where, why)
            elif placed.detail is None:
                continue
            done_with.append(entry.event.id)
        if done_with and self._acks.policy is not AckPolicy.AFTER_RECEIVE_RECORD:
            self._tasks.start(self._acks.ack(done_with))
