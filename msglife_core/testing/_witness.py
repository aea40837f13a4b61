"""An observer for tests."""

from ..sdk import AccountState, DropReason, Event, Result, hookimpl


class Witness:
    """Keeps what a host tells its observers, oldest first."""

    def __init__(self) -> None:
        self.sent: list[Result] = []
        self.undelivered: list[Result] = []
        self.dropped: list[tuple[str, DropReason]] = []
        """The text of each event that did not reach the handler, and why."""
        self.states: list[tuple[AccountState, str]] = []
        """Each state that an account came into, and its detail."""

    @property
    def state(self) -> AccountState | None:
        return self.states[-1][0] if self.states else None

    @property
    def detail(self) -> str:
        return self.states[-1][1] if self.states else ""

    def was_told(self, words: str) -> bool:
        """Whether the detail of any state so far has held these words."""
        return any(words in detail for _, detail in self.states)

    @hookimpl
    def message_sent(self, result: Result) -> None:
        self.sent.append(result)

    @hookimpl
    def message_undelivered(self, result: Result) -> None:
        self.undelivered.append(result)

    @hookimpl
    def inbound_dropped(self, event: Event, reason: DropReason) -> None:
        self.dropped.append((event.text, reason))

    @hookimpl
    def account_state_changed(self, state: AccountState, detail: str) -> None:
        self.states.append((state, detail))
