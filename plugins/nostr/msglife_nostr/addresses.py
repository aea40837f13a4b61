"""The one spelling of a person, and of a relay."""

import re
from functools import lru_cache
from urllib.parse import urlsplit

from nostr_sdk import Keys, Nip19Profile, NostrSdkError, PublicKey  # type: ignore[import-untyped]

from msglife_core.sdk import AddressError

_DEFAULT_PORTS = {"ws": 80, "wss": 443}
_PLAUSIBLE_URL = re.compile(r"[!-\[\]-~]{1,300}")


@lru_cache(maxsize=4096)
def canonical(address: str) -> str:
    """The npub of a public key that is given as an npub, an nprofile or hex."""
    address = address.lower().removeprefix("nostr:")
    if address.startswith("nsec1"):
        raise AddressError("That is a secret key. A Nostr address is a public key (npub1...).")
    try:
        is_profile = address.startswith("nprofile1")
        key = (
            Nip19Profile.from_bech32(address).public_key()
            if is_profile
            else PublicKey.parse(address)
        )
        # Half of all 32-byte strings are no point on the curve, which only using one shows.
        Keys.generate().nip44_encrypt(key, "?")
    except (NostrSdkError, ValueError):
        raise AddressError(
            "A Nostr address is a public key: npub1..., nprofile1... or 64 hex digits."
        ) from None
    return str(key.to_bech32())


@lru_cache(maxsize=4096)
def to_hex(npub: str) -> str:
    return str(PublicKey.parse(npub).to_hex())


@lru_cache(maxsize=4096)
def to_npub(hex_key: str) -> str:
    return str(PublicKey.parse(hex_key).to_bech32())


def relay_url(text: str) -> str | None:
    """The URL in the form by which relays are compared, or None if it cannot name one."""
    try:
        url = urlsplit(text := text.strip())
        port = url.port
    except ValueError:
        return None
    has_host = url.hostname and "@" not in url.netloc
    if url.scheme not in _DEFAULT_PORTS or not has_host or not _PLAUSIBLE_URL.fullmatch(text):
        return None
    host = url.netloc.lower()
    if port == _DEFAULT_PORTS[url.scheme]:
        host = host.rpartition(":")[0]
    path = url.path if url.path.strip("/") else ""
    return url._replace(netloc=host, path=path, fragment="").geturl()
