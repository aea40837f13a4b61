"""What a Nostr account can be configured with."""

from collections.abc import Iterable
from typing import Any

from attrs import Attribute, field, frozen
from attrs.validators import ge, gt, le
from nostr_sdk import Keys, NostrSdkError  # type: ignore[import-untyped]

from msglife_core.sdk import Secret, http_url

from .addresses import relay_url


def _relay_urls(given: Iterable[str]) -> tuple[str, ...]:
    urls = [relay_url(text) for text in given]
    if None in urls:
        raise ValueError("a relay's URL starts with wss:// or ws://, and holds no password.")
    return tuple(dict.fromkeys(filter(None, urls)))


def _server_urls(given: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(url.strip().rstrip("/") for url in given))


@frozen(kw_only=True)
class Settings:
    """The keys of an account's table. The README describes each."""

    secret_key: Secret = field()
    relays: tuple[str, ...] = field(converter=_relay_urls)
    """Where the bot receives. People's relay lists are looked for here too."""
    lookup_relays: tuple[str, ...] = field(default=(), converter=_relay_urls)
    """Further relays on which to look for people's lists, and to announce the bot's."""
    blossom_servers: tuple[str, ...] = field(default=(), converter=_server_urls)
    """Where files are uploaded, encrypted, in order of preference. With none, none can be sent."""
    max_attachment_bytes: int = field(default=50_000_000, validator=gt(0))
    """Of a file that is sent or received."""
    announce: bool = True
    """While serving, publish `relays` as the bot's list, so that people can write to it."""
    keep_copy: bool = True
    """Also wrap each message for the bot itself, so that a client with its key shows both sides."""
    allow_private_relays: bool = False
    """Follow a recipient's list to addresses that are not public."""
    max_text_bytes: int = field(default=16_000, validator=[ge(200), le(40_000)])
    """Of one part's text, as JSON. Wrapping at least doubles it."""
    timeout: float = field(default=15, validator=gt(0))
    heartbeat: float = field(default=60, validator=gt(0))
    """Seconds of silence after which a relay that the bot listens to must show that it is there."""

    @secret_key.validator
    def _is_a_key(self, _: "Attribute[Any]", key: Secret) -> None:
        try:
            if key:
                Keys.parse(key.reveal())
        except NostrSdkError:
            raise ValueError("secret_key must be nsec1... or 64 hex digits.") from None

    @relays.validator
    def _names_one(self, _: "Attribute[Any]", relays: tuple[str, ...]) -> None:
        if not relays:
            raise ValueError("relays must name at least one relay; there is no default.")

    @blossom_servers.validator
    def _are_urls(self, setting: "Attribute[Any]", servers: tuple[str, ...]) -> None:
        for server in servers:
            http_url(self, setting, server)

    @property
    def known_relays(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.relays + self.lookup_relays))
