"""The iMessage channel's hooks."""

from collections.abc import AsyncIterator, Iterable

import anyio

from msglife_core.sdk import (
    AckPolicy,
    Call,
    Capability,
    Context,
    Echoes,
    EchoKey,
    Event,
    Inbox,
    InvalidMessage,
    Media,
    Message,
    Operation,
    Part,
    Prepared,
    Profile,
    RichText,
    Sent,
    Verdict,
    hookimpl,
    utf16_length,
)

from . import echoes as echo_rules
from . import handles, reader, render
from .changes import Changes, tapback_for
from .client import Imsg
from .database import Database
from .files import Files
from .inbound import Inbound
from .indicator import TYPING_INTERVAL, Indicator
from .outbound import Outbound
from .reconcile import Reconciler
from .rows import Row
from .settings import Settings

_BRIDGE_METHODS = {
    Capability.REPLY_TO: "send",
    Capability.POLL: "poll.send",
    Capability.EDIT: "message.edit",
    Capability.DELETE: "message.unsend",
    Capability.REACT: "tapback",
    Capability.TYPING: "typing",
}


class IMessageChannel:
    """The account that a Mac's Messages is signed in to."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._imsg: Imsg | None = None

    @hookimpl
    def profile(self) -> Profile:
        settings = self._settings
        return Profile(
            capabilities=(
                Capability.TEXT,
                Capability.MEDIA,
                Capability.POLL,
                Capability.REPLY_TO,
                Capability.REACTION_EVENTS,
                Capability.OTHER_EVENTS,
            ),
            fallbacks=(
                Capability.POLL,
                Capability.BUTTONS,
                Capability.REPLY_TO,
                Capability.NATIVE_QUOTE,
                Capability.SILENT,
            ),
            # imsg has no acknowledgement: storing the cursor is all there is.
            ack_policies=(AckPolicy.AFTER_RECEIVE_RECORD,),
            # imsg runs one mutation at a time, and would run a queue of them after a crash.
            calls_in_flight=1,
            # Apple allows five edits of a message.
            previews=False,
            # Copying an attachment over ssh comes on top of the send itself.
            call_timeout=settings.send_timeout + 600,
            lands_within=settings.lands_within,
            # A child that outlives the bot may take this long to exit.
            reconcile_for=settings.send_timeout + 120,
            typing_interval=TYPING_INTERVAL,
        )

    @hookimpl
    def lacks(self, conversation: str) -> set[Capability]:
        if not self._settings.bridge:
            return set(_BRIDGE_METHODS)
        methods = self._imsg.bridge_methods if self._imsg else _BRIDGE_METHODS.values()
        return {flag for flag, name in _BRIDGE_METHODS.items() if name not in methods}

    @hookimpl
    def resolve_address(self, conversation: str) -> str:
        return handles.resolve(conversation, self._settings.region)

    @hookimpl
    def resolve_sender(self, sender: str, is_verified: bool) -> str:
        return handles.sender(sender, self._settings.region, is_verified=is_verified)

    @hookimpl
    def decorate(self, text: RichText, message: Message, conversation: str) -> RichText:
        if message.poll is None or Capability.POLL in self.lacks(conversation):
            return text
        # Messages shows only a poll's options. imsg's own caption is not retried if it fails.
        return text + RichText(("\n\n" if text else "") + message.poll.question)

    @hookimpl
    def encode(self, text: RichText) -> render.Body:
        return render.encode(text)

    @hookimpl
    def fits(self, body: render.Body) -> bool:
        return utf16_length(body.text) <= render.MAX_TEXT_LENGTH

    @hookimpl
    def validate(self, part: Part) -> None:
        if part.operation is Operation.REACT:
            tapback_for(part.emoji or "")
        if part.poll and len(part.poll.options) < 2:
            raise InvalidMessage("An iMessage poll needs at least two options.")

    @hookimpl
    async def open(self, context: Context) -> AsyncIterator[None]:
        settings = self._settings
        async with anyio.create_task_group() as tasks:
            imsg = Imsg(settings, tasks)
            await imsg.ready()
            self._database = database = Database(imsg, settings)
            self._outbound = Outbound(imsg, database, settings, context)
            self._reconciler = Reconciler(imsg, database, settings, context)
            self._files = Files(imsg.mac, database, settings, context.clock)
            self._reader = reader.Reader(imsg.mac, database, settings, context)
            self._changes = Changes(imsg, database)
            # With a child of its own, since in the sends' queue a slow one would delay replies.
            self._indicator = Indicator(Imsg(settings, tasks), tasks, context.clock)
            self._imsg = imsg
            try:
                yield
            finally:
                tasks.cancel_scope.cancel()

    @hookimpl
    async def probe(self) -> None:
        assert self._imsg
        await self._imsg.ready(recheck=True)

    @hookimpl
    async def prepare(self, call: Call) -> Prepared | None:
        return await self._outbound.prepare(call) if call.part.operation is Operation.SEND else None

    @hookimpl
    async def send(self, call: Call) -> Sent:
        return await self._outbound.send(call)

    @hookimpl
    async def edit(self, call: Call) -> None:
        await self._changes.edit(call)

    @hookimpl
    async def delete(self, call: Call) -> None:
        await self._changes.unsend(call)

    @hookimpl
    async def react(self, call: Call) -> None:
        await self._changes.tapback(call)

    @hookimpl
    async def typing(self, conversation: str) -> None:
        if Capability.TYPING not in self.lacks(conversation):
            await self._indicator.show((await self._database.existing_chat(conversation)).guid)

    @hookimpl
    async def reconcile_unknown_send(self, call: Call) -> Verdict:
        return await self._reconciler.reconcile(call)

    @hookimpl
    def echo_keys(self, call: Call, sent: Sent | None) -> Iterable[EchoKey]:
        # Only a send has a plan, and not if `prepare` failed.
        return echo_rules.echo_keys(call, sent) if call.prepared.data else ()

    @hookimpl
    async def receive(self, inbox: Inbox, context: Context) -> None:
        assert self._imsg
        inbound = Inbound(self._imsg, self._database, self._reader, self._settings, context, inbox)
        await inbound.run()

    @hookimpl
    def fetch_media(self, media: Media) -> AsyncIterator[bytes]:
        return self._files.read(media)

    @hookimpl
    def is_echo(self, event: Event, echoes: Echoes, context: Context) -> bool:
        row = Row.parse(event.raw, self._settings.region)
        return echo_rules.is_echo(row, echoes, context, self._settings)

    @hookimpl
    def is_addressed(self, event: Event) -> bool:
        return reader.is_addressed(event, self._settings)
