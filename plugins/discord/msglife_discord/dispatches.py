"""Journalling the Gateway's dispatches, each in one commit with the sequence that resumes it."""

from collections.abc import Sequence
from functools import partial

import anyio
from attrs import Factory, frozen

from msglife_core.sdk import (
    Context,
    Event,
    EventKind,
    Inbox,
    Json,
    Sent,
    read_events,
    reading,
)

from .backfill import Backfill
from .client import Client
from .directory import Directory
from .gaps import Changes, Gaps
from .happenings import Happenings, home_key, home_of
from .inbound import CREDENTIALS, Reader, bot_id, interaction_event, role_key
from .interactions import Interactions
from .routes import route_of
from .settings import Settings
from .shard import Shard

SESSION, SEQUENCE = "session", "sequence"

# Of the three seconds in which Discord wants an interaction acknowledged.
_INTERACTION_WAITS_ITS_TURN = 1
# An edit is dispatched as it happens. One much older than what has been heard since is no news.
_EDIT_IS_NEWS_FOR = 15 * 60
_ABOUT_A_WHOLE_SERVER = frozenset({EventKind.MEMBERSHIP, EventKind.OTHER})


def without_session(shard: Shard) -> Changes:
    return {shard.key(SESSION): None, shard.key(SEQUENCE): None}


@frozen
class Dispatch:
    """One event, as the Gateway sent it."""

    name: str
    sequence: int
    data: Json
    journalled: anyio.Event = Factory(anyio.Event)


class Dispatches:
    """Turns one shard's dispatches into events and changes of state."""

    def __init__(
        self,
        settings: Settings,
        client: Client,
        directory: Directory,
        interactions: Interactions,
        backfill: Backfill,
        inbox: Inbox,
        context: Context,
        shard: Shard,
    ) -> None:
        self._settings = settings
        self._interactions = interactions
        self._backfill = backfill
        self._shard = shard
        self._client = client
        self._directory = directory
        self._inbox = inbox
        self._context = context
        self._me = bot_id(context)
        self._reader = Reader(directory, context)
        self._happenings = Happenings(directory, context)
        self._gaps = Gaps(context.state, shard)

    async def begin_session(self, ready: Dispatch, intents: int, identified_at: float) -> None:
        session = {
            "id": ready.data["session_id"],
            "url": ready.data["resume_gateway_url"],
            "intents": intents,
        }
        guilds = [guild["id"] for guild in ready.data["guilds"]]
        gaps = self._gaps.new_session(guilds, self._directory.direct_channels(), identified_at)
        key = self._shard.key
        changes = {key(SESSION): session, key(SEQUENCE): ready.sequence}
        await self._backfill.accept([], changes | gaps)

    async def journal(self, dispatches: Sequence[Dispatch]) -> None:
        """Journal a run of dispatches, in as few commits as their order allows."""
        run: list[Dispatch] = []
        for dispatch in dispatches:
            if dispatch.name in ("GUILD_CREATE", "GUILD_DELETE"):
                await self._journal_events(run)
                run = []
                await self._journal_guild(dispatch)
            else:
                run.append(dispatch)
        await self._journal_events(run)

    async def acknowledge(self, dispatch: Dispatch) -> None:
        """Acknowledge an interaction only once it is journalled, jumping the queue if need be."""
        (event,) = self._events(dispatch)

        async def journal() -> None:
            with anyio.move_on_after(_INTERACTION_WAITS_ITS_TURN):
                await dispatch.journalled.wait()
            if not dispatch.journalled.is_set():
                await self._inbox.accept([event])

        if event.kind is EventKind.CLICK or event.is_command:
            route = route_of(dispatch.data, self._settings.token)
            await self._interactions.acknowledge(event, route, journal)

    async def _journal_guild(self, dispatch: Dispatch) -> None:
        events: list[Event] = []
        changes: Changes = {}
        with reading(dispatch.data, events):
            changes = self._guild_changes(dispatch.data)
            if event := self._happenings.membership(
                self._id(dispatch), dispatch.name, dispatch.data
            ):
                events.append(event)
        await self._backfill.accept(events, changes | self._reaching(dispatch))

    async def _journal_events(self, dispatches: Sequence[Dispatch]) -> None:
        if not dispatches:
            return
        events = [event for dispatch in dispatches for event in self._events(dispatch)]
        messages = [e for e in events if e.kind is EventKind.MESSAGE and e.message_id]
        for message in messages:
            if message.is_own and (nonce := message.raw.get("nonce")):
                for conversation in self._directory.addresses(message.raw["channel_id"]):
                    await self._context.confirm(conversation, str(nonce), Sent(message.id))
        changes = self._gaps.hearing(messages) | self._reaching(dispatches[-1])
        await self._backfill.accept(events, changes)
        for dispatch in dispatches:
            dispatch.journalled.set()

    def _reaching(self, dispatch: Dispatch) -> Changes:
        return {self._shard.key(SEQUENCE): dispatch.sequence}

    def _id(self, dispatch: Dispatch) -> str:
        return f"{self._context.state[self._shard.key(SESSION)]['id']}.{dispatch.sequence}"

    def _guild_changes(self, guild: Json) -> Changes:
        id = guild["id"]
        if guild.get("unavailable"):
            return self._gaps.losing([id], self._client.now())
        roles = [r for r in guild.get("roles", ()) if r.get("tags", {}).get("bot_id") == self._me]
        needs_home = self._inbox.requested_kinds & _ABOUT_A_WHOLE_SERVER
        facts = {
            role_key(id): roles[0]["id"] if roles else None,
            home_key(id): home_of(guild) if needs_home else None,
        }
        news = {key: value for key, value in facts.items() if value != self._context.state.get(key)}
        return self._gaps.announcing(guild, self._client.now()) | news

    def _events(self, dispatch: Dispatch) -> list[Event]:
        return read_events(partial(self._read, dispatch), [dispatch.data], secrets=CREDENTIALS)

    def _read(self, dispatch: Dispatch, data: Json) -> Event | list[Event] | None:
        match name := dispatch.name:
            case "MESSAGE_CREATE":
                return self._reader.event(data)
            case "MESSAGE_UPDATE":
                return self._reader.edit(data, self._gaps.heard_until - _EDIT_IS_NEWS_FOR)
            case "MESSAGE_DELETE" | "MESSAGE_DELETE_BULK":
                return self._reader.deletions(data)
            case "INTERACTION_CREATE":
                return interaction_event(data, self._settings)
            case "MESSAGE_REACTION_ADD" | "MESSAGE_REACTION_REMOVE":
                return self._happenings.reaction(self._id(dispatch), name, data)
        # A large bot gets many of these, so they are not stored only to be dropped.
        if name != "RESUMED" and EventKind.OTHER in self._inbox.requested_kinds:
            return self._happenings.other(self._id(dispatch), name, data)
        return None
