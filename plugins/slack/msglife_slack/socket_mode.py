"""Receiving by Socket Mode. An envelope is acknowledged once its events are in the journal."""

from contextlib import suppress

import anyio
from anyio.abc import TaskGroup

from msglife_core.sdk import Batches, ConfigError, Context, FailureKind, Inbox, Json, PlatformError
from msglife_core.sdk.http import SocketClosed, WebSocket

from .catch_up import CatchUp
from .client import Client
from .inbound import Reader
from .lookups import Lookups
from .recent_places import RecentPlaces
from .settings import Settings

_RENEWALS = ("warning", "refresh_requested")
# Slack warns about ten seconds before it closes a connection.
_OVERLAP = 15


class SocketMode:
    """One run of receiving, which lasts through Slack's renewals of the connection."""

    def __init__(
        self,
        settings: Settings,
        client: Client,
        reader: Reader,
        lookups: Lookups,
        places: RecentPlaces,
        inbox: Inbox,
        context: Context,
    ) -> None:
        self._settings = settings
        self._client = client
        self._reader = reader
        self._lookups = lookups
        self._places = places
        self._inbox = inbox
        self._context = context
        self._greeted = anyio.Event()
        self._waiting = Batches[tuple[WebSocket, Json]]()

    async def run(self, catch_up: CatchUp) -> None:
        with self._waiting:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._listen, tasks)
                # Connect first, so that nothing falls between history and the socket. What the
                # socket brings meanwhile is newer, and waits.
                await self._greeted.wait()
                await tasks.start(catch_up.run)
                async for batch in self._waiting:
                    await self._journal(batch)

    async def _listen(self, tasks: TaskGroup) -> None:
        timeout, is_replaced = self._settings.timeout, False
        url = await self._new_url()
        with anyio.move_on_after(timeout) as patience:
            async with self._context.http.websocket(url, ping=timeout) as socket:
                try:
                    while True:
                        match await socket.receive():
                            case {"envelope_id": str()} as envelope:
                                await self._waiting.put((socket, envelope))
                            case {"type": "hello"}:
                                patience.deadline = float("inf")
                                self._inbox.alive()
                                self._greeted.set()
                            case {"type": "disconnect"} as notice if not is_replaced:
                                _require_renewal(notice.get("reason"))
                                # This one is read to its end, while the next one connects.
                                is_replaced = True
                                patience.deadline = anyio.current_time() + _OVERLAP
                                tasks.start_soon(self._listen, tasks)
                except SocketClosed:
                    if not is_replaced:
                        raise
        if not is_replaced:
            raise PlatformError(FailureKind.TRANSIENT, "Slack's socket never said hello")

    async def _new_url(self) -> str:
        token = self._settings.app_token
        try:
            url: str = (await self._client.read("apps.connections.open", {}, token=token))["url"]
        except PlatformError as error:
            if error.failure.kind in (FailureKind.AUTH, FailureKind.PERMISSION):
                raise ConfigError(f"Slack refused app_token: {error.failure.detail}.") from None
            raise
        self._context.conceal(url.partition("?")[2], is_brief=True)
        return url

    async def _journal(self, batch: list[tuple[WebSocket, Json]]) -> None:
        events = [
            event
            for _, envelope in batch
            for event in self._reader.events_in(envelope.get("payload"))
        ]

        async def acknowledge() -> None:
            for socket, envelope in batch:
                # Slack then sends it again, and the journal knows it.
                with suppress(SocketClosed):
                    await socket.send({"envelope_id": envelope["envelope_id"]})

        for event in events:
            is_persons = not (event.sender.is_bot or event.is_command)
            if is_persons and self._reader.may_be_turn(event) and self._reader.is_addressed(event):
                self._places.note(event.conversation, event.thread)
        events = await self._lookups.complete(events, self._reader, self._client)
        await self._inbox.accept(events, on_ack=acknowledge)
        await self._reader.confirm_own(events)


def _require_renewal(reason: Json) -> None:
    if reason == "link_disabled":
        raise ConfigError("Socket Mode has been turned off in the Slack app's settings.")
    if reason not in _RENEWALS:
        raise PlatformError(FailureKind.TRANSIENT, f"Slack ended the connection: {reason}")
