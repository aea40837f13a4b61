"""The Gateway: sessions that outlive their sockets, and replay what they missed."""

import json
import math
import secrets
from collections import deque
from collections.abc import Callable

import anyio
from aiohttp import WSMsgType, web
from anyio.streams.memory import MemoryObjectReceiveStream
from attrs import Factory, define

from msglife_core.sdk import Clock, Json

from ._guild import Guild

IDENTIFIES_A_DAY = 1000

_GUILDS, _MESSAGE_CONTENT = 1 << 0, 1 << 15
# By how the name begins, the intent that a dispatch needs in a server and in a direct chat.
_INTENTS = {
    "MESSAGE_REACTION_": (1 << 10, 1 << 13),
    "MESSAGE_POLL_": (1 << 24, 1 << 25),
    "MESSAGE_": (1 << 9, 1 << 12),
    "INTERACTION_": (0, 0),
    "": (1 << 0, 1 << 0),
}
_BETWEEN_IDENTIFIES = 5
_MAX_FRAME_BYTES = 4096
_FRAMES_A_MINUTE = 120
_ABORT = 0


def without_content(message: Json, bot: Json) -> Json:
    """A server's message as a bot without the message content intent gets it."""
    if "author" not in message or message["author"] is bot or bot in message["mentions"]:
        return message
    blank = {"content": "", "embeds": [], "attachments": [], "components": []}
    message = {name: value for name, value in message.items() if name != "poll"}
    if snapshots := message.get("message_snapshots"):
        message["message_snapshots"] = [{"message": each["message"] | blank} for each in snapshots]
    return message | blank


class _Connection:
    """Frames are queued, so that what changes the chat need not be async."""

    def __init__(self) -> None:
        self._queue, self.queued = anyio.create_memory_object_stream[Json](math.inf)
        self.session: Session | None = None
        self.heard_at: deque[float] = deque(maxlen=_FRAMES_A_MINUTE + 1)

    def send(self, op: int, data: Json = None, **dispatch: Json) -> None:
        self._queue.send_nowait({"op": op, "d": data, "s": None, "t": None, **dispatch})

    def close(self, code: int) -> None:
        self._queue.send_nowait(code)

    def release(self) -> None:
        self._queue.close()
        self.queued.close()


@define(eq=False)
class Session:
    """All that was dispatched since one identify, for a resume to replay."""

    id: str
    intents: int
    shard: tuple[int, int]
    connection: _Connection | None
    dispatched: list[tuple[str, Json]] = Factory(list)
    confirmed: int = 0
    left_at: float = math.inf

    def holds(self, guild: str | None) -> bool:
        index, count = self.shard
        return (int(guild or 0) >> 22) % count == index

    def dispatch(self, name: str, data: Json) -> None:
        self.dispatched.append((name, data))
        if self.connection:
            self.connection.send(0, data, t=name, s=len(self.dispatched))


