"""The store as a process writes to it for one account, under a lease."""

from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar, TypeVarTuple

from .._model.errors import StoreError
from .._model.log import log
from .._runtime.clock import Clock
from .._runtime.retrying import back_off
from .commits import Commit
from .database import InUse
from .lease import Lease, LeaseLost
from .store import Store
from .work import Work

T = TypeVar("T")
Ts = TypeVarTuple("Ts")
_Meanwhile = Callable[[], AbstractContextManager[object]]


class LeasedStore:
    """Each write is refused once the lease is lost."""

    def __init__(self, store: Store, account: str, lease: Lease, clock: Clock) -> None:
        self.account = account
        self.lease = lease
        self.read = store.read
        self.changed = store.changed
        self._store = store
        self._clock = clock
        self._is_waiting = False

    def write(self, work: Work[T]) -> Commit[T]:
        return self._store.write(work, self.lease)

    def write_until_committed(
        self, work: Work[T], meanwhile: _Meanwhile = nullcontext
    ) -> Coroutine[Any, Any, T]:
        """`work` must be safe to repeat. `InUse` is raised, and not waited out."""
        return self.until_committed(self.write, work, meanwhile=meanwhile, unless=InUse)

    async def until_committed(
        self,
        write: Callable[[*Ts], Awaitable[T]],
        *arguments: *Ts,
        meanwhile: _Meanwhile = nullcontext,
        unless: type[StoreError] | tuple[()] = (),
    ) -> T:
        """Repeat `write` while the store fails, `unless` with that error.

        `meanwhile` is entered from the first failure on.
        """
        try:
            return await write(*arguments)
        except unless:
            raise
        except StoreError as error:
            self._begin_waiting(error)
        failures = 0
        try:
            with meanwhile():
                while True:
                    failures += 1
                    await back_off(self._clock, failures, first=0.1, longest=5)
                    try:
                        return await write(*arguments)
                    except unless:
                        raise
                    except StoreError:
                        continue
        finally:
            self._is_waiting = False

    def _begin_waiting(self, error: StoreError) -> None:
        if self._is_waiting:
            return
        self._is_waiting = True
        if isinstance(error, LeaseLost):
            log.warning("%s", error)
        else:
            log.error("%s Account %s waits for it.", error, self.account)
