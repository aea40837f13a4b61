"""Following `/sync`. All that its stored token covers is in the journal or in the backlog."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import TYPE_CHECKING

import anyio
from anyio.abc import TaskGroup

from msglife_core.sdk import Context, Event, FailureKind, Inbox, Json, PlatformError, Refusal

from .backlog import BEHIND, Backlog, Stretch
from .changes import Redactions, is_membership_of
from .client import Client, required
from .decrypting import Decrypter
from .errors import log
from .invitations import Invitations
from .reader import Reader
from .rooms import Rooms
from .settings import Settings
from .timelines import MEMBERS, STATE, Timelines, timeline_filter

if TYPE_CHECKING:
    from .encryption.machine import Encryption

TIMELINE_LIMIT = 50

_CURSOR = "cursor"
_ROOM = "room "
_OVERLAP = 300
# All of a sync's rooms together wait no longer than this for what they must look up.
_LONGEST_WAIT = 2
_NOTHING = {"not_types": ["*"]}


class Sync:
    """The loop that polls and answers invitations. What takes long is left to the `Backlog`."""

    def __init__(
        self,
        settings: Settings,
        client: Client,
        rooms: Rooms,
        encryption: Encryption | None,
        inbox: Inbox,
        context: Context,
        me: str,
    ) -> None:
        self._settings = settings
        self._client = client
        self._inbox = inbox
        self._context = context
        self._me = me
        self._rooms = rooms
        self._encryption = encryption
        self._decrypter = decrypter = Decrypter(encryption, context) if encryption else None
        self._reader = Reader(
            client,
            context,
            rooms,
            decrypter,
            me,
            settings.require_mention,
            inbox.requested_kinds,
            Redactions(context),
        )
        timeline = timeline_filter(inbox.requested_kinds)
        self._filter = _sync_filter(timeline)
        self._timelines = Timelines(client, context.clock, me, timeline)
        self._backlog = Backlog(self._timelines, self._reader, inbox, context)
        self._invitations = Invitations(
            client, context, settings.accept_invites, can_encrypt=bool(encryption)
        )

    async def run(self) -> None:
        async with anyio.create_task_group() as tasks:
            if self._encryption:
                await self._encryption.start()
                tasks.start_soon(self._encryption.keep_up)
            self._backlog.read_in(tasks, list(self._context.state))
            # The first answer comes at once, to show that the source is alive.
            wait = 0.0
            while True:
                await self._step(wait, tasks)
                await self._invitations.answer()
                wait = self._settings.poll_seconds

    async def _step(self, wait: float, tasks: TaskGroup) -> None:
        cursor = self._context.state.get(_CURSOR, {})
        since, horizon = cursor.get("since"), self._inbox.serving_since
        try:
            answer = await self._poll(since, wait)
        except Refusal as error:
            if not since or error.failure.kind is not FailureKind.INVALID_PAYLOAD:
                raise
            log.warning("The homeserver refused the sync token, so history is read instead.")
            since, horizon = None, max(horizon, cursor["at"] - _OVERLAP)
            answer = await self._poll(None, 0)
        token, now = required(answer, "next_batch"), self._context.clock.now()
        self._inbox.alive()

        rooms = answer.get("rooms", {})
        state = self._invitations.changes(rooms, self._me)
        outside = (*rooms.get("leave", ()), *rooms.get("invite", ()))
        state |= {prefix + room: None for room in outside for prefix in (_ROOM, BEHIND)}
        joined = rooms.get("join", {})
        for room in outside:
            self._forget(room)
        if self._encryption and self._decrypter:
            self._encryption.take(answer)
            joined = {room: {} for room in self._decrypter.rooms_due()} | joined
        events = await self._removals(rooms.get("leave", {}), now)
        async with self._backlog.lock:
            deadline = anyio.current_time() + _LONGEST_WAIT
            for room, update in joined.items():
                known = self._context.state.get(_ROOM + room)
                state[_ROOM + room] = counts = _member_counts(known, update)
                stretch = Stretch(
                    None if known is None else since, token, horizon, _is_group(counts)
                )
                found = await self._read_by(deadline, room, update, stretch, now)
                if found is None:
                    state |= self._backlog.adding(room, stretch)
                events += found or ()

            state = {
                key: value for key, value in state.items() if self._context.state.get(key) != value
            }
            if token != since:
                state[_CURSOR] = {"since": token, "at": now}
            await self._inbox.accept(events, state=state)
        self._reader.note_journalled(events)
        self._backlog.read_in(tasks, list(state))

    async def _removals(self, left: Json, now: float) -> list[Event]:
        """Of a room that the bot was in, only its removal is read."""
        events = []
        for room, update in left.items():
            if (counts := self._context.state.get(_ROOM + room)) is not None:
                timeline = update.get("timeline", {}).get("events", [])
                own = [event for event in timeline if is_membership_of(event, self._me)]
                events += await self._reader.read(
                    room, own, timeline, now, is_group=_is_group(counts)
                )
        return events

    def _forget(self, room: str) -> None:
        self._rooms.forget(room)
        if self._decrypter:
            self._decrypter.forget(room)

    async def _read_by(
        self, deadline: float, room: str, update: Json, stretch: Stretch, now: float
    ) -> list[Event] | None:
        """None if the room has a gap, or if what it must look up fails or is late."""
        timeline = update.get("timeline", {})
        recent, members = timeline.get("events", []), update.get("state", {}).get("events", [])
        self._rooms.note_state(room, [*members, *recent])
        before = timeline.get("prev_batch") if timeline.get("limited") else None
        if room in self._backlog or (stretch.since and before):
            return None
        events = None
        with anyio.CancelScope(deadline=deadline), suppress(PlatformError):
            if not stretch.since:
                walk = self._timelines.since_arrival(room, recent, before, stretch.horizon, now)
                recent, earlier_members = await walk
                members += earlier_members
            events = await self._reader.read(room, recent, members, now, is_group=stretch.is_group)
        if events is not None:
            await self._reader.confirm_own(room, recent)
        return events

    async def _poll(self, since: str | None, wait: float) -> Json:
        query: dict[str, str | int] = {"filter": self._filter, "timeout": int(wait * 1000)}
        if since:
            query["since"] = since
        timeout = wait + self._settings.timeout
        return await self._client.request("GET", "sync", query=query, timeout=timeout)


def _is_group(counts: dict[str, int]) -> bool:
    return not 0 < sum(counts.values()) <= 2


def _member_counts(known: Json, update: Json) -> dict[str, int]:
    """A summary holds only the counts that have changed."""
    summary = update.get("summary", {})
    keys = ("m.joined_member_count", "m.invited_member_count")
    return {**(known or {}), **{key: summary[key] for key in keys if key in summary}}


def _sync_filter(timeline: Json) -> str:
    room = {
        "timeline": {**timeline, "limit": TIMELINE_LIMIT},
        "state": {"types": STATE, **MEMBERS},
        "ephemeral": _NOTHING,
        "account_data": _NOTHING,
    }
    everything = {"presence": _NOTHING, "account_data": _NOTHING, "room": room}
    return json.dumps(everything, separators=(",", ":"))
