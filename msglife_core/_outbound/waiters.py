"""Callers who wait for an intent to settle."""

from collections.abc import Callable
from functools import partial

import anyio
from attrs import evolve

from .._model.failure import Failure, FailureKind, Posted
from .._model.intent import Intent, State
from .._model.receipt import Result
from .._store import intents
from .._store.database import Database

_IDS_PER_QUERY = 500


class Waiter:
    __slots__ = ("callers", "done", "intent", "result")

    def __init__(self, intent: Intent) -> None:
        self.intent = intent
        self.done = anyio.Event()
        self.result: Result | None = None
        self.callers = 0


class Waiters:
    def __init__(self) -> None:
        self._by_token: dict[str, Waiter] = {}

    def add(self, intent: Intent) -> Waiter:
        waiter = self._by_token.get(intent.token)
        if waiter is None:
            waiter = self._by_token[intent.token] = Waiter(intent)
        waiter.callers += 1
        return waiter

    def remove(self, waiter: Waiter) -> None:
        waiter.callers -= 1
        if not waiter.callers:
            del self._by_token[waiter.intent.token]

    def tell(self, intent: Intent) -> None:
        if waiter := self._by_token.get(intent.token):
            waiter.result = intent.result()
            waiter.done.set()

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
        waiting = [waiter.intent for waiter in self._by_token.values() if not waiter.done.is_set()]
        ids = [intent.id for intent in waiting if intent.id and in_account(intent.account)]
        for start in range(0, len(ids), _IDS_PER_QUERY):
            page = ids[start : start + _IDS_PER_QUERY]
            for intent in await database.read(partial(intents.settled_among, ids=page)):
                self.tell(intent)

    def dismiss(self) -> None:
        """The host is stopping, and nobody will be told more."""
        for waiter in self._by_token.values():
            waiter.done.set()
