"""Callers who wait for an intent to settle."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain

from attrs import evolve

from .._model.failure import Failure, FailureKind, Posted
from .._model.intent import Intent, State
from .._model.receipt import Result
from .._store import intents
from .._store.database import Database
from .bell import Bell

_IDS_PER_QUERY = 500


class Waiter:
    __slots__ = ("done", "intent", "result")

    def __init__(self, intent: Intent) -> None:
        self.intent = intent
        self.done = Bell()
        """Rings when there is a result, or no point in waiting for one."""
        self.result: Result | None = None


class Waiters:
    def __init__(self) -> None:
        self._by_token: dict[str, list[Waiter]] = {}

    def add(self, intent: Intent) -> Waiter:
        waiter = Waiter(intent)
        self._by_token.setdefault(intent.token, []).append(waiter)
        return waiter

    def remove(self, waiter: Waiter) -> None:
        others = self._by_token[waiter.intent.token]
        others.remove(waiter)
        if not others:
            del self._by_token[waiter.intent.token]

    def tell(self, intent: Intent) -> None:
        for waiter in self._by_token.get(intent.token, ()):
            waiter.result = intent.result()
            waiter.done.ring()

    def tell_lost(self, intent: Intent) -> None:
        """An intent that lived only in memory will not be pursued."""
        attempts = intent.progress.attempts
        maybe = intent.progress.state is State.SENDING or attempts.first_maybe_at is not None
        state, posted = (State.ABANDONED, Posted.MAYBE) if maybe else (State.FAILED, Posted.NO)
        failure = Failure(FailureKind.CANCELLED, posted, "it was not stored, and its host stopped")
        progress = evolve(intent.progress, state=state, attempts=evolve(attempts, failure=failure))
        self.tell(evolve(intent, progress=progress))

    async def look_up(self, database: Database, in_account: Callable[[str], bool]) -> None:
        """Tell those whose intent another process has settled."""
        waiting = [waiter.intent for waiter in self._all() if not waiter.done.rings]
        ids = [intent.id for intent in waiting if intent.id and in_account(intent.account)]
        for start in range(0, len(ids), _IDS_PER_QUERY):
            page = ids[start : start + _IDS_PER_QUERY]
            for intent in await database.read(partial(intents.settled_among, ids=page)):
                self.tell(intent)

    def dismiss(self) -> None:
        """The host is stopping, and nobody will be told more."""
        for waiter in self._all():
            waiter.done.ring()

    def _all(self) -> Iterable[Waiter]:
        return chain.from_iterable(self._by_token.values())
