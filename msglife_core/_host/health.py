"""An account's state, as logs, observers and `msglife status` learn of it."""

import logging
import math

from .._model.log import log
from .._model.profile import AccountState
from .._outbound.owner import Services
from .._store import accounts
from .._store.owned import OwnedStore

_TROUBLE = (AccountState.UNREACHABLE, AccountState.PAUSED, AccountState.DISABLED)
_SECONDS_BETWEEN_STORED_POLLS = 5


class Health:
    def __init__(self, account: str, services: Services) -> None:
        self.state = AccountState.STANDBY
        self.detail = ""
        self.store: OwnedStore | None = None
        """Set while this process owns the account."""
        self._account = account
        self._services = services
        self._poll_stored_at = -math.inf

    def report(self, state: AccountState, detail: str = "") -> None:
        if (state, detail) == (self.state, self.detail):
            return
        is_news = state in _TROUBLE and state is not self.state
        level = logging.WARNING if is_news else logging.INFO
        log.log(level, "Account %s is %s%s", self._account, state, f": {detail}" if detail else ".")
        self.state, self.detail = state, detail
        self._note(state=state.value, detail=detail)
        observers = self._services.observers
        if "account_state_changed" in observers.hooks:
            self._services.tasks.start_soon(
                observers.account_state_changed, self._account, state, detail
            )

    def note_poll(self) -> None:
        clock = self._services.clock
        if clock.monotonic() - self._poll_stored_at >= _SECONDS_BETWEEN_STORED_POLLS:
            self._poll_stored_at = clock.monotonic()
            self._note(polled_at=clock.now())

    def _note(self, **columns: str | float) -> None:
        # Not awaited: it is only for display, and the next report mends a failure.
        if self.store:
            self.store.write(lambda tx: accounts.update(tx, self._account, **columns))
