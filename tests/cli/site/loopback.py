"""A channel for the commands' own processes. It speaks JSON lines to the test's `Platform`."""

import asyncio
import json
import re

from attrs import frozen

from msglife_core.sdk import (
    AckPolicy,
    AddressError,
    Capability,
    Event,
    FailureKind,
    Identity,
    PlatformError,
    Posted,
    Profile,
    Rate,
    Secret,
    Sender,
    Sent,
    hookimpl,
)


@frozen
class Settings:
    token: Secret
    port: int = 0


class LoopbackChannel:
    def __init__(self, settings: Settings):
        self.settings = settings

    @hookimpl
    def profile(self):
        return Profile(
            capabilities=(Capability.TEXT, Capability.MEDIA),
            captions=True,
            ack_policies=(AckPolicy.AFTER_RECEIVE_RECORD,),
        )

    @hookimpl
    async def identify(self):
        return Identity("1", await self.ask("name"))

    @hookimpl
    async def send(self, call, context):
        files = {
            file.name: b"".join([chunk async for chunk in context.read(file)]).decode()
            for file in call.part.files
        }
        return Sent(await self.ask("post", room=call.conversation, text=call.body, files=files))

    @hookimpl
    async def receive(self, inbox, context):
        while True:
            said = await self.ask("poll", after=context.state.get("after", 0))
            events = [
                Event(id=str(id), conversation=room, sender=Sender(sender, name), text=text)
                for id, room, sender, name, text in said
            ]
            await inbox.accept(events, state={"after": said[-1][0]})

    async def ask(self, verb, **arguments):
        reader, writer = await asyncio.open_connection("127.0.0.1", self.settings.port)
        try:
            request = [self.settings.token.reveal(), verb, arguments]
            writer.write(json.dumps(request).encode() + b"\n")
            answer = json.loads(await reader.readline())
        finally:
            writer.close()
        if "refused" in answer:
            kind, is_gone = FailureKind(answer["refused"]), answer.get("gone", False)
            raise PlatformError(kind, answer["why"], posted=Posted.NO, recipient_gone=is_gone)
        return answer["ok"]


class NumberedChannel(LoopbackChannel):
    """Its rooms are numbers, and it edits and has a pace."""

    @hookimpl
    def resolve_address(self, conversation):
        if not re.fullmatch(r"-?[0-9]+|@[a-z]+|[a-z]+(;[-+];|:)[0-9]+", conversation):
            raise AddressError(f"{conversation!r} is not a room.")
        return conversation

    @hookimpl
    def rates(self):
        return [Rate("all", 200)]

    @hookimpl
    async def edit(self, call):
        return Sent(await self.ask("edit", id=call.part.target, text=call.body))
