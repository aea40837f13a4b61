"""Making intents of broadcasts' recipients, as the scheduler has room for them."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from attrs import evolve

from .._model.broadcast import BroadcastState
from .._model.errors import StoreError
from .._model.intent import Intent, Progress, State
from .._model.options import OnUnknown, Priority
from .._model.part import Part
from .._rules.clock_steps import LONGEST_SLEEP
from .._runtime.clock import Clock
from .._runtime.timers import Timer
from .._store import broadcasts, codec, intents, outbox
from .._store.broadcasts import Audience, Record
from .._store.outbox import NewIntent
from .._store.owned import OwnedStore
from .._store.work import Transaction
from .new_intents import new_intent

# The most intents that one audience has queued. It is reached only if thousands of its chats are
# throttled one by one.
_MOST_QUEUED = 5000
_SECONDS_FOR_FIRST_UPLOAD = 60


class Page(NamedTuple):
    """What one commit has made of an audience's recipients."""

    intents: list[tuple[Intent, bool]]
    """The new intents, each with whether it is alone in its conversation."""
    is_first_upload: bool = False
    look_again_at: float = math.inf
    """When to try again, if the page has no intents."""


class Feed:
    """Takes a page from each of the account's audiences in turn.

    An audience with files sends to one recipient at a time until that has worked, so that the
    others can use the ids of the uploads.
    """

    def __init__(self, store: OwnedStore, clock: Clock) -> None:
        self.has_more = False
        self.on_more: Callable[[], None] = lambda: None
        self._store = store
        self._clock = clock
        self._last_audience = 0
        self._has_uploaded: set[int] = set()
        self._uploading_until: dict[int, float] = {}
        self._is_waiting = False
        self._timer: Timer | None = None

    def look_again(self) -> None:
        self.has_more, self._is_waiting = True, False
        self.on_more()

    def note(self, intent: Intent) -> None:
        """One of its intents has settled, or must be tried again."""
        assert intent.audience
        state = intent.progress.state
        if state is State.SENT:
            self._has_uploaded.add(intent.audience)
        is_between_parts = state is State.PENDING and not intent.progress.attempts.failure
        if not is_between_parts:
            self._uploading_until.pop(intent.audience, None)
        if self._is_waiting:
            self.look_again()

    async def next_page(
        self, limit: int, on_doubt: Callable[[], None]
    ) -> list[tuple[Intent, bool]]:
        """`on_doubt` is called if a commit that seemed to fail may have stored a page too."""
        self.has_more, self._is_waiting, now = False, True, self._clock.now()
        take = partial(self._take, limit, now, dict(self._uploading_until))
        try:
            page = await self._store.write(take)
        except StoreError:
            page = await self._store.write_until_committed(take)
            on_doubt()
        if self._timer:
            self._timer.cancel()
        if page.intents:
            self.has_more, self._is_waiting = True, False
            self._last_audience = page.intents[0][0].audience or 0
            if page.is_first_upload:
                self._uploading_until[self._last_audience] = now + _SECONDS_FOR_FIRST_UPLOAD
        elif page.look_again_at < math.inf:
            seconds = min(page.look_again_at - now, LONGEST_SLEEP)
            self._timer = self._clock.call_later(seconds, self.look_again)
        else:
            self._is_waiting = False
        return page.intents

    def _take(
        self, limit: int, now: float, uploading_until: Mapping[int, float], tx: Transaction
    ) -> Page:
        running, soonest = broadcasts.running_audiences(tx, self._store.account), math.inf
        for audience, due_at in sorted(running, key=lambda each: each[0].id <= self._last_audience):
            not_before = max(due_at, uploading_until.get(audience.id, 0))
            if broadcasts.count_queued(tx, audience.id, _MOST_QUEUED) == _MOST_QUEUED:
                not_before = now + LONGEST_SLEEP
            if not_before > now:
                soonest = min(soonest, not_before)
                continue
            broadcast = broadcasts.lock(tx, audience.broadcast, now)
            if broadcast.state == BroadcastState.RUNNING:
                parts = codec.load(broadcasts.parts_of(tx, audience.id), tuple[Part, ...])
                is_first = audience.id not in self._has_uploaded and any(p.files for p in parts)
                if made := _make_intents(
                    tx, broadcast, audience, parts, 1 if is_first else limit, now
                ):
                    return Page(made, is_first)
        return Page([], look_again_at=soonest)


def _make_intents(
    tx: Transaction,
    broadcast: Record,
    audience: Audience,
    shared: tuple[Part, ...],
    limit: int,
    now: float,
) -> list[tuple[Intent, bool]]:
    news, untried, on_unknown = [], Progress(ttl=broadcast.ttl), OnUnknown(audience.on_unknown)
    for conversation, _, own in broadcasts.take(tx, audience, limit):
        parts = shared if own is None else codec.load(own, tuple[Part, ...])
        if broadcast.was_restored:
            parts = tuple(evolve(part, is_copy=True) for part in parts)
        intent = new_intent(
            audience.account,
            conversation,
            parts,
            now,
            expires_at=math.inf,
            on_unknown=on_unknown,
            priority=Priority.BULK,
            audience=audience.id,
            broadcast=broadcast.key,
            progress=untried,
            is_watched=True,
        )
        news.append(NewIntent(intent, shares_parts=parts is shared))
    places = [(audience.account, new.intent.conversation) for new in news]
    busy = intents.busy_among(tx, places)
    for new, inserted in zip(news, outbox.insert.run(tx, news), strict=True):
        new.intent.id = inserted.id
    return [(new.intent, place not in busy) for new, place in zip(news, places, strict=True)]
