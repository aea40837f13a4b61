"""The hooks through which core drives Nostr."""

import json
import math
from collections.abc import AsyncIterator, Awaitable, Sequence

import anyio

from msglife_core.sdk import (
    AckPolicy,
    Call,
    Capability,
    Context,
    Identity,
    Inbox,
    Json,
    Media,
    Part,
    Prepared,
    Profile,
    Rate,
    Sent,
    Unresolved,
    Verdict,
    hookimpl,
)
from msglife_core.sdk.http import upload_seconds

from . import addresses, files, render
from .blossom import Blossom
from .directory import Directory
from .errors import combine
from .events import Signer
from .listener import Listener
from .opener import Opener
from .pool import Pool
from .quotes import Quotes, summary
from .relay import Relay
from .settings import Settings

# One is right. A stranger's relay must not be able to fill the bot's memory.
_MOST_FOUND_BY_ID = 10
# Clients look back two days. The second is left for a late replay.
_MOST_BACKDATING = 24 * 3600
_CALL_TIMEOUT = 300


class NostrChannel:
    """The private messages of one key."""

    _signer: Signer
    _pool: Pool
    _directory: Directory
    _stamps: render.Stamps
    _opener: Opener
    _blossom: Blossom

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._quotes = Quotes()

    @hookimpl
    def profile(self) -> Profile:
        servers, most_bytes = self._settings.blossom_servers, self._settings.max_attachment_bytes
        return Profile(
            capabilities=(
                Capability.TEXT,
                Capability.REPLY_TO,
                Capability.ORIGIN_TAG,
                Capability.REACTION_EVENTS,
                Capability.DELETED_EVENTS,
                Capability.OTHER_EVENTS,
                *([Capability.MEDIA] if servers else []),
            ),
            fallbacks=(Capability.NATIVE_QUOTE, Capability.POLL, Capability.BUTTONS),
            ack_policies=(AckPolicy.AFTER_RECEIVE_RECORD,),
            max_attachment_bytes=most_bytes,
            call_timeout=_CALL_TIMEOUT + len(servers) * upload_seconds(most_bytes),
            # Absence is never proved, so these only say how long to look before holding.
            lands_within=30,
            reconcile_for=30,
        )

    @hookimpl
    def resolve_address(self, conversation: str) -> str:
        return addresses.canonical(conversation)

    @hookimpl
    def resolve_sender(self, sender: str) -> str:
        return addresses.canonical(sender)

    @hookimpl
    def fits(self, body: str) -> bool:
        return render.size_of(body) <= self._settings.max_text_bytes

    @hookimpl
    def validate(self, part: Part) -> None:
        render.validate(part)

    @hookimpl
    async def open(self, context: Context) -> AsyncIterator[None]:
        self._signer = Signer(self._settings.secret_key.reveal())
        for spelling in self._signer.secret_spellings():
            context.conceal(spelling)
        self._stamps = render.Stamps(context)
        self._opener = Opener(self._signer)
        self._blossom = Blossom(self._settings, self._signer, context.http)
        async with Pool(self._settings, self._signer, context.http).running() as self._pool:
            self._directory = Directory(self._settings, self._signer, self._pool, context.clock)
            yield

    @hookimpl
    def identify(self) -> Identity:
        return Identity(addresses.to_npub(self._signer.pubkey))

    @hookimpl
    async def probe(self) -> None:
        answers = await self._pool.ask(self._own_relays(), Relay.check)
        if not answers.results:
            raise combine(answers.failures, self._settings.relays)

    @hookimpl
    def rates(self, conversation: str) -> Sequence[Rate]:
        # Each message takes a second of its own, so any faster would run into the future.
        return (Rate(addresses.to_hex(conversation), 5, per=5),)

    @hookimpl
    def prepare(self, call: Call, context: Context) -> Prepared | Awaitable[Prepared]:
        return self._wrap_file(call, context) if call.part.files else self._wrap(call)

    async def _wrap_file(self, call: Call, context: Context) -> Prepared:
        (file,) = call.part.files
        if earlier := call.prepared.data:
            return self._wrap(call, earlier["file"])
        if file.upload_id:
            return self._wrap(call, json.loads(file.upload_id))
        return self._wrap(call, await files.upload(file, context, self._blossom))

    def _wrap(self, call: Call, file: Json = None) -> Prepared:
        # After a refusal the wraps are new and the rumor is not, in case a relay kept it anyway.
        earlier = call.prepared.data
        created_at = earlier["created_at"] if earlier else self._stamps.next(call)
        rumor = render.to_rumor(call, self._signer.pubkey, created_at, file)
        id, recipient = rumor.id, addresses.to_hex(call.conversation)
        self._quotes.note(call.conversation, id, summary(call.part.text.text, call.part.files))
        data = {
            "id": id,
            "created_at": created_at,
            "wrap": self._signer.wrap(rumor, recipient, most_backdating=_MOST_BACKDATING),
        }
        if file:
            data["file"] = file
        if self._settings.keep_copy:
            data["copy"] = self._signer.wrap(rumor, self._signer.pubkey)
        return Prepared(data, repeat_safe_for=math.inf)

    @hookimpl
    async def send(self, call: Call) -> Sent:
        data, recipient = call.prepared.data, addresses.to_hex(call.conversation)
        answers = await self._pool.publish(await self._directory.relays_of(recipient), data["wrap"])
        if not answers.results:
            self._directory.doubt(recipient)
            raise combine(answers.failures, self._settings.relays, scope=call.conversation)
        if "copy" in data:
            self._pool.publish_unattended(self._own_relays(), data["copy"])
        return Sent(data["id"], upload_ids=[json.dumps(data["file"])] if "file" in data else [])

    @hookimpl
    async def delete(self, call: Call) -> None:
        """Ask the person's client to hide it. No relay can tell what the request is."""
        await self.send(call)

    @hookimpl
    async def reconcile_unknown_send(self, call: Call) -> Verdict:
        wrap_id = call.prepared.data["wrap"]["id"]

        async def has_it(relay: Relay) -> bool:
            found = await relay.query({"ids": [wrap_id]}, most=_MOST_FOUND_BY_ID)
            return any(isinstance(event, dict) and event.get("id") == wrap_id for event in found)

        relays = await self._directory.relays_of(addresses.to_hex(call.conversation))
        answers = await self._pool.ask(relays, has_it, suffices=bool)
        if any(answers.results.values()):
            return Sent(call.prepared.data["id"])
        return Unresolved("no relay shows it, but a relay may show a wrap to its recipient alone")

    @hookimpl
    async def receive(self, inbox: Inbox, context: Context) -> None:
        async with anyio.create_task_group() as tasks:
            if self._settings.announce:
                tasks.start_soon(self._directory.keep_announcing)
            settings, pubkey = self._settings, self._signer.pubkey
            listener = Listener(
                settings, pubkey, self._pool, self._opener, self._quotes, inbox, context
            )
            await listener.run()

    @hookimpl
    def fetch_media(self, media: Media, context: Context) -> AsyncIterator[bytes]:
        # Its sender chose the URL.
        ciphertext = context.http.download_public(media.ref["url"])
        return files.decrypt(ciphertext, media.ref, self._settings.max_attachment_bytes)

    @hookimpl
    def is_addressed(self) -> bool:
        """The bot writes to one person at a time, so it could not answer a group."""
        return False

    def _own_relays(self) -> list[Relay]:
        return [self._pool.configured(url) for url in self._settings.relays]
