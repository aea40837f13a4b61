"""The hooks through which core drives Matrix."""

from __future__ import annotations

import hashlib
from collections.abc import AsyncIterator, Sequence
from typing import TYPE_CHECKING

from msglife_core.sdk import (
    AckPolicy,
    Call,
    Capability,
    Context,
    Event,
    FailureKind,
    Identity,
    Inbox,
    Json,
    Media,
    Operation,
    Part,
    Prepared,
    Profile,
    Rate,
    RichText,
    Sender,
    Sent,
    Verdict,
    before_posting,
    hookimpl,
    not_posted,
)
from msglife_core.sdk.http import upload_seconds

from . import contents, history, ids
from .client import Client, required
from .encryption.opening import open_encryption
from .outbound import TYPING_INTERVAL, Outbound
from .reader import ADDRESSED
from .render import to_content
from .rooms import Rooms
from .settings import Settings
from .sync import Sync

if TYPE_CHECKING:
    from .encryption.machine import Encryption

_CALL_TIMEOUT = 300
_PREVIEWS_SHARE = 2 / 3


class MatrixChannel:
    """The rooms of one Matrix user."""

    _client: Client
    _rooms: Rooms
    _encryption: Encryption | None
    _outbound: Outbound
    _me: str
    _session: str | None
    """What the server keeps transaction ids under, or None if it may forget them at any time."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @hookimpl
    def profile(self) -> Profile:
        settings = self._settings
        return Profile(
            capabilities=(
                Capability.TEXT,
                Capability.MEDIA,
                Capability.PAYLOAD,
                Capability.SILENT,
                Capability.REPLY_TO,
                Capability.THREAD,
                Capability.ORIGIN_TAG,
                Capability.REACTION_EVENTS,
                Capability.DELETED_EVENTS,
                Capability.MEMBERSHIP_EVENTS,
                Capability.OTHER_EVENTS,
            ),
            fallbacks=(Capability.NATIVE_QUOTE, Capability.POLL, Capability.BUTTONS),
            ack_policies=(AckPolicy.AFTER_RECEIVE_RECORD,),
            max_attachment_bytes=settings.max_attachment_bytes,
            captions=True,
            native_alone=True,
            call_timeout=_CALL_TIMEOUT + upload_seconds(settings.max_attachment_bytes),
            lands_within=settings.lands_within,
            # Each preview is an event, and spends the same allowance as a message.
            preview_interval=max(1, 1 / (settings.messages_per_second * _PREVIEWS_SHARE)),
            typing_interval=TYPING_INTERVAL,
        )

    @hookimpl
    def resolve_address(self, conversation: str) -> str:
        return ids.canonical(conversation)

    @hookimpl
    def resolve_sender(self, sender: str) -> str:
        return ids.user(sender)

    @hookimpl
    def mention(self, person: Sender) -> str:
        return person.id

    @hookimpl
    def encode(self, text: RichText, mentions: bool) -> Json:
        return to_content(text, mentions)

    @hookimpl
    def fits(self, body: Json) -> bool:
        return contents.fits(body)

    @hookimpl
    def validate(self, part: Part) -> None:
        contents.validate(part)

    @hookimpl
    async def open(self, context: Context) -> AsyncIterator[None]:
        self._client = Client(self._settings, context)
        self._rooms = Rooms(self._client, context)
        yield

    @hookimpl
    async def identify(self, context: Context) -> Identity:
        whoami = await self.probe()
        self._me = required(whoami, "user_id")
        settings, client, device = self._settings, self._client, whoami.get("device_id")
        self._encryption = await open_encryption(settings, client, context, self._me, device)
        self._outbound = Outbound(
            client, self._rooms, self._encryption, context, self._me, unfurl=settings.unfurl
        )
        # The device's id is not enough: logging out forgets its transactions, and the next
        # login may take the same id. Only an unchanged token shows that this did not happen.
        digest = hashlib.sha256(self._settings.token.reveal().encode()).hexdigest()[:16]
        self._session = f"{device} {digest}" if device else None
        return Identity(self._me)

    @hookimpl
    async def probe(self) -> Json:
        return await self._client.request("GET", "account", "whoami")

    @hookimpl
    def rates(self, operation: Operation) -> Sequence[Rate]:
        if operation is Operation.TYPING:
            return ()
        burst = self._settings.message_burst
        return (Rate("events", burst, per=burst / self._settings.messages_per_second),)

    @hookimpl
    def prepare(self, call: Call) -> Prepared | None:
        if call.part.operation is not Operation.SEND:
            return None
        window = self._settings.transaction_window if self._session else 0
        return Prepared(data=self._session, nonce=call.id, repeat_safe_for=window)

    @hookimpl
    async def send(self, call: Call, context: Context) -> Sent:
        if call.maybe_posted and not call.part.is_copy:
            if call.prepared.data != self._session:
                detail = (
                    "it was first tried with another access token, so a repeat could show twice"
                )
                raise not_posted(detail, FailureKind.CONFLICT)
            # A transaction id need only hold for one type of event.
            with before_posting():
                if await self._outbound.changes_endpoint(call):
                    verdict = await self.reconcile_unknown_send(call, context)
                    if isinstance(verdict, Sent):
                        return verdict
        return await self._outbound.send(call)

    @hookimpl
    async def edit(self, call: Call) -> None:
        await self._outbound.edit(call)

    @hookimpl
    async def delete(self, call: Call) -> None:
        await self._outbound.delete(call)

    @hookimpl
    async def react(self, call: Call) -> None:
        await self._outbound.react(call)

    @hookimpl
    async def typing(self, conversation: str) -> None:
        await self._outbound.show_typing(conversation)

    @hookimpl
    async def reconcile_unknown_send(self, call: Call, context: Context) -> Verdict:
        room = await self._rooms.find(call.conversation, as_before=True)
        return await history.reconcile(call, room, self._me, self._client, context)

    @hookimpl
    async def receive(self, inbox: Inbox, context: Context) -> None:
        await Sync(
            self._settings, self._client, self._rooms, self._encryption, inbox, context, self._me
        ).run()

    @hookimpl
    def is_addressed(self, event: Event) -> bool:
        return bool(event.raw[ADDRESSED])

    @hookimpl
    def fetch_media(self, media: Media, context: Context) -> AsyncIterator[bytes]:
        settings, (server, media_id, *sealed) = self._settings, media.ref
        content = Client(settings, context).download(server, media_id)
        if not sealed:
            return content
        from .encryption.files import decrypt

        return decrypt(content, sealed[0], settings.passphrase, settings.max_attachment_bytes)
