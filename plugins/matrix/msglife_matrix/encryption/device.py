"""The bot's own device: its identity, and the one-time keys with which others reach it."""

import secrets

from vodozemac import Account, Curve25519PublicKey, PreKeyMessage, Session

from msglife_core.sdk import Context, Json

from ..client import Client
from .names import DEVICE
from .signatures import signed
from .vault import Vault

OLM = "m.olm.v1.curve25519-aes-sha2"
MEGOLM = "m.megolm.v1.aes-sha2"
ONE_TIME_KEY = "signed_curve25519"

_ONE_TIME_KEYS = 50
# The account keeps one former fallback key, and messages for it may still be on their way.
_FALLBACK_KEPT_FOR = 3600


class OwnDevice:
    """Stores nothing until `begin`, since the state may yet prove to be another bot's."""

    def __init__(
        self, client: Client, context: Context, vault: Vault, user: str, id: str, stored: Json
    ) -> None:
        self.user = user
        self.id = id
        self._client = client
        self._context = context
        self._vault = vault
        self._account = (
            Account.from_pickle(stored["account"], vault.pickle_key) if stored else Account()
        )
        self._record = stored or {
            "era": secrets.token_hex(4),
            "restored_at": context.restored_at,
            "has_lost_keys": False,
            "fallback_at": 0,
        }
        self._unpublished: Json = None
        self.curve25519: str = self._account.curve25519_key.to_base64()
        self.ed25519: str = self._account.ed25519_key.to_base64()

    @property
    def era(self) -> str:
        """A ratchet of another era may have been further on than the store says."""
        return str(self._record["era"])

    @property
    def keys(self) -> Json:
        keys = {f"curve25519:{self.id}": self.curve25519, f"ed25519:{self.id}": self.ed25519}
        return self._signed(
            {"user_id": self.user, "device_id": self.id, "algorithms": [OLM, MEGOLM], "keys": keys}
        )

    def begin(self) -> None:
        if self._record["restored_at"] != self._context.restored_at:
            self.note_rollback()
        elif self._context.state.get(DEVICE) != self._record:
            self._store()

    def note_rollback(self) -> None:
        restored_at = self._context.restored_at
        self._store(era=secrets.token_hex(4), restored_at=restored_at, has_lost_keys=True)

    async def publish(self) -> None:
        """With one-time keys: a client that finds the device without any would leave it out."""
        self._unpublished = self._unpublished or self._new_keys(_ONE_TIME_KEYS, with_fallback=True)
        await self._upload_unpublished(device_keys=self.keys)

    def may_lack_keys(self, sync: Json) -> bool:
        count = sync.get("device_one_time_keys_count", {}).get(ONE_TIME_KEY, 0)
        is_short = count < _ONE_TIME_KEYS // 2 or self._record["has_lost_keys"]
        return bool(is_short or self._unpublished or self._needs_fallback(sync))

    async def replenish(self, sync: Json) -> None:
        if not self._unpublished:
            count = await self._upload({})
            needs_fallback = self._record["has_lost_keys"] or self._needs_fallback(sync)
            if self._record["has_lost_keys"]:
                # The server would hand out keys whose private halves went with the newer store.
                for _ in range(count):
                    wanted = {"one_time_keys": {self.user: {self.id: ONE_TIME_KEY}}}
                    await self._client.request("POST", "keys", "claim", body=wanted)
                count = 0
            self._unpublished = self._new_keys(max(_ONE_TIME_KEYS - count, 0), needs_fallback)
        await self._upload_unpublished()

    def start_session(self, curve25519: str, one_time_key: str) -> Session:
        public = Curve25519PublicKey.from_base64
        return self._account.create_outbound_session(public(curve25519), public(one_time_key))

    def accept_session(self, curve25519: str, message: PreKeyMessage) -> tuple[Session, bytes]:
        """The session and its first message. This uses up a one-time key."""
        sender = Curve25519PublicKey.from_base64(curve25519)
        session, plaintext = self._account.create_inbound_session(sender, message)
        self._store()
        return session, plaintext

    def _needs_fallback(self, sync: Json) -> bool:
        is_used = ONE_TIME_KEY not in sync.get("device_unused_fallback_key_types", ())
        age = self._context.clock.now() - self._record["fallback_at"]
        return bool(is_used and abs(age) > _FALLBACK_KEPT_FOR)

    def _new_keys(self, count: int, with_fallback: bool) -> Json:
        def listed(keys: dict[str, Curve25519PublicKey], **extra: bool) -> Json:
            # Named after the key: vodozemac's own ids count up, and repeat after a restore.
            return {
                f"{ONE_TIME_KEY}:{key.to_bytes()[:8].hex()}": self._signed(
                    {"key": key.to_base64(), **extra}
                )
                for key in keys.values()
            }

        # vodozemac's stubs leave out fallback keys.
        account: Json = self._account
        account.generate_one_time_keys(count)
        if with_fallback:
            account.generate_fallback_key()
        keys = {
            "one_time_keys": listed(account.one_time_keys),
            "fallback_keys": listed(account.fallback_key, fallback=True),
        }
        # Before the upload: sent again after a crash, a key could be handed out twice.
        account.mark_keys_as_published()
        self._store()
        return keys

    async def _upload_unpublished(self, **more: Json) -> None:
        await self._context.save()
        await self._upload({**self._unpublished, **more})
        if self._unpublished["fallback_keys"]:
            self._store(fallback_at=self._context.clock.now(), has_lost_keys=False)
        self._unpublished = None

    async def _upload(self, keys: Json) -> int:
        """Returns how many one-time keys the server has."""
        answer = await self._client.request("POST", "keys", "upload", body=keys)
        return int(answer["one_time_key_counts"].get(ONE_TIME_KEY, 0))

    def _signed(self, value: Json) -> Json:
        return signed(value, self.user, self.id, lambda data: self._account.sign(data).to_base64())

    def _store(self, **changes: Json) -> None:
        account = self._account.pickle(self._vault.pickle_key)
        self._context.state[DEVICE] = self._record = {**self._record, **changes, "account": account}
