"""The parts of a room's timeline that a sync leaves out."""

from collections.abc import AsyncGenerator, Collection
from contextlib import aclosing
from itertools import takewhile

from attrs import Factory, frozen

from msglife_core.sdk import Clock, EventKind, Json, RareWarning, Refusal

from . import bodies
from .changes import REACTION, is_membership_of
from .client import Client
from .contents import ENCRYPTED
from .errors import REFUSED_FOR_GOOD
from .inbound import is_older

MEMBERS = {"lazy_load_members": True, "include_redundant_members": True}
"""Each stretch then comes with its senders' names, and nobody else's."""
STATE = ("m.room.member", "m.room.encryption")


def timeline_filter(requested: Collection[EventKind]) -> Json:
    if EventKind.OTHER in requested:
        return MEMBERS
    reactions = [REACTION] if EventKind.REACTION in requested else []
    return {"types": [*bodies.TYPES, *STATE, ENCRYPTED, "m.room.redaction", *reactions], **MEMBERS}


@frozen
class Timelines:
    """Walks rooms' history."""

    _client: Client
    _clock: Clock
    _me: str
    _filter: Json
    _warn: RareWarning = Factory(RareWarning)

    def between(self, room: str, since: str, until: str) -> AsyncGenerator[Json, None]:
        """Pages, oldest first."""
        return self._pages(room, {"dir": "f", "from": since, "to": until})

    async def since_arrival(
        self, room: str, latest: list[Json], before: str | None, horizon: float, now: float
    ) -> tuple[list[Json], list[Json]]:
        """A new room comes with its history. Keep what followed the invitation and `horizon`.

        `before` is the token of what precedes `latest`. Returns the events, and member events
        that name their senders.
        """
        kept: list[Json] = []
        members: list[Json] = []

        def keep(newest_first: list[Json], now: float) -> bool:
            """Say whether to read on. One old event is not the end: it may have come late."""
            later = list(takewhile(lambda event: not _is_arrival(event, self._me), newest_first))
            fresh = [event for event in later if not is_older(event, horizon, now)]
            kept.extend(fresh)
            return len(later) == len(newest_first) and bool(fresh or not later)

        if keep(latest[::-1], now) and before:
            async with aclosing(self._pages(room, {"dir": "b", "from": before})) as pages:
                async for page in pages:
                    members += page.get("state", ())
                    if not keep(page["chunk"], self._clock.now()):
                        break
        return kept[::-1], [*members, *latest]

    async def _pages(self, room: str, query: dict[str, str | int]) -> AsyncGenerator[Json, None]:
        try:
            async for page in self._client.pages(room, self._filter, query):
                yield page
        except Refusal as error:
            if error.failure.kind not in REFUSED_FOR_GOOD:
                raise
            self._warn("Messages in %r were missed, and cannot be read: %s", room, error)


def _is_arrival(event: Json, me: str) -> bool:
    """The bot's invitation, or its joining without one."""
    match event:
        case {
            "content": {"membership": "join"},
            "unsigned": {"prev_content": {"membership": "invite" | "join"}},
        }:
            return False
    return is_membership_of(event, me)
