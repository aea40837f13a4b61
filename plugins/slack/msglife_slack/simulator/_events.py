"""Delivering events: over Socket Mode with Slack's retries, or as signed requests."""

import hashlib
import hmac
import json
from contextlib import suppress
from itertools import count
from urllib.parse import urlencode

import anyio
from aiohttp import WSMsgType, web

from msglife_core.sdk import Json, WebhookRequest
from msglife_core.sdk.simulator import ChatMessage, Simulator

APP, TEAM, BOT_USER = "A0MSGLIFE1", "T0MSGLIFE1", "U0MSGLIFE1"
SIGNING_SECRET = "simulated-signing-secret"
VERIFICATION_TOKEN = "simulated-verification-token"
_ACK_SECONDS = 3
_WAITS_BEFORE_ATTEMPTS = (0, 0, 60, 300)


class Events:
    """Tells the app of what happens, by Socket Mode or as signed requests."""

    def __init__(self, simulator: Simulator) -> None:
        self.sockets: list[web.WebSocketResponse] = []
        """The newest gets the events."""
        self.connections = 0
        self.says_hello = True
        self.echoes = True
        """Whether the bot's own posts come back as events."""
        self.lose_next = 0
        """This many envelopes vanish on the way."""
        self.sent: list[Json] = []
        """Every envelope that was written to a socket."""
        self.acked: set[str] = set()
        self._simulator = simulator
        self._serials = count(1)
        self._tickets: set[str] = set()
        self._commands: set[str] = set()
        self._awaited: dict[str, anyio.Event] = {}

    def announce(self, message: ChatMessage) -> None:
        if self.connections and (self.echoes or not message.from_bot):
            event = self.event_for(message)
            self.emit(event, message.id)
            if f"<@{BOT_USER}>" in event.get("text", "") and event["channel_type"] != "im":
                del (mention := event | {"type": "app_mention"})["channel_type"]
                self.emit(mention)

    def event_for(self, message: ChatMessage) -> Json:
        kind = "im" if message.conversation.startswith("D") else "channel"
        event = message.wire | {"channel": message.conversation, "channel_type": kind}
        if "metadata" in event and not message.from_bot:
            # Only an app that declares an event type is shown its payload.
            event["metadata"] = {"event_type": event["metadata"]["event_type"]}
        return event

    def callback(self, event: Json) -> Json:
        identity = json.dumps([event.get(name) for name in ("type", "channel", "ts", "event_ts")])
        return {
            "type": "event_callback",
            "token": VERIFICATION_TOKEN,
            "team_id": TEAM,
            "api_app_id": APP,
            "event": event,
            "event_id": f"Ev{hashlib.sha256(identity.encode()).hexdigest()[:12].upper()}",
            "event_time": int(self._simulator.clock.now()),
            "authorizations": [{"team_id": TEAM, "user_id": BOT_USER, "is_bot": True}],
        }

    def emit(self, event: Json, message_id: str | None = None) -> None:
        if self.connections:
            self._simulator.tasks.start_soon(self._deliver, self.callback(event), message_id)

    async def interact(self, payload: Json) -> None:
        """Unlike an event, it is tried only once."""
        kind = "slash_commands" if payload and "command" in payload else "interactive"
        id = self._new_envelope_id()
        if kind == "slash_commands":
            self._commands.add(id)
        await self._write({"type": kind, "payload": payload}, id)
        self._count_commands()

    def signed(self, payload: Json) -> WebhookRequest:
        if "command" in payload or payload.get("type") in ("block_actions", "interactive_message"):
            body = urlencode(payload if "command" in payload else {"payload": json.dumps(payload)})
            media_type = "application/x-www-form-urlencoded"
        else:
            body, media_type = json.dumps(payload), "application/json"
        now = int(self._simulator.clock.now())
        digest = hmac.digest(SIGNING_SECRET.encode(), f"v0:{now}:{body}".encode(), "sha256")
        headers = {
            "Content-Type": media_type,
            "X-Slack-Request-Timestamp": str(now),
            "X-Slack-Signature": f"v0={digest.hex()}",
        }
        return WebhookRequest(body.encode(), headers)

    async def disconnect(self, reason: str) -> None:
        """Tell the bot that its connection is about to end."""
        await self.sockets[-1].send_json({"type": "disconnect", "reason": reason})

    def new_ticket(self) -> str:
        self._tickets.add(ticket := f"simulated-ticket-{next(self._serials)}")
        return ticket

    async def serve(self, request: web.Request) -> web.StreamResponse:
        if (ticket := request.query.get("ticket", "")) not in self._tickets:
            raise web.HTTPUnauthorized
        self._tickets.remove(ticket)
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        self.connections += 1
        self.sockets.append(socket)
        try:
            if self.says_hello:
                hello = {"num_connections": len(self.sockets), "connection_info": {"app_id": APP}}
                await socket.send_json({"type": "hello", **hello})
            async for frame in socket:
                if frame.type is WSMsgType.TEXT:
                    self.acked.add(id := frame.json()["envelope_id"])
                    self._count_commands()
                    if id in self._awaited:
                        self._awaited[id].set()
        finally:
            self.sockets.remove(socket)
        return socket

    async def _deliver(self, payload: Json, message_id: str | None) -> None:
        clock = self._simulator.clock
        for attempt, wait in enumerate(_WAITS_BEFORE_ATTEMPTS):
            if wait:
                await clock.sleep(wait)
            id = self._new_envelope_id()
            self._awaited[id] = acked = anyio.Event()
            retry = {"retry_attempt": attempt, "retry_reason": "timeout" if attempt else ""}
            if await self._write({"type": "events_api", "payload": payload, **retry}, id):
                with clock.timeout(_ACK_SECONDS):
                    await acked.wait()
            del self._awaited[id]
            if acked.is_set():
                self._simulator.acknowledged.update([message_id] if message_id else ())
                return

    def _count_commands(self) -> None:
        self._simulator.unanswered_commands = len(self._commands - self.acked)

    def _new_envelope_id(self) -> str:
        return f"envelope-{next(self._serials)}"

    async def _write(self, envelope: Json, id: str) -> bool:
        if not self.sockets:
            return False
        if self.lose_next:
            self.lose_next -= 1
            return True
        envelope |= {"envelope_id": id, "accepts_response_payload": False}
        self.sent.append(envelope)
        with suppress(ConnectionError):
            await self.sockets[-1].send_json(envelope)
        return True
