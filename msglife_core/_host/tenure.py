"""One period of owning an account: everything that runs meanwhile, and its orderly end."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress
from functools import partial
from itertools import count

import anyio

from .._inbound.intake import Intake
from .._inbound.run import preview_key
from .._inbound.runner import TurnRunner
from .._inbound.service import Service
from .._model.clock import Clock
from .._model.errors import MsglifeError, StoreError
from .._model.log import log
from .._outbound.dispatch import Dispatcher
from .._outbound.new_intents import preview_removal
from .._outbound.submit import Outlet
from .._outbound.timers import Timers
from .._plugins.account import Account
from .._rules.backoff import backoff
from .._store import accounts, intents, journal, signals
from .._store.database import Transaction
from .._store.signals import Signal
from .connection import Connection

Listen = Callable[[], AbstractAsyncContextManager[None]]

_SECONDS_BETWEEN_LOOKS = 0.005
_LONGEST_WAIT_FOR_CALLS = 60


class Tenure:
    def __init__(
        self, outlet: Outlet, intake: Intake, dispatcher: Dispatcher, connection: Connection
    ) -> None:
        self.dispatcher = dispatcher
        self.connection = connection
        self.timers = Timers(dispatcher)
        self.runner: TurnRunner | None = None
        self.source_has_ended = False
        self.is_asked_to_hand_over = False
        self._outlet = outlet
        self._intake = intake
        self._owner = dispatcher.owner
        self._store = dispatcher.owner.store
        self._may_have_missed_signals = False

    @property
    def is_idle(self) -> bool:
        turns_are_idle = self.runner is None or self.runner.is_idle
        return turns_are_idle and self.dispatcher.is_idle and not self.timers.is_busy

    @property
    def may_start_turns(self) -> bool:
        return self.dispatcher.gate.is_opening or self.dispatcher.gate.is_open

    async def start(self, conversations: list[str], listen: Listen | None) -> None:
        tasks = self._owner.tasks
        for conversation in conversations:
            self.dispatcher.lanes.wake(conversation)
        tasks.start_soon(self.connection.run)
        tasks.start_soon(self.timers.release_scheduled)
        tasks.start_soon(self.dispatcher.settler.followups.keep_up)
        if listen:
            tasks.start_soon(keep_listening, listen, self._owner.account, self._owner.clock)
        for conversation, key in self.dispatcher.settler.previews.keys():  # noqa: SIM118
            await self._store.insist(partial(self._remove_if_orphaned, conversation, key))
            self.dispatcher.lanes.wake(conversation)

    async def serve(self, service: Service, until: anyio.Event, on_end: Callable[[], None]) -> None:
        """Receive events and run their turns. `on_end` is called if the source ends."""
        store, intake = self._store, self._intake
        began_at = self._owner.clock.now()
        await store.insist(partial(self._note_serving, began_at))
        self.dispatcher.gate.want()
        async with anyio.create_task_group() as turns:
            async with anyio.create_task_group() as receiving:
                receiving.start_soon(self._receive, service, began_at, turns, on_end)
                await until.wait()
                receiving.cancel_scope.cancel()
            if self.runner:
                await self.runner.let_turns_finish()
            intake.wake = self.runner = None
            turns.cancel_scope.cancel()
        await intake.acks.nack_all(MsglifeError("The host has stopped serving."))
        with suppress(StoreError):
            await store.write(self._note_not_serving)

    async def read_signals(self) -> None:
        store, previews = self._store, self.dispatcher.settler.previews
        missed, self._may_have_missed_signals = self._may_have_missed_signals, True
        received = await store.write(lambda tx: signals.take(tx, store.account))
        if missed:
            received += await store.write(self._every_possible_signal)
        for signal, conversation in received:
            match signal:
                case Signal.OUTBOX:
                    self.dispatcher.lanes.wake(conversation)
                case Signal.INBOX:
                    previews.bury(conversation, None)
                    if self.runner:
                        self.runner.lanes.wake(conversation)
                case Signal.ACCOUNT:
                    record = await store.write(lambda tx: accounts.get(tx, store.account))
                    self.connection.heed_operator(record)
                case Signal.HANDOVER:
                    self.is_asked_to_hand_over = True
        self.timers.bell.ring()
        self.dispatcher.settler.followups.bell.ring()
        self._may_have_missed_signals = False

    @property
    def must_read_signals(self) -> bool:
        """Taking them failed, and may have removed them all the same."""
        return self._may_have_missed_signals

    async def tidy(self) -> None:
        self._store.memory.forget_expired()
        self.dispatcher.gate.pacer.forget_expired()
        with suppress(StoreError):
            await self._store.save_memory()
            await self.timers.expire_overdue()

    async def wind_down(self, drain: float) -> bool:
        """Send what is due for up to `drain` seconds. Return whether every call has ended."""
        with anyio.move_on_after(drain):
            while not self.is_idle:
                await anyio.sleep(_SECONDS_BETWEEN_LOOKS)
        with anyio.move_on_after(_LONGEST_WAIT_FOR_CALLS):
            await self.connection.retire()
            await self.dispatcher.gate.until_quiet()
            return True
        return False

    async def _receive(
        self,
        service: Service,
        began_at: float,
        turns: anyio.abc.TaskGroup,
        on_end: Callable[[], None],
    ) -> None:
        while not self.connection.is_ready:
            await self.dispatcher.gate.changed.wait()
        # Again, since the account may have turned out to be a new bot's.
        self._intake.serving_since = await self._store.insist(partial(self._note_serving, began_at))
        self.runner = TurnRunner(self._outlet, self.dispatcher, service, self._intake.acks, turns)
        self._intake.wake = self.runner.lanes.wake
        await self.runner.wake_all()
        if "receive" in self._owner.account.channel.hooks:
            await self.connection.receive(self._intake)
            self.source_has_ended = True
            on_end()

    def _remove_if_orphaned(self, conversation: str, key: str, tx: Transaction) -> None:
        account = self._store.account
        adopted = map(preview_key, journal.open_turns(tx, account, conversation))
        if key not in intents.previews_in_use(tx, account, conversation).union(adopted):
            now = self._owner.clock.now()
            intents.insert(tx, preview_removal(account, conversation, now, key=key))

    def _note_serving(self, now: float, tx: Transaction) -> float:
        since = accounts.get(tx, self._store.account).serving_since or now
        accounts.update(tx, self._store.account, owner_serves=1, serving_since=since)
        return since

    def _note_not_serving(self, tx: Transaction) -> None:
        journal.release_running(tx, self._store.account)
        accounts.update(tx, self._store.account, owner_serves=0)

    def _every_possible_signal(self, tx: Transaction) -> list[tuple[Signal, str]]:
        account = self._store.account
        return [
            *((Signal.OUTBOX, name) for name in intents.conversations_waiting(tx, account)),
            *((Signal.INBOX, name) for name in journal.conversations_waiting(tx, account)),
            (Signal.ACCOUNT, ""),
        ]


async def keep_listening(listen: Listen, account: Account, clock: Clock) -> None:
    for failures in count(1):
        try:
            async with listen():
                await anyio.sleep_forever()
        except OSError as error:
            if failures == 1:
                name, where = account.name, account.options.listen
                log.warning("Account %s cannot listen on %s yet: %s.", name, where, error.strerror)
            await clock.sleep(backoff(failures, clock.jitter(), first=0.1, longest=5))
