"""What a Matrix account can be configured with."""

import re
from functools import reduce
from operator import xor
from typing import Any

from attrs import Attribute, field, frozen
from attrs.validators import ge, gt

from msglife_core.sdk import Secret, http_url

from . import ids

_SHORTEST_PASSPHRASE = 16
_RECOVERY_KEY_DIGITS = 48
_BASE58 = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"


def _base_url(url: str) -> str:
    return url.partition("/_matrix")[0].rstrip("/")


def recovery_key_bytes(written: Secret) -> bytes | None:
    """The key within Matrix's base58 form of it, or None if that is mistyped."""
    digits = "".join(written.reveal().split())
    if len(digits) != _RECOVERY_KEY_DIGITS or not set(digits) <= set(_BASE58):
        return None
    number = reduce(lambda number, digit: number * 58 + _BASE58.index(digit), digits, 0)
    data = number.to_bytes(36)
    return data[3:-1] if data.startswith(b"\0\x8b\1") and not reduce(xor, data) else None


@frozen(kw_only=True)
class Settings:
    """The keys of a Matrix account."""

    token: Secret = field()
    """The access token of a device that only this account uses."""
    homeserver: str = field(default="", converter=_base_url)
    """Where the client API is served. Only the process that delivers needs it."""
    passphrase: Secret = field(factory=Secret)
    """Turns encryption on. The device's keys are stored under it."""
    recovery_key: Secret = field(factory=Secret)
    """Opens the user's cross-signing keys, if another client made them."""
    trust_unsigned_devices: bool = False
    """Talk also with the devices that a user who has cross-signing has not verified."""
    require_mention: bool = True
    """In a room of more than two, handle only what is addressed to the bot."""
    unfurl: bool = False
    """Let clients preview links, for which a homeserver fetches any URL that the bot writes."""
    accept_invites: tuple[str, ...] = field(default=())
    """The users whose invitations are accepted, and the rooms to which they are, or `*`."""
    message_burst: int = field(default=10, validator=ge(1))
    messages_per_second: float = field(default=0.2, validator=gt(0))
    """With `message_burst`, the server's allowance. The defaults are Synapse's."""
    max_attachment_bytes: int = field(default=50 * 1024 * 1024, validator=gt(0))
    transaction_window: float = field(default=23 * 3600, validator=ge(0))
    """Seconds for which the server is trusted to know a transaction id. Synapse keeps 24 hours."""
    lands_within: float = field(default=120, validator=ge(0))
    """Seconds after which a request that got no answer is trusted not to post any more."""
    poll_seconds: float = field(default=30, validator=gt(0))
    timeout: float = field(default=30, validator=gt(0))

    @token.validator
    def _is_bare(self, _: "Attribute[Any]", token: Secret) -> None:
        if not re.fullmatch(r"[!-~]*", token.reveal()):
            raise ValueError('token must be the access token alone, with no "Bearer" or spaces.')

    @passphrase.validator
    def _is_long(self, _: "Attribute[Any]", passphrase: Secret) -> None:
        if passphrase and len(passphrase.reveal()) < _SHORTEST_PASSPHRASE:
            raise ValueError(f"passphrase needs at least {_SHORTEST_PASSPHRASE} characters.")

    @recovery_key.validator
    def _is_recovery_key(self, _: "Attribute[Any]", key: Secret) -> None:
        if key and not recovery_key_bytes(key):
            raise ValueError("recovery_key is mistyped; it is 12 groups of 4 that start with Es.")

    @homeserver.validator
    def _is_url(self, setting: "Attribute[Any]", url: str) -> None:
        if url or self.token:
            http_url(self, setting, url)

    @accept_invites.validator
    def _are_ids(self, _: "Attribute[Any]", entries: tuple[str, ...]) -> None:
        for entry in entries:
            if entry != "*" and not ids.is_user(entry) and not ids.is_room(entry):
                raise ValueError(
                    f"accept_invites lists {entry!r}, which is neither a user's id, like "
                    "@ada:example.org, nor a room's."
                )
