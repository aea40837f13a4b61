"""One connection to one relay (NIP-01), which authenticates when it must (NIP-42)."""

import asyncio
import itertools
import logging
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import TypeVar

import anyio
from attrs import frozen

from msglife_core.sdk import FailureKind, Json, PlatformError, not_posted
from msglife_core.sdk.http import Http, WebSocket

from .errors import is_final, prefix_of, refusal, tidy_reason
from .events import Kind, Signer

log = logging.getLogger("msglife.nostr")

T = TypeVar("T")

_PING_SECONDS = 30
_IDLE_SECONDS = 120
# Some relays demand authentication first, and send their challenge just afterwards.
_CHALLENGE_SECONDS = 1
_MOST_UNREAD_FRAMES = 10_000
# A relay that guards wraps refuses a filter that leaves the kind open.
_NO_EVENT = {"ids": ["0" * 64], "kinds": [Kind.RELAY_LIST], "limit": 1}


class _Replies:
    """The frames that name one event or one subscription."""

    def __init__(self) -> None:
        self.frames: asyncio.Queue[Json] = asyncio.Queue()

    async def next(self) -> Json:
        frame = await self.frames.get()
        if isinstance(frame, PlatformError):
            raise frame
        return frame


@frozen
class Subscription:
    """The events that match a filter."""

    stored: list[Json]
    """What the relay had when it began."""
    _replies: _Replies

    async def next(self) -> Json:
        """Wait for a new event."""
        while True:
            match await self._replies.next():
                case ["EVENT", _, event]:
                    return event
                case ["CLOSED", _, *reason]:
                    raise not_posted(f"it ended the subscription ({refusal(_text(reason))})")

    async def waiting(self) -> list[Json]:
        """The new events that have arrived already."""
        events = []
        while not self._replies.frames.empty():
            events.append(await self.next())
        return events