class Gateway:
    """Serves the sockets, and has the switches that make them misbehave."""

    def __init__(
        self, guild: Guild, clock: Clock, url: Callable[[], str], acknowledged: set[str]
    ) -> None:
        self.token = f"simulated.{secrets.token_urlsafe(24)}"
        self.heartbeat_interval = 41.25
        self.session_lifetime = 180.0
        """How long a session can be resumed after its socket has gone."""
        self.answers_heartbeats = True
        self.allows_message_content = False
        """The privileged intent's switch in the developer portal."""
        self.shards = 1
        """How many it recommends. It refuses a session that is one of fewer."""
        self.max_concurrency = 1
        self.unavailable_shards: set[int] = set()
        self.hasty_identifies = 0
        self.resume_url: str | None = None
        self.identifies_left = IDENTIFIES_A_DAY
        self.connections = self.identifies = self.resumes = self.heartbeats = 0
        self.sessions: dict[str, Session] = {}
        self._identified_at: dict[int, float] = {}
        self._guild = guild
        self._clock = clock
        self._base_url = url
        self._acknowledged = acknowledged
        self._budget_resets_at = clock.now() + 86_400

    @property
    def url(self) -> str:
        return f"ws{self._base_url().removeprefix('http')}/gateway"

    @property
    def connected(self) -> bool:
        return bool(self._live())

    @property
    def connected_shards(self) -> set[tuple[int, int]]:
        return {session.shard for session in self.sessions.values() if session.connection}

    def budget(self) -> Json:
        if self._clock.now() >= self._budget_resets_at:
            self._budget_resets_at = self._clock.now() + 86_400
            self.identifies_left = IDENTIFIES_A_DAY
        return {
            "total": IDENTIFIES_A_DAY,
            "remaining": self.identifies_left,
            "reset_after": int((self._budget_resets_at - self._clock.now()) * 1000),
            "max_concurrency": self.max_concurrency,
        }

    def publish(self, name: str, data: Json) -> None:
        """Dispatch to every session whose shard and intents ask for it, connected or not."""
        guild = data["id"] if name in ("GUILD_CREATE", "GUILD_DELETE") else data.get("guild_id")
        intent = next(bits[not guild] for start, bits in _INTENTS.items() if name.startswith(start))
        for session in self.sessions.values():
            if session.holds(guild) and session.intents & intent == intent:
                reads_all = not guild or session.intents & _MESSAGE_CONTENT
                session.dispatch(
                    name, data if reads_all else without_content(data, self._guild.bot)
                )

    def disconnect(self, code: int = _ABORT, *, shard: int | None = None) -> None:
        """Close every socket, or one shard's, with this code, or else cut it."""
        for connection in self._live(shard):
            connection.close(code)
            self._detach(connection)

    def request_reconnect(self) -> None:
        for connection in self._live():
            connection.send(7)

    def request_heartbeat(self) -> None:
        for connection in self._live():
            connection.send(1)

    def lose_sessions(self) -> None:
        for connection in self._live():
            connection.send(9, False)
        self.sessions.clear()

    async def serve(self, request: web.Request) -> web.WebSocketResponse:
        self.connections += 1
        socket = web.WebSocketResponse(timeout=1)
        await socket.prepare(request)
        connection = _Connection()
        if request.query.get("v") == "10":
            connection.send(10, {"heartbeat_interval": self.heartbeat_interval * 1000})
        else:
            connection.close(4012)
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(_write, connection.queued, socket, request)
                while (frame := await socket.receive()).type is WSMsgType.TEXT:
                    self._hear(connection, frame.data)
                if frame.type is WSMsgType.CLOSE and frame.data in (1000, 1001):
                    self.sessions.pop(connection.session.id if connection.session else "", None)
                if frame.type is not WSMsgType.CLOSING:
                    tasks.cancel_scope.cancel()
        finally:
            self._detach(connection)
            connection.release()
        return socket

    def _live(self, shard: int | None = None) -> list[_Connection]:
        sessions = (each for each in self.sessions.values() if shard in (None, each.shard[0]))
        return [session.connection for session in sessions if session.connection]

    def _detach(self, connection: _Connection) -> None:
        if connection.session and connection.session.connection is connection:
            connection.session.connection = None
            connection.session.left_at = self._clock.now()

    def _hear(self, connection: _Connection, text: str) -> None:
        heard_at = connection.heard_at
        heard_at.append(self._clock.now())
        if len(heard_at) > _FRAMES_A_MINUTE and heard_at[-1] - heard_at[0] < 60:
            return connection.close(4008)
        try:
            frame = json.loads(text)
            op, data = frame["op"], frame["d"]
        except (ValueError, KeyError, TypeError):
            return connection.close(4002)
        if len(text.encode()) > _MAX_FRAME_BYTES:
            connection.close(4002)
        elif op == 1:
            self._heartbeat(connection, data)
        elif op not in (2, 6):
            connection.close(4001 if connection.session else 4003)
        elif connection.session:
            connection.close(4005)
        elif data.get("token") != self.token:
            connection.close(4004)
        elif op == 2:
            self._identify(connection, data["intents"], *data.get("shard", (0, 1)))
        else:
            self._resume(connection, data["session_id"], data["seq"])
        return None

    def _heartbeat(self, connection: _Connection, sequence: int | None) -> None:
        self.heartbeats += 1
        if connection.session and sequence:
            self._confirm(connection.session, sequence)
        if self.answers_heartbeats:
            connection.send(11)

    def _identify(self, connection: _Connection, intents: int, index: int, count: int) -> None:
        self.identifies += 1
        self.identifies_left -= 1
        if self.identifies_left <= 0:
            self.token = f"reset.{secrets.token_urlsafe(24)}"
            connection.close(4004)
        elif intents & _MESSAGE_CONTENT and not self.allows_message_content:
            connection.close(4014)
        elif not 0 <= index < count:
            connection.close(4010)
        elif count < self.shards:
            connection.close(4011)
        elif index in self.unavailable_shards:
            connection.close(4000)
        elif count > 1 and self._is_hasty(index):
            self.hasty_identifies += 1
            connection.send(9, False)
        else:
            session = Session(secrets.token_hex(16), intents, (index, count), connection)
            connection.session = session
            has_guild = self._guild.has_bot and session.holds(self._guild.id)
            self.sessions[session.id] = session
            ready = {
                "v": 10,
                "user": self._guild.bot,
                "session_id": session.id,
                "resume_gateway_url": self.resume_url or f"{self.url}/resume",
                "guilds": [{"id": self._guild.id, "unavailable": True}] if has_guild else [],
                "shard": [index, count],
                "application": {"id": self._guild.application_id, "flags": 0},
            }
            session.dispatch("READY", ready)
            if intents & _GUILDS and has_guild:
                session.dispatch("GUILD_CREATE", self._guild.describe())

    def _is_hasty(self, index: int) -> bool:
        bucket, now = index % self.max_concurrency, self._clock.now()
        before, self._identified_at[bucket] = self._identified_at.get(bucket, -math.inf), now
        # A clock that a test moves may have gone on while the earlier identify was on its way.
        return now - before < _BETWEEN_IDENTIFIES / 2

    def _resume(self, connection: _Connection, id: str, sequence: int) -> None:
        session = self.sessions.get(id)
        if session is None or self._clock.now() - session.left_at > self.session_lifetime:
            self.sessions.pop(id, None)
            connection.send(9, False)
        elif session.shard[0] in self.unavailable_shards:
            connection.close(4000)
        elif not session.confirmed <= sequence <= len(session.dispatched):
            del self.sessions[id]
            connection.close(4007)
        else:
            self.resumes += 1
            if session.connection:
                session.connection.close(_ABORT)
            session.connection, session.left_at, connection.session = connection, math.inf, session
            self._confirm(session, sequence)
            for number, (name, data) in enumerate(session.dispatched[sequence:], sequence + 1):
                connection.send(0, data, t=name, s=number)
            session.dispatch("RESUMED", {})

    def _confirm(self, session: Session, sequence: int) -> None:
        """What a client says that it has seen is never replayed."""
        for name, data in session.dispatched[session.confirmed : sequence]:
            if name == "MESSAGE_CREATE":
                self._acknowledged.add(data["id"])
        session.confirmed = max(session.confirmed, sequence)


async def _write(
    queued: MemoryObjectReceiveStream[Json], socket: web.WebSocketResponse, request: web.Request
) -> None:
    async for item in queued:
        if item == _ABORT:
            if request.transport:
                request.transport.abort()
            return
        if isinstance(item, int):
            await socket.close(code=item)
            return
        try:
            await socket.send_str(json.dumps(item))
        except ConnectionError:
            return
