"""A channel for the commands' own processes. It speaks JSON lines to the test's `Platform`."""

import asyncio
import json

from attrs import frozen

from msglife_core.sdk import (
    AckPolicy,
    Capability,
    Event,
    FailureKind,
    Identity,
    PlatformError,
    Posted,
    Profile,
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
            raise PlatformError(FailureKind(answer["refused"]), answer["why"], posted=Posted.NO)
        return answer["ok"]
