"""Signing, wrapping and unwrapping. Their cryptography is nostr-sdk's."""

import json
import math
from collections.abc import Sequence
from enum import IntEnum

import nostr_sdk as sdk  # type: ignore[import-untyped]
from attrs import asdict, frozen

from msglife_core.sdk import Json, parse_json

Tags = Sequence[Sequence[str]]

_RUMOR_FIELDS = ("pubkey", "created_at", "kind", "tags", "content")


class Kind(IntEnum):
    """The kinds of event that the channel reads or writes."""

    DELETION = 5
    REACTION = 7
    SEAL = 13
    CHAT = 14
    FILE = 15
    GIFT_WRAP = 1059
    RELAY_LIST = 10050
    AUTH = 22242
    BLOSSOM_AUTH = 24242


@frozen
class Rumor:
    """A message as its reader sees it: an event that is never signed, so that it cannot leak."""

    pubkey: str
    created_at: int
    kind: int
    tags: Tags
    content: str

    @property
    def id(self) -> str:
        """Always computed. A sender could claim the id of somebody else's message."""
        return str(self.unsigned().id().to_hex())

    def unsigned(self) -> sdk.UnsignedEvent:
        return sdk.UnsignedEvent.from_json(json.dumps(asdict(self))).ensure_id()


class Signer:
    """One key, which stays inside."""

    def __init__(self, secret_key: str) -> None:
        self._keys = sdk.Keys.parse(secret_key)
        self.pubkey: str = self._keys.public_key().to_hex()

    def secret_spellings(self) -> tuple[str, str]:
        secret = self._keys.secret_key()
        return secret.to_hex(), secret.to_bech32()

    def sign(self, kind: Kind, tags: Tags, *, after: int = 0) -> Json:
        """A public event. It bears the real time, which relays check, or else follows `after`."""
        at = max(sdk.Timestamp.now().as_secs(), after + 1)
        return self.signed(Rumor(self.pubkey, at, kind, tags, ""))

    def signed(self, rumor: Rumor) -> Json:
        return json.loads(rumor.unsigned().sign(self._keys).as_json())

    def wrap(self, rumor: Rumor, reader: str, *, most_backdating: float = math.inf) -> Json:
        """Seal and wrap it. Each call gives another event, with a random time and author."""
        key, unsigned = sdk.PublicKey.parse(reader), rumor.unsigned()
        # nostr-sdk draws the time from the last two days, and takes no other bound.
        while True:
            wrap = json.loads(sdk.nip59_make_gift_wrap(self._keys, key, unsigned).as_json())
            if sdk.Timestamp.now().as_secs() - wrap["created_at"] <= most_backdating:
                return wrap

    def unwrap(self, wrap: Json) -> Rumor:
        """Raises unless the wrap is for this key, and the rumor's author signed the seal."""
        seal = self._inside(wrap, Kind.GIFT_WRAP)
        claimed = self._inside(seal, Kind.SEAL)
        # nostr-sdk checks and normalises the fields. It would also refuse an `id` that is empty.
        checked = Rumor(*(claimed[name] for name in _RUMOR_FIELDS)).unsigned()
        if checked.author() != sdk.PublicKey.parse(seal["pubkey"]):
            raise ValueError("the rumor's author did not sign its seal")
        found = json.loads(checked.as_json())
        return Rumor(*(found[name] for name in _RUMOR_FIELDS))

    def _inside(self, event: Json, kind: Kind) -> Json:
        if not is_signed(event, event["pubkey"], kind):
            raise ValueError(f"it is not a correctly signed event of kind {kind}")
        author = sdk.PublicKey.parse(event["pubkey"])
        return parse_json(self._keys.nip44_decrypt(author, event["content"]))


def is_signed(event: Json, author: str, kind: Kind) -> bool:
    """Relays are not trusted to have checked a signature, or to have applied a filter."""
    try:
        return bool(_parse(event).verify()) and (event["pubkey"], event["kind"]) == (author, kind)
    except sdk.NostrSdkError:
        return False


def tag_values(tags: Tags, name: str) -> list[str]:
    return [tag[1] for tag in tags if len(tag) > 1 and tag[0] == name]


def _parse(event: Json) -> sdk.Event:
    return sdk.Event.from_json(json.dumps(event))
