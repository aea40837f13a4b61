"""The channel that connects an account to a `FakeChat`."""

from __future__ import annotations

import json
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

from attrs import evolve, frozen

from ..sdk import (
    AddressError,
    Call,
    Context,
    Draft,
    Event,
    File,
    Identity,
    Inbox,
    Media,
    Operation,
    OwnMessage,
    Prepared,
    Profile,
    Rate,
    RichText,
    Secret,
    Sender,
    Sent,
    Verdict,
    WebhookRequest,
    WebhookResponse,
    hookimpl,
    match_history,
    same_secret,
)
from ..sdk.simulator import ChatMessage

_LARGEST_ALBUM = 10
_CLOCK_SLACK = 5


@frozen
class FakeSettings:
    """The keys of a fake chat's account."""

    token: Secret


class FakeChannel:
    """`FakeChat.account` binds a subclass to its chat, without the hooks that were left out."""

    chat: ClassVar[Any]
    """The `FakeChat`."""

    def __init__(self, settings: FakeSettings) -> None:
        self.settings = settings

    @hookimpl
    def profile(self) -> Profile:
        profile: Profile = self.chat.profile
        return profile

    @hookimpl
    def resolve_address(self, conversation: str) -> str:
        if conversation.split() != [conversation]:
            raise AddressError(f"{conversation!r} is not a fake chat's name, which is one word.")
        return conversation

    @hookimpl
    def mention(self, person: Sender) -> str:
        return f"@{person.id}"

    @hookimpl
    def encode(self, text: RichText, mentions: bool) -> Any:
        return text.text

    @hookimpl
    def fits(self, body: Any, text: RichText, caption: bool) -> bool:
        limit: int = self.chat.caption_limit if caption else self.chat.text_limit
        return len(body) <= limit

    @hookimpl
    def fits_album(self, files: Sequence[File]) -> bool:
        return len(files) <= _LARGEST_ALBUM

    @hookimpl
    def rates(self, operation: Operation, conversation: str) -> Sequence[Rate]:
        return [
            Rate(rate.key.replace("{conversation}", conversation), rate.calls, rate.per)
            for rate in self.chat.rates
        ]

    @hookimpl
    async def identify(self) -> Identity:
        self.chat.require_online()
        return Identity(self.chat.bot_id, "Fake bot")

    @hookimpl
    def prepare(self, call: Call) -> Prepared | None:
        return Prepared(nonce=call.id, repeat_safe_for=self.chat.idempotent_for)

    @hookimpl
    async def send(self, call: Call, context: Context) -> Sent:
        files = [await _fetchable(file, context) for file in call.part.files]
        post = partial(self.chat.post, call, files)
        return Sent(await self.chat.perform(Operation.SEND, call.conversation, post))

    @hookimpl
    async def edit(self, call: Call) -> None:
        def act() -> None:
            message = self.chat.target_of(call)
            if message.text != call.body:
                message.edit(call.body)
            message.buttons = [button for row in call.part.buttons for button in row]
            message.mentioned |= mentioned_by(call)
            message.pinged = bool(message.mentioned)
            message.wire = {**(message.wire or {}), **call.part.native}

        await self.chat.perform(Operation.EDIT, call.conversation, act)

    @hookimpl
    async def delete(self, call: Call) -> None:
        def act() -> None:
            self.chat.target_of(call).deleted = True

        await self.chat.perform(Operation.DELETE, call.conversation, act)

    @hookimpl
    async def react(self, call: Call) -> None:
        def act() -> None:
            reactions = self.chat.target_of(call).reactions
            if call.part.emoji and call.part.emoji not in reactions:
                reactions.append(call.part.emoji)

        await self.chat.perform(Operation.REACT, call.conversation, act)

    @hookimpl
    async def typing(self, conversation: str, thread: str | None) -> None:
        show = partial(self.chat.typed_in.append, (conversation, thread))
        await self.chat.perform(Operation.TYPING, conversation, show)

    @hookimpl
    async def draft(self, draft: Draft) -> bool:
        show = partial(self.chat.show_draft, draft)
        await self.chat.perform(Operation.DRAFT, draft.conversation, show)
        return True

    @hookimpl
    def agent_status(self, event: Event, is_working: bool) -> None:
        self.chat.require_online()
        marks = self.chat.working_in
        (marks.add if is_working else marks.discard)((event.conversation, event.thread))

    @hookimpl
    async def reconcile_unknown_send(self, call: Call, context: Context) -> Verdict:
        recent = self.chat.read_history(call.conversation, call.first_attempt_at - _CLOCK_SLACK)
        albums = self.chat.albums
        found = [OwnMessage(m.id, _begins(m, call, albums.get(m.id, ()))) for m in recent]
        verdict = await match_history(call, context, found)
        if isinstance(verdict, Sent):
            return evolve(verdict, ids=albums.get(verdict.ids[0], verdict.ids))
        return verdict

    @hookimpl
    async def receive(self, inbox: Inbox) -> None:
        async for event in self.chat.deliveries():
            if self.chat.is_history(event):
                await self.chat.acknowledge(event)
            else:
                await self.accept(event, inbox)

    @hookimpl
    async def handle_webhook(self, request: WebhookRequest, inbox: Inbox) -> WebhookResponse:
        if not same_secret(request.headers.get("x-token"), self.settings.token.reveal()):
            return WebhookResponse(401)
        received = await inbox.accept([self.chat.events[json.loads(request.body)["event"]]])
        return WebhookResponse(200 if await received.wait() else 503)

    @hookimpl
    def register_commands(self, commands: Mapping[str, str]) -> None:
        self.chat.require_online()
        self.chat.menu = dict(commands)

    @hookimpl
    def toast(self, event: Event, text: str) -> None:
        self.chat.require_online()
        if text:
            self.chat.toasts.append((event.sender.id, text))

    @hookimpl
    async def fetch_media(self, media: Media) -> AsyncIterator[bytes]:
        yield self.chat.uploads[media.ref]

    @hookimpl
    def is_addressed(self, event: Event) -> bool:
        return bool(event.raw["addressed"])

    async def accept(self, event: Event, inbox: Inbox) -> None:
        await inbox.accept(
            [event],
            on_ack=partial(self.chat.acknowledge, event),
            on_nack=partial(self.chat.refuse, event),
        )


def mentioned_by(call: Call) -> set[str]:
    return {*call.part.mentioned, *(re.findall(r"@\w*", call.body) if call.part.mentions else ())}


def _begins(message: ChatMessage, call: Call, album: Sequence[str]) -> bool:
    """Whether it could be the first message that `call` posts. `album` is its post's ids."""
    part = call.part
    if len(part.files) > 1 and len(album) != len(part.files):
        return False
    names = [file.name if file.blob else file.url for file in part.files[:1]]
    shown = message.text, message.thread, message.poll, [name for name, _ in message.files]
    return shown == (call.body, part.thread, part.poll, names)


async def _fetchable(file: File, context: Context) -> tuple[str, bytes]:
    if file.url:
        return file.url, b""
    return file.name, b"".join([chunk async for chunk in context.read(file)])
