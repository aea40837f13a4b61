"""An account's state, as logs, observers and `msglife status` learn of it."""

import logging
import math

from .._model.log import log
from .._model.profile import AccountState
from .._plugins.announcer import Announcer
from .._runtime.clock import Clock
from .._runtime.slot import Slot
from .._store import accounts
from .._store.owned import OwnedStore

_TROUBLE = (AccountState.UNREACHABLE, AccountState.PAUSED, AccountState.DISABLED)
_SECONDS_BETWEEN_STORED_POLLS = 5


class Health:
    """Passes on each change once. Only the owner's view is stored."""

    def __init__(
        self, account: str, owned_store: Slot[OwnedStore], announcer: Announcer, clock: Clock
    ) -> None:
        self._account = account
        self._owned_store = owned_store
        self._announcer = announcer
        self._clock = clock
        self._state, self._detail = AccountState.STANDBY, ""
        self._poll_stored_at = -math.inf

    def report(self, state: AccountState, detail: str = "") -> None:
        if (state, detail) == (self._state, self._detail):
            return
        is_news = state in _TROUBLE and state is not self._state
        level = logging.WARNING if is_news else logging.INFO
        log.log(level, "Account %s is %s%s", self._account, state, f": {detail}" if detail else ".")
        self._state, self._detail = state, detail
        self._store(state=state.value, detail=detail)
        self._announcer.announce(
            "account_state_changed", account=self._account, state=state, detail=detail
        )

    def note_poll(self) -> None:
        if self._clock.monotonic() - self._poll_stored_at >= _SECONDS_BETWEEN_STORED_POLLS:
            self._poll_stored_at = self._clock.monotonic()
            self._store(polled_at=self._clock.now())

    def _store(self, **columns: str | float) -> None:
        # The write is not awaited. It is only for display, and the next report repairs a failure.
        if store := self._owned_store.value:
            store.write(lambda tx: accounts.update(tx, self._account, **columns))
