"""What the parts of a host, and of one account's owner, share."""

import math

import anyio
from anyio.abc import TaskGroup
from attrs import frozen

from .._model.clock import Clock
from .._plugins.account import Account
from .._plugins.context import Context
from .._plugins.observers import Observers
from .._store.database import Database
from .._store.owned import OwnedStore
from .alarms import Alarms
from .waiters import Waiters


@frozen(eq=False)
class Services:
    """For as long as the host runs."""

    database: Database
    clock: Clock
    observers: Observers
    waiters: Waiters
    alarms: Alarms
    tasks: TaskGroup


@frozen(eq=False)
class Owner:
    """For as long as this process owns the account."""

    account: Account
    context: Context
    store: OwnedStore
    clock: Clock
    observers: Observers
    waiters: Waiters
    alarms: Alarms
    tasks: TaskGroup


def is_ours(error: BaseException) -> bool:
    """Whether `error` is our own task being stopped, rather than a failure of code that it ran.

    Code that awaits a cancelled task raises the same exception as a real cancellation.
    """
    if isinstance(error, anyio.get_cancelled_exc_class()):
        return anyio.current_effective_deadline() == -math.inf
    return not isinstance(error, Exception)
