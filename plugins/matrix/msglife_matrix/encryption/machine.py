"""What the rest of the channel uses of encryption, and the upkeep that it needs."""

from collections.abc import Awaitable
from typing import Self

import anyio

from msglife_core.sdk import (
    ConfigError,
    Context,
    FailureKind,
    File,
    Json,
    PlatformError,
    RareWarning,
    Refusal,
)

from .. import ids
from ..client import Client
from ..errors import REFUSED_FOR_GOOD, Undecryptable, log
from ..settings import Settings
from . import files
from .cross_signing import cross_sign
from .device import OLM, OwnDevice
from .directory import Directory, read_device, self_signing_key
from .megolm import Megolm
from .names import DEVICE, PREFIX, VAULT
from .olm import BrokenSession, Olm
from .room_keys import RoomKeys
from .secret_storage import SecretStorage
from .signatures import digest
from .vault import Vault

_HEARD = f"{PREFIX}heard"
_MESSAGES_REMEMBERED = 200
_MOST_TO_RENEW = 100
_NEW_DEVICE = "log the bot in again, with no device_id, and set the new token"


class Encryption:
    """One device's encryption. Call `start` before anything else."""

    def __init__(
        self, settings: Settings, client: Client, context: Context, vault: Vault, device: OwnDevice
    ) -> None:
        self._client = client
        self._context = context
        self._device = device
        self._storage = SecretStorage(client, device.user, settings)
        self._directory = Directory(client, context, trusts_all=settings.trust_unsigned_devices)
        self._olm = Olm(client, context, vault, device)
        self.vault = vault
        self.room_keys = RoomKeys(context, vault, device, self._directory)
        self.megolm = Megolm(
            client, context, vault, device, self._directory, self._olm, self.room_keys
        )
        self._starting, self._has_started = anyio.Lock(), False
        self._to_renew: set[tuple[str, str | None]] = set()
        self._short_of_keys: Json = None
        self._has_work = anyio.Event()
        self._warn_of_message, self._warn_of_upkeep = RareWarning(), RareWarning()

    @classmethod
    async def unlock(
        cls, settings: Settings, client: Client, context: Context, user: str, device_id: str
    ) -> Self:
        """Changes nothing. Raises `ConfigError` if this store cannot act as the token's device."""
        header, account = context.state.get(VAULT, {}), f"Account {context.account}"
        is_ours = header.get("user") == user
        is_same_device = is_ours and header["device"] == device_id
        vault = await Vault.behind(header["check"], settings.passphrase) if is_ours else None
        if is_same_device and not vault:
            raise ConfigError(
                f"{account}: its keys were stored under another passphrase. Set that one, or if "
                f"it is lost, {_NEW_DEVICE}."
            )
        vault = vault or await Vault.new(settings.passphrase)
        stored = context.state[DEVICE] if is_same_device else None
        device = OwnDevice(client, context, vault, user, device_id, stored)
        listed = read_device(_own_keys(await client.keys_of([user]), device), user)
        if listed and listed.ed25519 != device.ed25519:
            raise ConfigError(
                f"{account}: the keys of its device {device_id} are in another store or client. "
                f"Use that store, or {_NEW_DEVICE}."
            )
        return cls(settings, client, context, vault, device)

    async def start(self) -> None:
        """Store the device, and have the server list it as cross-signed."""
        if self._has_started:
            return
        async with self._starting:
            if not self._has_started:
                self._adopt_state()
                await self._publish()
                self._has_started = True

    async def upload(self, file: File) -> Json:
        return await files.upload(file, self._client, self._context)

    def take(self, sync: Json) -> None:
        """Read a sync's messages to this device. What they change is stored with its token."""
        for event in sync.get("to_device", {}).get("events", ()):
            match event:
                case {
                    "type": "m.room.encrypted",
                    "sender": str(sender),
                    "content": {"algorithm": algorithm, "sender_key": key, "ciphertext": dict(to)},
                } if algorithm == OLM and ids.is_key(key) and self._device.curve25519 in to:
                    match to[self._device.curve25519]:
                        case {"type": 0 | 1 as kind, "body": str(body)}:
                            self._take_message(sender, key, kind, body)
        if self._device.may_lack_keys(sync):
            self._short_of_keys = sync
            self._has_work.set()

    def renew_session(self, user: str, curve25519: str | None) -> None:
        """With one device of the user's, or with all. `keep_up` does it."""
        if len(self._to_renew) < _MOST_TO_RENEW:
            self._to_renew.add((user, curve25519))
            self._has_work.set()

    async def keep_up(self) -> None:
        """Runs beside the sync, which must not wait for other servers' keys."""
        while True:
            await self._has_work.wait()
            self._has_work = anyio.Event()
            sync, self._short_of_keys = self._short_of_keys, None
            if sync:
                await self._try(self._device.replenish(sync))
            if self._to_renew:
                await self._try(self._renew())

    def _adopt_state(self) -> None:
        state, device = self._context.state, self._device
        header = state.get(VAULT)
        if not (header and self.vault.has_sealed(header["check"])):
            if header:
                log.warning("The keys of device %r had another passphrase.", header["device"])
            for key in [key for key in state if key.startswith(PREFIX)]:
                del state[key]
        if not header or header["device"] != device.id or VAULT not in state:
            state[VAULT] = {"user": device.user, "device": device.id, "check": self.vault.seal("")}
        device.begin()

    async def _publish(self) -> None:
        device = self._device
        published = await self._client.keys_of([device.user])
        signer = self_signing_key(published, device.user)
        listed = read_device(_own_keys(published, device), device.user, signer)
        if not listed:
            await device.publish()
        try:
            if listed and listed.is_cross_signed:
                return
            if await cross_sign(device, published, self._storage, self._client):
                return
            why = "its secret storage does not open; set recovery_key to its user's"
        except Refusal as error:
            # A server that wants the user's password answers 401 with no code.
            wants_password = error.failure.kind is FailureKind.AUTH and not error.code
            if not wants_password and error.failure.kind not in REFUSED_FOR_GOOD:
                raise
            why = f"the homeserver refused ({error})"
        log.warning(
            "Account %s cannot cross-sign its device, so clients may hide its messages and "
            "withhold their keys: %s.",
            self._context.account,
            why,
        )

    def _take_message(self, sender: str, curve25519: str, kind: int, body: str) -> None:
        # The session may be stored ahead of the token, and cannot read a message twice.
        heard, mark = self._context.state.get(_HEARD, []), digest([sender, curve25519, body])
        if mark in heard:
            return
        self._context.state[_HEARD] = [*heard, mark][-_MESSAGES_REMEMBERED:]
        try:
            received = self._olm.receive(sender, curve25519, kind, body)
            if received.type == "m.room_key":
                self.room_keys.add(received)
        except (Undecryptable, ValueError) as error:
            self._warn_of_message("A key from %r was discarded: %s.", sender, error)
            if isinstance(error, BrokenSession):
                self.renew_session(sender, curve25519)

    async def _renew(self) -> None:
        wanted, self._to_renew = self._to_renew, set()
        devices = await self._directory.devices_of({user for user, _ in wanted})
        await self._olm.renew(
            [
                d
                for d in devices
                if d.is_trusted and wanted & {(d.user, d.curve25519), (d.user, None)}
            ]
        )

    async def _try(self, upkeep: Awaitable[None]) -> None:
        """A later sync or message asks for it again."""
        try:
            await upkeep
        except PlatformError as error:
            self._warn_of_upkeep("Encryption keys could not be renewed: %s", error)


def _own_keys(published: Json, device: OwnDevice) -> Json:
    return published.get("device_keys", {}).get(device.user, {}).get(device.id)
