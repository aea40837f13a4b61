"""The hooks."""

import json
import math
from collections.abc import AsyncIterator, Collection, Sequence

import anyio

from msglife_core.sdk import (
    AckPolicy,
    Call,
    Capability,
    Context,
    Event,
    File,
    Identity,
    Inbox,
    InvalidMessage,
    Media,
    MediaMode,
    Message,
    Operation,
    Part,
    Prepared,
    Profile,
    Receipt,
    RichText,
    Sender,
    Sent,
    Verdict,
    hookimpl,
)
from msglife_core.sdk.http import upload_seconds

from . import blobs, render, stories, threads
from .client import Ship
from .ids import MessageId, canonical_conversation, canonical_sender, is_channel
from .inbound import Receiver
from .outbound import Outbound, has_collided, note_deletion
from .reader import ANSWERS_BOT
from .settings import Settings

_MOST_CHARACTERS = 10_000
# A ship takes 256,000 bytes in its own encoding. JSON only approximates that, so the text
# gets half, and attachments and native options a share of the rest.
_STORY_BYTES = 128_000
_EXTRA_BYTES = 64_000
_MOST_FILES = 10
_MOST_UPLOADED = 100_000_000
_NATIVE_KEYS = {"blob", "meta"}


class TlonChannel:
    """DMs, group DMs and chat channels, through the account's own ship."""

    _ship: Ship
    _outbound: Outbound

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @hookimpl
    def profile(self) -> Profile:
        return Profile(
            capabilities={
                Capability.TEXT,
                Capability.MEDIA,
                Capability.THREAD,
                Capability.PAYLOAD,
                Capability.REACTION_EVENTS,
                Capability.DELETED_EVENTS,
                Capability.MEMBERSHIP_EVENTS,
                Capability.OTHER_EVENTS,
            },
            fallbacks={
                Capability.REPLY_TO,
                Capability.NATIVE_QUOTE,
                Capability.SILENT,
                Capability.POLL,
                Capability.BUTTONS,
            },
            ack_policies=(AckPolicy.AFTER_RECEIVE_RECORD,),
            media_mode=MediaMode.URL_OR_UPLOAD,
            max_attachment_bytes=_MOST_UPLOADED,
            captions=True,
            call_timeout=max(300, 10 * self._settings.timeout) + 2 * upload_seconds(_MOST_UPLOADED),
            lands_within=self._settings.lands_within,
            # Each edit is written to disk by every ship in the channel.
            preview_interval=2,
        )

    @hookimpl
    def lacks(self, conversation: str) -> Collection[Capability]:
        return () if is_channel(conversation) else (Capability.EDIT, Capability.PREVIEW)

    @hookimpl
    def resolve_address(self, conversation: str) -> str:
        return canonical_conversation(conversation)

    @hookimpl
    def resolve_sender(self, sender: str) -> str:
        return canonical_sender(sender)

    @hookimpl
    def mention(self, person: Sender) -> str:
        return person.id

    @hookimpl
    def decorate(self, text: RichText, message: Message) -> RichText:
        if text and self._settings.model_signature:
            return text + render.signature(message.metadata.get("model"))
        return text

    @hookimpl
    def encode(self, text: RichText, mentions: bool) -> render.Story:
        return render.to_story(text, mentions)

    @hookimpl
    def fits(self, body: render.Story, text: RichText) -> bool:
        return len(text.text) <= _MOST_CHARACTERS and _size(body) <= _STORY_BYTES

    @hookimpl
    def fits_album(self, files: Sequence[File]) -> bool:
        # The app shows the blob's files before the story's.
        is_in_order = sorted(files, key=blobs.belongs_in_blob, reverse=True) == list(files)
        size = sum(file.size for file in files)
        return is_in_order and len(files) <= _MOST_FILES and size <= _MOST_UPLOADED

    @hookimpl
    def validate(self, part: Part, conversation: str) -> None:
        for id in filter(None, (part.thread, part.target)):
            MessageId.parse(id, conversation)
        if unknown := part.native.keys() - _NATIVE_KEYS:
            raise InvalidMessage(f"Tlon's native options are blob and meta, not {min(unknown)}.")
        if part.files or part.native:
            in_blob = filter(blobs.belongs_in_blob, part.files)
            blobs.with_files([*map(blobs.entry, in_blob)], part.native.get("blob"))
            extras = [*map(render.attachment, part.files), dict(part.native)]
            if _size(extras) > _EXTRA_BYTES:
                raise InvalidMessage(f"URLs and native options exceed {_EXTRA_BYTES:,} bytes.")

    @hookimpl
    async def open(self, context: Context) -> AsyncIterator[None]:
        self._ship = Ship(self._settings, context)
        await self._ship.ensure_login()
        async with anyio.create_task_group() as tasks:
            self._outbound = Outbound(self._ship, self._settings, context, tasks)
            yield
            tasks.cancel_scope.cancel()

    @hookimpl
    def identify(self) -> Identity:
        return Identity(self._ship.name, self._settings.nickname or self._ship.name)

    @hookimpl
    async def probe(self) -> None:
        await self._ship.ensure_login()

    @hookimpl
    def prepare(self, call: Call, context: Context) -> Prepared | None:
        """Choose `sent`. Two messages that shared one would be taken for the same."""
        if call.part.operation is Operation.DELETE:
            note_deletion(call, context)
        if call.part.operation is not Operation.SEND:
            return None
        # A retry keeps it, so that the ship drops the retry if the first try lands after all.
        sent = None if has_collided(call) else call.prepared.data
        sent = sent or context.next_counter(at_least=int(context.clock.now() * 1000))
        # A ship forgets the channel posts that it has seen whenever Tlon is updated.
        repeat_safe_for = 0 if is_channel(call.conversation) else math.inf
        return Prepared(sent, nonce=str(sent), repeat_safe_for=repeat_safe_for)

    @hookimpl
    async def send(self, call: Call) -> Sent:
        return await self._outbound.send(call)

    @hookimpl
    async def edit(self, call: Call) -> None:
        await self._outbound.edit(call)

    @hookimpl
    async def delete(self, call: Call) -> None:
        await self._outbound.delete(call)

    @hookimpl
    async def reconcile_unknown_send(self, call: Call) -> Verdict:
        return await self._outbound.reconcile(call)

    @hookimpl
    def after_commit(self, conversation: str, receipt: Receipt, context: Context) -> None:
        for part in receipt.parts:
            for spelling in part.platform_message_ids:
                id = MessageId.parse(spelling, conversation)
                if id.reply:
                    threads.record(context.state, conversation, id.post, part.sent_at)

    @hookimpl
    async def receive(self, inbox: Inbox, context: Context) -> None:
        await Receiver(self._ship, self._outbound, self._settings, inbox, context).run()

    @hookimpl
    def fetch_media(self, media: Media, context: Context) -> AsyncIterator[bytes]:
        # The URL is whatever its sender typed.
        return context.http.download_public(media.ref)

    @hookimpl
    def is_addressed(self, event: Event, context: Context) -> bool:
        if not self._settings.require_mention or event.raw.get(ANSWERS_BOT):
            return True
        if event.thread and threads.has_joined(context.state, event.conversation, event.thread):
            return True
        return bool(
            context.identity and stories.mentions(event.raw.get("content"), context.identity.id)
        )


def _size(value: object) -> int:
    return len(json.dumps(value))
