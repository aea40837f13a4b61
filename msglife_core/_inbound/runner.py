"""Running an account's turns: one at a time in each conversation, and at least once."""

import anyio
from anyio.abc import TaskGroup

from .._live.preview import Phase
from .._live.sending import Rendered
from .._model.errors import StoreError
from .._model.event import DropReason
from .._model.log import log
from .._model.options import AckPolicy
from .._outbound.dispatch import Dispatcher
from .._outbound.lanes import Lane, Lanes
from .._outbound.owner import is_ours
from .._outbound.submit import Outlet
from .._rules.backoff import backoff
from .._store import journal
from .._store.journal import Entry, EventState
from . import reply
from .acks import AckBook
from .grouping import LARGEST_TURN, members_of_turn, quiet_needed
from .run import Run, Station
from .service import Service

_SECONDS_BETWEEN_LOOKS = 0.01


class TurnRunner:
    def __init__(
        self,
        outlet: Outlet,
        dispatcher: Dispatcher,
        service: Service,
        acks: AckBook,
        tasks: TaskGroup,
    ) -> None:
        self.lanes = Lanes(tasks, dispatcher.owner.clock, self._take_next)
        self._station = Station(outlet, dispatcher, service, acks, self.lanes)
        self._owner = dispatcher.owner
        self._service = service
        self._tasks = tasks
        self._started_at = self._owner.clock.now()
        self._running: set[Lane] = set()
        self._is_stopping = False

    @property
    def is_idle(self) -> bool:
        """No turn runs or is due. Those that wait for a person's answer do not count."""
        return all(lane in self._running and lane.is_aside for lane in self.lanes.active.values())

    async def wake_all(self) -> None:
        store = self._owner.store
        waiting = await store.insist(lambda tx: journal.conversations_waiting(tx, store.account))
        for conversation in waiting:
            self.lanes.wake(conversation)

    async def let_turns_finish(self) -> None:
        """Start no more, and wait a little for those that run."""
        self._is_stopping = True
        self.lanes.stop()
        with self._owner.clock.timeout(self._service.grace):
            while any(not lane.is_aside for lane in self._running):
                await anyio.sleep(_SECONDS_BETWEEN_LOOKS)

    async def _take_next(self, lane: Lane) -> None:
        lane.seen = lane.bell.rings
        waiting = await self._waiting(lane, 2)
        if not waiting:
            return
        first = waiting[0]
        quiet = 0 if first.turn else quiet_needed(first.event, self._service)
        if len(waiting) > 1 and (quiet or first.turn):
            waiting = await self._waiting(lane, LARGEST_TURN)
        admission = self._station.admission
        try:
            members = members_of_turn(waiting, self._service, admission.is_echo)
            if (
                quiet
                and len(members) < LARGEST_TURN
                and not await self._is_quiet(lane, members, quiet)
            ):
                return
            refusal = None if first.turn else await admission.refusal([m.event for m in members])
        except StoreError:
            raise
        except Exception as error:
            # A channel that cannot judge an event must not block the events behind it.
            members, refusal = [first], None
            await self._give_up(
                Run(self._station, lane, members), self._describe(error), notify=False
            )
        else:
            await (self._drop(members, refusal) if refusal else self._run_turn(lane, members))
        if len(waiting) > len(members):
            lane.bell.ring()

    async def _waiting(self, lane: Lane, limit: int) -> list[Entry]:
        store = self._owner.store
        # Asked of the writer, so that it sees what was queued just before.
        return await store.write(
            lambda tx: journal.pending(tx, store.account, lane.conversation, limit)
        )

    async def _is_quiet(self, lane: Lane, members: list[Entry], seconds: float) -> bool:
        # After a restart, the rest of an album may be in the first poll.
        since = max(members[-1].received_at, self._started_at)
        wait = min(since + seconds - self._owner.clock.now(), seconds)
        return wait <= 0 or await self.lanes.rest(lane, wait)

    async def _drop(self, members: list[Entry], reason: DropReason) -> None:
        owner, ids, now = self._owner, [m.id for m in members], self._owner.clock.now()
        await owner.store.write(
            lambda tx: journal.complete(tx, ids, EventState.DROPPED, now, reason.value)
        )
        await self._station.acks.ack(member.event.id for member in members)
        for member in members:
            log.debug("Event %s of account %s is dropped: %s.", member.id, member.account, reason)
            await owner.observers.inbound_dropped(owner.account.name, member.event, reason)

    async def _run_turn(self, lane: Lane, members: list[Entry]) -> None:
        run = Run(self._station, lane, members)
        if run.first.failures >= self._service.attempts:
            return await self._give_up(run, run.first.detail)
        await run.take_seat()
        self._running.add(lane)
        try:
            if self._is_stopping:
                return None
            if run.first.turn is None:
                self._station.admission.count_turn(run.first.event)
            await self._owner.store.write(lambda tx: journal.claim(tx, run.ids))
            outcome = await self._call_handler(run)
            if isinstance(outcome, Rendered):
                detail = "interrupted" if run.interrupted_by else None
                return await reply.finish(run, outcome, EventState.DONE, detail)
            failures = run.first.failures + 1
            await self._owner.store.insist(
                lambda tx: journal.release(tx, run.ids, failures, outcome)
            )
        finally:
            run.leave_seat()
            self._running.discard(lane)
        if failures < self._service.attempts:
            with self.lanes.aside(lane):
                await self._owner.clock.sleep(
                    backoff(failures, self._owner.clock.jitter(), longest=5)
                )
        return lane.bell.ring()

    async def _call_handler(self, run: Run) -> Rendered | str:
        """The reply, or why there is none."""
        if self._station.acks.awaits(run.identities, AckPolicy.AFTER_AGENT_DISPATCH):
            await self._station.acks.ack(run.identities)
        watching = anyio.CancelScope()
        self._tasks.start_soon(run.watch, watching)
        try:
            with run.scope:
                return await reply.compose(run)
        except BaseException as error:
            if is_ours(error):
                raise
            log.exception(
                "The handler failed on event %s in %s.", run.first.id, run.lane.conversation
            )
            return self._describe(error)
        finally:
            watching.cancel()
            run.preview.stop(Phase.FINALIZING)
        if run.interrupted_by:
            return reply.NO_REPLY
        log.error("The handler timed out on event %s in %s.", run.first.id, run.lane.conversation)
        return f"the handler took more than {self._service.timeout:g} seconds"

    async def _give_up(self, run: Run, why: str | None, *, notify: bool = True) -> None:
        notice = await reply.compose_failure_notice(run) if notify else reply.NO_REPLY
        await reply.finish(run, notice, EventState.DEAD, why)
        address = f"{self._owner.account.name}:{run.lane.conversation}"
        log.warning("Event %s in %s is a dead letter: %s.", run.first.id, address, why)

    def _describe(self, error: BaseException) -> str:
        return self._owner.account.explain(error).detail
