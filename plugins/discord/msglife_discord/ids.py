"""Snowflakes, the addresses that are made of them, and nonces."""

import hashlib
import re

from msglife_core.sdk import FAILURE_NOTICE, AddressError, Call, Json

TIME_SHIFT = 22

_EPOCH_MS = 1_420_070_400_000
_SNOWFLAKE = re.compile(r"[1-9][0-9]{0,19}")
_NOTICE_PREFIX = "mlfail."


def is_snowflake(text: str) -> bool:
    return _SNOWFLAKE.fullmatch(text) is not None


def created_at(snowflake: str | int) -> float:
    return ((int(snowflake) >> TIME_SHIFT) + _EPOCH_MS) / 1000


def first_snowflake_at(seconds: float) -> int:
    return max(0, int(seconds * 1000) - _EPOCH_MS) << TIME_SHIFT


def canonical(address: str) -> str:
    """A channel's or thread's id, or `@` and a user's. Pasted mentions are understood."""
    address = address.strip()
    if mention := re.fullmatch(r"<(?:#|(@)!?)([0-9]+)>", address):
        address = (mention[1] or "") + mention[2]
    if not is_snowflake(address.removeprefix("@")):
        raise AddressError(
            f"{address!r} is not a Discord conversation. Give the id of a channel or thread, "
            "or @ and a user's id for a direct message."
        )
    return address


def user(spelling: str) -> str:
    """A user's id, which may be given as a direct address or a pasted mention."""
    id = re.sub(r"^<@!?(.*)>$|^@", r"\1", spelling)
    if not is_snowflake(id):
        raise AddressError(
            f"{spelling!r} is not a Discord user's id. Write the number that Copy User ID gives "
            "in Developer Mode, like 234567890123456789."
        )
    return id


def direct_address(user: str) -> str:
    return f"@{user}"


def recipient(conversation: str) -> str | None:
    """The user's id, if this is a direct conversation."""
    return conversation[1:] if conversation.startswith("@") else None


def nonce_for(call: Call) -> str:
    """The nonce also carries the origin tag, being the only hidden field that other bots see."""
    if call.part.origin != FAILURE_NOTICE:
        return call.id
    return _NOTICE_PREFIX + hashlib.blake2s(call.id.encode(), digest_size=9).hexdigest()


def origin_of(nonce: Json) -> str | None:
    return FAILURE_NOTICE if str(nonce).startswith(_NOTICE_PREFIX) else None
