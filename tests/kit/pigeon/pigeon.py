"""The smallest platform that a campaign can run against: a long poll, and a send with a nonce."""

import itertools

import anyio
from aiohttp import web
from attrs import define, frozen

from msglife_core.sdk import (
    AckPolicy,
    Event,
    FailureKind,
    Operation,
    PlatformError,
    Prepared,
    Profile,
    Sender,
    Sent,
    hookimpl,
)
from msglife_core.sdk.simulator import ChatMessage, Fault
from msglife_core.sdk.simulator.http import HttpSimulator


@frozen
class Settings:
    url: str


@define(eq=False)
class Pigeon:
    settings: Settings

    @hookimpl
    def profile(self):
        return Profile(ack_policies=(AckPolicy.AFTER_RECEIVE_RECORD,))

    @hookimpl
    def prepare(self, call):
        return Prepared(nonce=call.id, repeat_safe_for=3600)

    @hookimpl
    async def send(self, call, context):
        body = {"chat": call.conversation, "text": call.body, "nonce": call.prepared.nonce}
        return Sent(await self._post(context, "send", body))

    @hookimpl
    async def receive(self, inbox, context):
        while True:
            offset = context.state.get("offset", 0)
            said = await self._post(context, "poll", offset)
            events = [
                Event(id=id, conversation=chat, sender=Sender("person"), text=text)
                for id, chat, text in said
            ]
            await inbox.accept(events, state={"offset": offset + len(said)})

    async def _post(self, context, method, body):
        response = await context.http.request("POST", f"{self.settings.url}/{method}", json=body)
        if response.status != 200:
            raise PlatformError(FailureKind.UNKNOWN, f"HTTP {response.status}")
        return response.json()


class PigeonSimulator(HttpSimulator):
    supported_faults = frozenset(fault for fault in Fault if not fault.is_refusal)

    def __init__(self, clock=None, *, honours_nonces=True):
        super().__init__(clock)
        self._honours_nonces = honours_nonces
        self._ids = map(str, itertools.count())
        self._said = []
        self._nonces = {}

    def account(self):
        return {"plugin": "pigeon", "url": self.url}

    def add_routes(self, router):
        router.add_post("/send", self._send)
        router.add_post("/poll", self._poll)

    def refusal(self, injection):
        raise NotImplementedError

    async def new_conversation(self):
        return f"loft{next(self._ids)}"

    async def say(self, conversation, text, *, thread=None):
        self._said.append(self._add(conversation, text, from_bot=False))
        return self._said[-1]

    def _add(self, conversation, text, *, from_bot):
        message = ChatMessage(
            id=next(self._ids),
            conversation=conversation,
            sender="bot" if from_bot else "person",
            from_bot=from_bot,
            at=self.clock.now(),
            text=text,
        )
        return self.chats.add(message)

    async def _send(self, request):
        body = await request.json()

        def post():
            if body["nonce"] not in self._nonces or not self._honours_nonces:
                self._nonces[body["nonce"]] = self._add(body["chat"], body["text"], from_bot=True)
            return web.json_response(self._nonces[body["nonce"]].id)

        return await self.perform(request, Operation.SEND, body["chat"], post)

    async def _poll(self, request):
        offset = await request.json()
        self.acknowledged.update(message.id for message in self._said[:offset])
        while not self._said[offset:]:
            await anyio.sleep(0.005)
        return web.json_response([[m.id, m.conversation, m.text] for m in self._said[offset:]])
