"""One run of one turn, and what watches over it: its timeout, typing and interrupts."""

from __future__ import annotations

import math
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import TypeVar

import anyio

from .._live.options import Policy
from .._live.preview import LivePreview
from .._live.sending import Sending
from .._model.errors import StoreError
from .._model.log import log
from .._model.part import Operation
from .._model.profile import Capability
from .._outbound.dispatch import Dispatcher
from .._outbound.lanes import Lane, Lanes
from .._outbound.render import Envelope
from .._outbound.submit import Outlet
from .._store import journal
from .._store.journal import Entry
from .acks import AckBook
from .admission import Admission
from .service import Service

T = TypeVar("T")

# A handler that answers sooner than this causes no typing call and no look for interrupts.
_FIRST_LOOK = 0.3
_PAGE = 100


def preview_key(turn: int) -> str:
    return f"turn:{turn}"


class Station:
    """What all the turns of one account share."""

    def __init__(
        self, outlet: Outlet, dispatcher: Dispatcher, service: Service, acks: AckBook, lanes: Lanes
    ) -> None:
        self.outlet = outlet
        self.dispatcher = dispatcher
        self.service = service
        self.acks = acks
        self.lanes = lanes
        self.store = dispatcher.owner.store
        self.clock = dispatcher.owner.clock
        self.admission = Admission(dispatcher, service.failure_notice)


class Run:
    def __init__(self, station: Station, lane: Lane, members: Sequence[Entry]) -> None:
        self.station = station
        self.lane = lane
        self.members = members
        self.first = members[0]
        self.ids = [entry.id for entry in members]
        self.identities = [entry.event.id for entry in members]
        self.address = f"{self.first.account}:{lane.conversation}"
        self.notes = dict(self.first.notes)
        self.envelope = self._envelope()
        self.preview = LivePreview(
            station.outlet,
            lane.conversation,
            preview_key(self.first.id),
            self.envelope,
            is_enabled=True,
        )
        self.scope = anyio.CancelScope()
        """Around the handler."""
        self.is_suspect = self.first.crashes >= journal.CRASHES_BEFORE_ISOLATION
        """It runs alone, so that another crash can be blamed on it."""
        self.is_timed_out = False
        self.is_over = False
        """The handler has ended, though tasks that it started may still hold its `Turn`."""
        self.interrupted_by: Entry | None = None
        self._deadline = math.inf
        self._seats = 0
        self._is_asking = False

    def sending(
        self,
        policy: Policy,
        *,
        wait: float | None = None,
        with_preview: bool = False,
        envelope: Envelope | None = None,
    ) -> Sending:
        return Sending(
            self.station.outlet,
            self.lane.conversation,
            policy,
            wait=wait,
            envelope=envelope or self.envelope,
            preview=self.preview if with_preview else None,
        )

    async def take_seat(self) -> None:
        self._seats = await self.station.service.seats.take(alone=self.is_suspect)
        self._start_timeout()

    def leave_seat(self) -> None:
        self.station.service.seats.give_back(self._seats)
        self._seats, self._deadline = 0, math.inf

    @asynccontextmanager
    async def waiting_for_a_person(self) -> AsyncIterator[None]:
        """Meanwhile the turn holds no seat and shows no typing. Its timeout then starts again."""
        self._is_asking = True
        self.leave_seat()
        try:
            with self.station.lanes.aside(self.lane):
                yield
        finally:
            self._is_asking = False
            if not (self.scope.cancel_called or self.is_over):
                try:
                    await self.take_seat()
                finally:
                    # Also if the handler cancelled only the question, and goes on.
                    self._start_timeout()
                    self.lane.bell.ring()

    async def find_waiting(self, match: Callable[[Entry], T | None]) -> T | None:
        """The first match among the events that wait behind this turn."""
        store, after = self.station.store, 0
        while True:
            page = partial(
                journal.pending,
                account=store.account,
                conversation=self.lane.conversation,
                limit=_PAGE,
                after=after,
            )
            entries = await store.insist(page)
            for entry in entries:
                if entry.turn is None and (found := match(entry)) is not None:
                    return found
            if len(entries) < _PAGE:
                return None
            after = entries[-1].id

    async def watch(self, watching: anyio.CancelScope) -> None:
        """Runs beside the handler, until `watching` is cancelled."""
        clock, bell = self.station.clock, self.lane.bell
        with watching:
            await clock.sleep(min(_FIRST_LOOK, self.station.service.timeout))
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._keep_typing)
                rings = -1
                while not self.is_timed_out and not self.interrupted_by:
                    if rings != bell.rings:
                        rings = bell.rings
                        self.interrupted_by = await self._find_interrupt()
                    elif (left := self._deadline - clock.monotonic()) > 0:
                        await bell.wait_at_most(clock, left, rings)
                    else:
                        self.is_timed_out = True
                self.scope.cancel()
                tasks.cancel_scope.cancel()

    def _start_timeout(self) -> None:
        self._deadline = self.station.clock.monotonic() + self.station.service.timeout

    async def _find_interrupt(self) -> Entry | None:
        service, passed_over = self.station.service, set[int]()

        def match(entry: Entry) -> Entry | None:
            is_new = entry.id > self.ids[-1] and entry.id not in passed_over
            return entry if is_new and service.is_interrupt(entry.event) else None

        try:
            while service.interrupt and (entry := await self.find_waiting(match)):
                if not await self.station.admission.refusal([entry.event]):
                    return entry
                passed_over.add(entry.id)
        except Exception as error:
            log.error(
                "Looking for an interrupt failed.", exc_info=not isinstance(error, StoreError)
            )
        return None

    async def _keep_typing(self) -> None:
        owner, gate = self.station.dispatcher.owner, self.station.dispatcher.gate
        channel, conversation = owner.account.channel, self.lane.conversation
        while (
            Capability.TYPING in channel.capabilities_in(conversation)
            and not self.envelope.callback
        ):
            permit = (
                None
                if self._is_asking
                else gate.try_enter(Operation.TYPING, conversation, spare=True)
            )
            if permit:
                try:
                    with permit, anyio.fail_after(channel.profile.call_timeout):
                        await channel.typing(conversation, self.envelope.thread, owner.context)
                except Exception as error:
                    gate.heed(owner.account.explain(error), conversation)
            await owner.clock.sleep(channel.profile.typing_interval)

    def _envelope(self) -> Envelope:
        account, event = self.station.outlet.account, self.members[-1].event
        can_link = Capability.REPLY_TO in account.channel.capabilities_in(event.conversation)
        return Envelope(
            thread=event.thread,
            reply_to=event.message_id if can_link and account.options.link_replies else None,
            route=event.route,
            callback=event.id if event.has_callback else None,
            prefix=self.station.service.prefix,
        )
