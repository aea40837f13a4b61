"""Matrix's unpadded base64, canonical JSON and signed JSON."""

import base64
import hashlib
import json
from collections.abc import Callable
from functools import lru_cache

from vodozemac import Ed25519PublicKey, Ed25519Signature

from msglife_core.sdk import Json

_LONGEST_CACHED = 1024


def to_base64(data: bytes) -> str:
    return base64.b64encode(data).decode().rstrip("=")


def from_base64(text: str) -> bytes:
    """With or without padding, in either alphabet."""
    standard = text.rstrip("=").replace("-", "+").replace("_", "/")
    return base64.b64decode(standard + "=" * (-len(standard) % 4))


def canonical(value: Json) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), sort_keys=True).encode()


def digest(value: Json) -> str:
    """A short name by which to know the value again."""
    return to_base64(hashlib.sha256(json.dumps(value).encode()).digest()[:12])


def signed(value: Json, user: str, key_id: str, sign: Callable[[bytes], str]) -> Json:
    """The value with this signature alone."""
    bare = _bare(value)
    return {**bare, "signatures": {user: {f"ed25519:{key_id}": sign(canonical(bare))}}}


def is_signed(value: Json, user: str, key_id: str, key: str) -> bool:
    try:
        signature = value["signatures"][user][f"ed25519:{key_id}"]
        message = canonical(_bare(value))
        verifies = _verifies if len(message) <= _LONGEST_CACHED else _verifies.__wrapped__
        return verifies(key, message, signature)
    except (KeyError, TypeError, ValueError, RecursionError):
        return False


def _bare(value: Json) -> Json:
    return {key: item for key, item in value.items() if key not in ("signatures", "unsigned")}


@lru_cache(maxsize=4096)
def _verifies(key: str, message: bytes, signature: str) -> bool:
    Ed25519PublicKey.from_base64(key).verify_signature(
        message, Ed25519Signature.from_base64(signature)
    )
    return True
