"""The parts of an account that last as long as it is configured, whoever owns it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from .._inbound.receive import Intake
from .._outbound.compose import Composer, Parsers
from .._outbound.demand import Demand
from .._outbound.owned import OwnedOutbox
from .._outbound.relay import Relay
from .._outbound.submit import Submitter
from .._outbound.waiters import Waiters
from .._plugins.account import Account
from .._plugins.announcer import Announcer
from .._plugins.observers import Observers
from .._runtime.clock import Clock
from .._runtime.slot import Slot
from .._runtime.tasks import Tasks
from .._runtime.wakeup import Wakeup
from .._store.owned import OwnedStore
from .._store.store import Store
from .context import ChannelContext
from .health import Health

if TYPE_CHECKING:
    from .._inbound.execute import Executor


class HostedAccount:
    """With these, any process can accept the account's messages and webhooks."""

    def __init__(
        self,
        account: Account,
        store: Store,
        clock: Clock,
        observers: Observers,
        announcer: Announcer,
        waiters: Waiters,
        parsers: Parsers,
        tasks: Tasks,
        *,
        is_worker: bool,
    ) -> None:
        self.account = account
        self.added_at = clock.now()
        self.wishes_changed = Wakeup()
        """Notified when there may be a new reason to take the account, or to give it up."""
        self.owned_store = Slot[OwnedStore]()
        demand = Demand(None if is_worker else self.wishes_changed.notify)
        self.executor: Slot[Executor] = Slot()
        """Held while this process runs the account's turns."""
        self.on_due = Slot[Callable[[float], None]]()
        """Held while this process ends their waits. It takes the time of a new one."""
        self.relay = relay = Relay(account.name, store, clock)
        outbox = Slot[OwnedOutbox]()
        self.submitter = Submitter(account, store, waiters, demand, clock, tasks, outbox, relay)
        self.context = ChannelContext(account, store, self.owned_store, outbox, clock)
        self.composer = Composer(account, self.context, store, observers, parsers)
        self.intake = Intake(account, store, self.owned_store, outbox, clock, tasks)
        self.health = Health(account.name, self.owned_store, announcer, clock)
