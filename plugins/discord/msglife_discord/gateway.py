"""One shard's Gateway connection: identifying, resuming and heartbeats."""

import sys
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from enum import IntEnum

import anyio
from anyio.abc import TaskGroup

from msglife_core.sdk import (
    Batches,
    ConfigError,
    Context,
    EventKind,
    FailureKind,
    Inbox,
    Json,
    PlatformError,
    not_posted,
)
from msglife_core.sdk.http import SocketClosed, WebSocket

from .client import USER_AGENT, Client
from .dispatches import SEQUENCE, SESSION, Dispatch, Dispatches, without_session
from .session_starts import SessionStarts
from .settings import Settings
from .shard import Shard


class Op(IntEnum):
    """The kinds of frame."""

    DISPATCH = 0
    HEARTBEAT = 1
    IDENTIFY = 2
    RESUME = 6
    RECONNECT = 7
    INVALID_SESSION = 9
    HELLO = 10
    HEARTBEAT_ACK = 11


_GUILDS_AND_MESSAGES = 1 << 0 | 1 << 9 | 1 << 12
_MESSAGE_CONTENT = 1 << 15
# Reactions, and votes in polls, each in servers and in direct chats.
_ON_REQUEST = {EventKind.REACTION: 1 << 10 | 1 << 13, EventKind.OTHER: 1 << 24 | 1 << 25}

_BAD_TOKEN = 4004
_SESSION_ENDED = (4003, 4007, 4009)
_WRONG_SHARDING = (4010, 4011)
_MISCONFIGURED = {
    4012: "Discord no longer offers version 10 of its Gateway.",
    4013: "Discord refused the Gateway intents.",
    4014: "Turn on Message Content Intent in the developer portal, or unset message_content.",
}

# One frame announces a whole server, with its channels, threads, roles and emoji.
_LARGEST_FRAME = 64 * 1024 * 1024


class ShardRefused(Exception):
    """Discord wants the bot's servers divided among another number of shards."""


