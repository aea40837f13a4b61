"""Somebody with a key and a client, who shows only what the relays really deliver."""

import hashlib
import json
import secrets
from collections import defaultdict
from collections.abc import Sequence

import nostr_sdk as sdk  # type: ignore[import-untyped]
from anyio.abc import TaskStatus
from attrs import asdict
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from msglife_core.sdk import Json, PlatformError
from msglife_core.sdk.http import Http
from msglife_core.sdk.simulator import ChatMessage, Simulator

from ..addresses import to_npub
from ..events import Kind, Rumor, Signer, Tags, tag_values
from ..inbound import to_event
from ..relay import Relay
from ._blossom import BlossomServer
from ._relay import ProxiedRelay

_TIMEOUT = 30
_MOST_BACKDATING = 2 * 24 * 3600


class Person:
    """Writes to the bot, and reads what it sends."""

    def __init__(self, simulator: Simulator, http: Http, bot: str, blossom: BlossomServer) -> None:
        self.keys = sdk.Keys.generate()
        self.signer = Signer(self.keys.secret_key().to_hex())
        self.npub = to_npub(self.signer.pubkey)
        self.wraps: defaultdict[str, set[str]] = defaultdict(set)
        """The wraps in which each message came. A client shows it once, however many there are."""
        self._simulator = simulator
        self._http = http
        self._bot = bot
        self._blossom = blossom
        self._connections: dict[ProxiedRelay, Relay] = {}
        self._wrote_at = self._listed_at = 0

    async def receive_on(self, relay: ProxiedRelay) -> None:
        await self._simulator.tasks.start(self._read, self._connection(relay))

    async def list_relays(self, urls: Sequence[str], *, on: Sequence[ProxiedRelay]) -> None:
        tags = [["relay", url] for url in urls]
        event = self.signer.sign(Kind.RELAY_LIST, tags, after=self._listed_at)
        self._listed_at = event["created_at"]
        await self.publish(event, on=on)

    def write(
        self, text: str, tags: Tags = (), *, at: float | None = None, kind: int = Kind.CHAT
    ) -> Rumor:
        """Unless told when, a second or more after the last, as a person types."""
        if at is None:
            at = self._wrote_at = max(int(self._simulator.clock.now()), self._wrote_at + 1)
        return Rumor(self.signer.pubkey, int(at), kind, [["p", self._bot], *tags], text)

    def attach(self, content: bytes, media_type: str, *, nonce_bytes: int = 16) -> Rumor:
        key, nonce = secrets.token_bytes(32), secrets.token_bytes(nonce_bytes)
        ciphertext = AESGCM(key).encrypt(nonce, content, None)
        tags = [
            ["file-type", media_type],
            ["encryption-algorithm", "aes-gcm"],
            ["decryption-key", key.hex()],
            ["decryption-nonce", nonce.hex()],
            ["x", hashlib.sha256(ciphertext).hexdigest()],
            ["size", str(len(ciphertext))],
        ]
        return self.write(self._blossom.keep(ciphertext), tags, kind=Kind.FILE)

    def wrap(
        self,
        rumor: Rumor,
        *,
        at: float | None = None,
        claims: Json = None,
        seal_claims: Json = None,
    ) -> Json:
        """Backdated from the simulator's clock. The claims are forged into the two layers."""
        clock, bot = self._simulator.clock, sdk.PublicKey.parse(self._bot)

        def enclose(inner: Json, kind: int, keys: sdk.Keys, tags: list[sdk.Tag]) -> Json:
            stamp = at or clock.now() - clock.jitter() * _MOST_BACKDATING
            event = sdk.EventBuilder(sdk.Kind(kind), keys.nip44_encrypt(bot, json.dumps(inner)))
            event = event.tags(tags).custom_created_at(sdk.Timestamp.from_secs(int(stamp)))
            return json.loads(event.finalize(keys).as_json())

        seal = enclose(
            {"id": rumor.id, **asdict(rumor), **(claims or {})}, Kind.SEAL, self.keys, []
        )
        seal.update(seal_claims or {})
        return enclose(seal, Kind.GIFT_WRAP, sdk.Keys.generate(), [sdk.Tag.public_key(bot)])

    async def send(self, rumor: Rumor, *, on: Sequence[ProxiedRelay]) -> ChatMessage:
        await self.publish(self.wrap(rumor), on=on)
        return self._show(rumor)

    async def publish(self, event: Json, *, on: Sequence[ProxiedRelay]) -> None:
        for relay in on:
            await self._connection(relay).publish(event)

    def _connection(self, relay: ProxiedRelay) -> Relay:
        if relay not in self._connections or self._connections[relay].has_ended:
            self._connections[relay] = Relay(relay.direct_url, self.signer, _TIMEOUT)
            self._simulator.tasks.start_soon(self._connections[relay].run, self._http)
        return self._connections[relay]

    async def _read(self, relay: Relay, task_status: TaskStatus[None]) -> None:
        wanted = {"kinds": [Kind.GIFT_WRAP], "#p": [self.signer.pubkey]}
        async with relay.subscribe(wanted) as wraps:
            task_status.started()
            try:
                while True:
                    self._take(await wraps.next())
            except PlatformError:
                return  # The relay has been shut down.

    def _take(self, wrap: Json) -> None:
        rumor = self.signer.unwrap(wrap)
        is_new = rumor.id not in self.wraps
        self.wraps[rumor.id].add(wrap["id"])
        if rumor.kind == Kind.DELETION:
            for id in tag_values(rumor.tags, "e"):
                message = self._simulator.chats.find(self.npub, id)
                if message and message.from_bot:
                    message.deleted = True
        elif is_new:
            self._show(rumor)

    def _show(self, rumor: Rumor) -> ChatMessage:
        event = to_event(rumor, self.signer.pubkey)
        message = ChatMessage(
            id=event.id,
            conversation=self.npub,
            sender=event.sender.id,
            from_bot=rumor.pubkey == self._bot,
            at=rumor.created_at,
            text=rumor.content,
            reply_to=event.reply_to,
            pinged=len(tag_values(rumor.tags, "p")) > 1,
            origin=event.origin,
            wire=event.raw,
        )
        if event.media:
            message.text, message.files = "", [("", self._open(rumor))]
        return self._simulator.chats.add(message)

    def _open(self, file: Rumor) -> bytes:
        """Nothing, if the file cannot be had or is not as its rumor says."""
        tags = {name: value for name, value, *_ in file.tags}
        ciphertext = self._blossom.blobs.get(file.content, b"")
        if (hashlib.sha256(ciphertext).hexdigest(), str(len(ciphertext))) != (
            tags["x"],
            tags["size"],
        ):
            return b""
        key, nonce = bytes.fromhex(tags["decryption-key"]), bytes.fromhex(tags["decryption-nonce"])
        return AESGCM(key).decrypt(nonce, ciphertext, None)
