"""Callers who wait for an intent to settle."""

import asyncio
from collections.abc import Callable, Iterator
from contextvars import Context, copy_context
from functools import partial

from attrs import evolve

from .._model.failure import Failure, FailureKind, Posted
from .._model.intent import Intent, State
from .._model.receipt import Result
from .._store import intents
from .._store.store import Store


class Waiter:
    """One caller, and the intent that it waits for."""

    __slots__ = ("context", "done", "intent", "result")

    def __init__(self, intent: Intent) -> None:
        self.intent = intent
        self.context = copy_context()
        self.done: asyncio.Future[None] = asyncio.Future()
        self.result: Result | None = None

    def wake(self) -> None:
        """There is a result, or no point in waiting for one."""
        if not self.done.done():
            self.done.set_result(None)


class Waiters:
    """Everybody in this process who waits, whichever process delivers their intent."""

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

    def context_of(self, intent: Intent) -> Context | None:
        """The context variables of the first caller who still waits for it."""
        waiting = self._by_token.get(intent.token)
        return waiting[0].context.copy() if waiting else None

    def tell(self, intent: Intent) -> None:
        for waiter in self._by_token.get(intent.token, ()):
            waiter.result = intent.result()
            waiter.wake()

    def tell_lost(self, intent: Intent) -> None:
        """An intent that lived only in memory will not be pursued."""
        attempts = intent.progress.attempts
        maybe = intent.progress.state is State.SENDING or intent.progress.is_in_doubt
        state, posted = (State.ABANDONED, Posted.MAYBE) if maybe else (State.FAILED, Posted.NO)
        failure = Failure(FailureKind.CANCELLED, posted, "it was not stored, and its host stopped")
        progress = evolve(intent.progress, state=state, attempts=evolve(attempts, failure=failure))
        self.tell(evolve(intent, progress=progress))

    async def look_up(self, store: Store, in_account: Callable[[str], bool]) -> None:
        """Tell those whose intent another process has settled."""
        waiting = (waiter.intent for waiter in self._all() if not waiter.done.done())
        if ids := [intent.id for intent in waiting if intent.id and in_account(intent.account)]:
            for intent in await store.read(partial(intents.settled_among, ids=ids)):
                self.tell(intent)

    def dismiss(self) -> None:
        """The host is stopping, and nobody will be told more."""
        for waiter in self._all():
            waiter.wake()

    def _all(self) -> Iterator[Waiter]:
        for waiters in self._by_token.values():
            yield from waiters