class Gateway:
    """Keeps one session going, over as many connections as that takes.

    Interactions are acknowledged in `tasks`, which outlasts a connection.
    """

    def __init__(
        self,
        settings: Settings,
        client: Client,
        starts: SessionStarts,
        inbox: Inbox,
        context: Context,
        shard: Shard,
        dispatches: Dispatches,
        tasks: TaskGroup,
    ) -> None:
        self.shard = shard
        self.failures = 0
        """How often `run` has failed since a dispatch last came."""
        self._starts = starts
        self._tasks = tasks
        self._session, self._sequence = shard.key(SESSION), shard.key(SEQUENCE)
        self._settings = settings
        self._client = client
        self._inbox = inbox
        self._context = context
        self._dispatches = dispatches
        self._intents = _GUILDS_AND_MESSAGES | (_MESSAGE_CONTENT if settings.message_content else 0)
        self._intents |= sum(_ON_REQUEST.get(kind, 0) for kind in inbox.requested_kinds)
        self._identified_at = 0.0
        self._awaiting_ack = False
        self._established = False

    async def run(self) -> None:
        """Follow Discord's routine requests to reconnect. Any other end is raised."""
        try:
            while True:
                session = self._context.state.get(self._session)
                if session and session["intents"] == self._intents:
                    await self._resume(session)
                else:
                    await self._identify()
        except PlatformError:
            self.failures += 1
            raise

    async def _identify(self) -> None:
        greeting: dict[str, Json] = {
            "intents": self._intents,
            "properties": {"os": sys.platform, "browser": "msglife", "device": "msglife"},
        }
        if self.shard.count > 1:
            greeting["shard"] = [self.shard.index, self.shard.count]
        async with AsyncExitStack() as starting:
            url = await starting.enter_async_context(self._starts.start(self.shard))
            await self._inbox.accept([], state=without_session(self.shard))
            self._identified_at = self._client.now()
            await self._connect(url, Op.IDENTIFY, greeting, once_greeted=starting.aclose)
        if not self._established:
            raise PlatformError(FailureKind.TRANSIENT, "the Gateway refused a new session")

    async def _resume(self, session: Json) -> None:
        state = self._context.state
        url = session["url"] or (await self._client.read("/gateway/bot"))["url"]
        greeting = {"session_id": session["id"], "seq": state[self._sequence]}
        try:
            await self._connect(url, Op.RESUME, greeting)
        except PlatformError:
            if not self._established and self._session in state:
                # The session's own host may be gone for good. Next time, ask for the main one.
                state[self._session] = {**session, "url": None}
            raise
        if not self._established and self._session in state:
            raise PlatformError(FailureKind.TRANSIENT, "the Gateway put off resuming")

    async def _connect(
        self,
        url: str,
        op: Op,
        greeting: Json,
        once_greeted: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        self._established = self._awaiting_ack = False
        url = f"{url.rstrip('/')}/?v=10&encoding=json"
        async with self._context.http.websocket(
            url, headers=USER_AGENT, max_frame_bytes=_LARGEST_FRAME
        ) as socket:
            try:
                interval = await self._hello(socket)
                token = self._settings.token.reveal()
                await socket.send({"op": op, "d": {"token": token, **greeting}})
                if once_greeted:
                    await once_greeted()
                resumable = await self._converse(socket, interval)
            except SocketClosed as closed:
                _raise_if_final(closed.code)
                if closed.code not in _SESSION_ENDED:
                    raise
                resumable = False
        if not resumable:
            await self._inbox.accept([], state=without_session(self.shard))

    async def _hello(self, socket: WebSocket) -> float:
        with anyio.move_on_after(self._settings.timeout):
            frame = await socket.receive()
            if frame["op"] == Op.HELLO:
                return float(frame["d"]["heartbeat_interval"]) / 1000
        raise PlatformError(FailureKind.TRANSIENT, "the Gateway did not say hello")

    async def _converse(self, socket: WebSocket, interval: float) -> bool:
        """Read until told to reconnect, and say whether the session can be resumed.

        Journalling is a task of its own, so that a slow store delays neither heartbeats nor
        interactions. It finishes what was read, which a lost session would not replay.
        """
        try:
            with Batches[Dispatch]() as waiting:
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(self._journal, waiting)
                    try:
                        return await self._read(socket, interval, waiting)
                    except PlatformError as error:
                        ended = error
                    finally:
                        waiting.end()
        except ExceptionGroup as group:
            raise group.exceptions[0] from None
        raise ended

    async def _read(self, socket: WebSocket, interval: float, waiting: Batches[Dispatch]) -> bool:
        started = anyio.current_time()
        next_beat = started + interval * self._context.clock.jitter()
        while True:
            frame: Json = None
            with anyio.CancelScope(deadline=next_beat):
                frame = await socket.receive()
            if frame is None or anyio.current_time() >= next_beat:
                # A frame that is still arriving may be ahead of the acknowledgement.
                if self._awaiting_ack and frame is None:
                    raise PlatformError(FailureKind.TRANSIENT, "a heartbeat went unanswered")
                if not self._established and next_beat - started > self._settings.timeout:
                    raise PlatformError(FailureKind.TRANSIENT, "the Gateway began no session")
                await self._beat(socket)
                self._awaiting_ack = True
                next_beat = anyio.current_time() + interval
            match frame and frame["op"]:
                case Op.DISPATCH:
                    self._established, self.failures = True, 0
                    dispatch = Dispatch(frame["t"], frame["s"], frame["d"])
                    if dispatch.name == "INTERACTION_CREATE":
                        self._tasks.start_soon(self._dispatches.acknowledge, dispatch)
                    # While the buffer is full the socket goes unread, but must be kept alive.
                    while not await _put_by(next_beat, dispatch, waiting):
                        await self._beat(socket)
                        next_beat = anyio.current_time() + interval
                case Op.HEARTBEAT:
                    await self._beat(socket)
                case Op.HEARTBEAT_ACK:
                    self._awaiting_ack = False
                    self._inbox.alive()
                case Op.RECONNECT:
                    return True
                case Op.INVALID_SESSION:
                    return bool(frame["d"])

    async def _beat(self, socket: WebSocket) -> None:
        # The journalled sequence, not the last one read: Discord may forget what it is told of.
        await socket.send({"op": Op.HEARTBEAT, "d": self._context.state.get(self._sequence)})

    async def _journal(self, waiting: Batches[Dispatch]) -> None:
        async for batch in waiting:
            if batch[0].name == "READY":
                ready = batch.pop(0)
                await self._dispatches.begin_session(ready, self._intents, self._identified_at)
            await self._dispatches.journal(batch)


async def _put_by(deadline: float, dispatch: Dispatch, waiting: Batches[Dispatch]) -> bool:
    with anyio.CancelScope(deadline=deadline):
        await waiting.put(dispatch)
        return True
    return False


def _raise_if_final(code: int | None) -> None:
    if code == _BAD_TOKEN:
        raise not_posted("the Gateway refused the token", FailureKind.AUTH)
    if code in _WRONG_SHARDING:
        raise ShardRefused
    if code in _MISCONFIGURED:
        raise ConfigError(_MISCONFIGURED[code])