class Relay:
    """Usable at once, while `run` connects. When the connection ends, so does this."""

    def __init__(self, url: str, signer: Signer, timeout: float) -> None:
        self.url = url
        self._signer = signer
        self._timeout = timeout
        self._socket: WebSocket | None = None
        self._ending: PlatformError | None = None
        self._lifetime = anyio.CancelScope(deadline=anyio.current_time() + timeout)
        self._has_tried = anyio.Event()
        self._frames_heard = 0
        self._listeners: dict[str, list[_Replies]] = {}
        self._unanswered: set[str] = set()
        self._serials = itertools.count()
        self._notice = ""
        self._challenge = ""
        self._is_challenged = anyio.Event()
        self._authenticating = anyio.Lock()
        self._authentications = 0

    @property
    def has_ended(self) -> bool:
        return self._ending is not None

    async def run(self, http: Http, *, public_only: bool = False) -> None:
        try:
            with self._lifetime:
                async with http.websocket(
                    self.url, ping=_PING_SECONDS, public_only=public_only
                ) as self._socket:
                    self._lifetime.deadline = anyio.current_time() + _IDLE_SECONDS
                    self._has_tried.set()
                    try:
                        while True:
                            self._route(await self._socket.receive())
                    except PlatformError as error:
                        self._end(not_posted(error.failure.detail))
                    finally:
                        # Before the closing handshake, during which nothing may be written.
                        self._end(not_posted("the connection was closed"))
        except PlatformError as error:
            self._end(error)
        except Exception as error:
            # A stranger chose the URL and the frames, and must not bring down other relays.
            self._end(not_posted(f"the connection failed ({type(error).__name__})"))
        finally:
            self._end(not_posted("no connection in time"))

    async def publish(self, event: Json) -> None:
        """Return once the relay has the event, whether from now or from before."""
        await self._authenticated_if_need_be(lambda: self._offer("EVENT", event))

    async def query(self, filter: Json, *, most: int = _MOST_UNREAD_FRAMES) -> list[Json]:
        async with self.subscribe(filter, most=most) as subscription:
            return subscription.stored

    async def check(self) -> None:
        """Raise unless it answers. A refusal is an answer."""
        try:
            await self.query(_NO_EVENT)
        except PlatformError as error:
            if not is_final(error.failure):
                raise

    async def introduce(self) -> None:
        """Answer a challenge unasked, since some relays withhold wraps without saying so."""
        await self.check()
        if self._challenge and not self._authentications:
            try:
                await self._authenticate(0)
            except PlatformError as error:
                log.warning("%s may withhold messages: %s", self.url, error.failure.detail)

    @asynccontextmanager
    async def subscribe(
        self, filter: Json, *, most: int = _MOST_UNREAD_FRAMES
    ) -> AsyncIterator[Subscription]:
        # Never reused, because a `CLOSED` can still follow an earlier query's end.
        name = f"s{next(self._serials)}"
        await self._connected()
        with self._listening(name) as replies:
            try:
                stored = await self._authenticated_if_need_be(
                    lambda: self._request(name, filter, replies, most)
                )
                yield Subscription(stored, replies)
            finally:
                with anyio.move_on_after(1, shield=True), suppress(PlatformError):
                    await self._write(["CLOSE", name])

    async def _request(self, name: str, filter: Json, replies: _Replies, most: int) -> list[Json]:
        stored: list[Json] = []
        with self._patience() as waiting:
            await self._write(["REQ", name, filter])
            while len(stored) < most:
                match await replies.next():
                    case ["EVENT", _, event]:
                        stored.append(event)
                        waiting.deadline = anyio.current_time() + self._timeout
                    case ["EOSE", *_]:
                        return stored
                    case ["CLOSED", _, *reason]:
                        raise refusal(_text(reason))
        raise not_posted("it sent far more events than were asked for")

    async def _offer(self, verb: str, event: Json) -> None:
        await self._connected()
        with self._listening(event["id"]) as replies, self._patience():
            self._unanswered.add(event["id"])
            try:
                await self._write([verb, event])
                frame = await replies.next()
            except PlatformError as error:
                raise PlatformError(FailureKind.UNKNOWN, error.failure.detail) from None
        reason = _text(frame[3:])
        # Relays disagree on whether a duplicate is a success.
        if frame[:3] != ["OK", frame[1], True] and prefix_of(reason) != "duplicate":
            raise refusal(reason)

    async def _authenticated_if_need_be(self, ask: Callable[[], Awaitable[T]]) -> T:
        authentications = self._authentications
        try:
            return await ask()
        except PlatformError as error:
            if error.failure.kind is not FailureKind.AUTH:
                raise
            with anyio.move_on_after(_CHALLENGE_SECONDS):
                await self._is_challenged.wait()
            if not self._challenge:
                raise
        await self._authenticate(authentications)
        return await ask()

    async def _authenticate(self, authentications_before: int) -> None:
        async with self._authenticating:
            if self._authentications > authentications_before:
                return
            tags = [["relay", self.url], ["challenge", self._challenge]]
            try:
                await self._offer("AUTH", self._signer.sign(Kind.AUTH, tags))
            except PlatformError as error:
                kind = FailureKind.AUTH if is_final(error.failure) else FailureKind.TRANSIENT
                detail = f"authenticating failed ({error.failure.detail})"
                raise not_posted(detail, kind) from None
            self._authentications += 1

    async def _connected(self) -> None:
        if not self._has_tried.is_set():
            await self._has_tried.wait()
        if self._ending:
            raise _copy(self._ending)

    async def _write(self, frame: Json) -> None:
        await self._connected()
        assert self._socket
        await self._socket.send(frame)

    @contextmanager
    def _patience(self) -> Iterator[anyio.CancelScope]:
        heard = self._frames_heard
        with anyio.move_on_after(self._timeout) as waiting:
            yield waiting
        if waiting.cancelled_caught:
            if heard == self._frames_heard:
                self._end(not_posted("it fell silent"))
            # Some relays refuse a request only in a notice, which does not name it.
            said = f" (its last notice: {self._notice})" if self._notice else ""
            raise PlatformError(FailureKind.UNKNOWN, f"no answer in time{said}")

    @contextmanager
    def _listening(self, name: str) -> Iterator[_Replies]:
        replies = _Replies()
        self._listeners.setdefault(name, []).append(replies)
        self._lifetime.deadline = math.inf
        try:
            yield replies
        finally:
            self._listeners[name].remove(replies)
            if not self._listeners[name]:
                del self._listeners[name]
            if not self._listeners:
                self._lifetime.deadline = anyio.current_time() + _IDLE_SECONDS

    def _route(self, frame: Json) -> None:
        self._frames_heard += 1
        match frame:
            case ["AUTH", str(challenge)] if challenge.isprintable():
                self._challenge = challenge
                self._is_challenged.set()
            case ["NOTICE", str(notice)]:
                self._notice = tidy_reason(notice)
            case ["OK", "", False, *_] if len(self._unanswered) == 1:
                # Some relays refuse an event without naming it.
                self._deliver(self._unanswered.pop(), frame)
            case ["OK", str(name), bool(), *_]:
                self._unanswered.discard(name)
                self._deliver(name, frame)
            case ["EVENT", str(name), _] | ["EOSE" | "CLOSED", str(name), *_]:
                self._deliver(name, frame)

    def _deliver(self, name: str, frame: Json) -> None:
        for replies in self._listeners.get(name, ()):
            if replies.frames.qsize() >= _MOST_UNREAD_FRAMES:
                raise not_posted("it sent events faster than they could be read")
            replies.frames.put_nowait(frame)

    def _end(self, why: PlatformError) -> None:
        if self._ending is None:
            self._ending = why
            self._has_tried.set()
            self._lifetime.cancel()
            for replies in itertools.chain(*self._listeners.values()):
                replies.frames.put_nowait(_copy(why))


def _copy(error: PlatformError) -> PlatformError:
    return PlatformError(error.failure.kind, error.failure.detail, posted=error.failure.posted)


def _text(rest: list[Json]) -> str:
    return str(rest[0]) if rest else ""
