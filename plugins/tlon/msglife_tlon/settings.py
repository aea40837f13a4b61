"""An account's settings."""

from collections.abc import Iterable
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from attrs import Attribute, field, frozen, validators

from msglife_core.sdk import Secret, http_url

from .ids import is_club
from .ships import ship_name

_TLON_HOSTING = "https://memex.tlon.network"


def _without_final_slash(url: str) -> str:
    return url.rstrip("/")


def _inviters(spellings: Iterable[str]) -> tuple[str, ...]:
    names = []
    for spelling in spellings:
        if not (name := spelling if spelling == "*" or is_club(spelling) else ship_name(spelling)):
            raise ValueError(
                f"accept_invites lists {spelling!r}, which is not a ship's name or a group DM's id."
            )
        names.append(name)
    return tuple(names)


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@frozen(kw_only=True)
class Settings:
    """The keys of a Tlon account."""

    code: Secret
    """What `+code` prints in the ship's dojo."""
    url: str = field(default="", converter=_without_final_slash)
    """Where the ship serves its web interface. Only the process that delivers needs it."""
    hosting_url: str = field(default="", converter=_without_final_slash)
    """Tlon's upload service, for a hosted ship whose `url` is not under tlon.network."""
    allow_http: bool = False
    """Send the code unencrypted to a ship on another machine."""
    nickname: str = ""
    """Post under this name, labelled as a bot."""
    require_mention: bool = True
    accept_invites: tuple[str, ...] = field(default=(), converter=_inviters)
    """Ships and group DMs whose invitations are accepted at once, or `*`."""
    model_signature: bool = False
    timeout: float = field(default=30, validator=validators.gt(0))
    """Seconds to wait for the ship's answer, and again for a channel's host."""
    lands_within: float = field(default=120, validator=validators.gt(0))
    """Seconds for which a request that was cut off may still be waiting in a busy ship."""
    silence: float = field(default=60, validator=validators.gt(0))
    """Seconds without a byte after which an event stream is dead. A ship beats every 20."""

    @url.validator
    def _is_a_ships(self, setting: "Attribute[Any]", given: str) -> None:
        if not given and not self.code:
            return
        http_url(self, setting, given)
        if urlsplit(given).path:
            raise ValueError(
                "url must be the ship's address with no path, such as https://ship.example.org."
            )
        self._require_encryption(setting.name, given, "code")

    @hosting_url.validator
    def _is_a_service(self, setting: "Attribute[Any]", given: str) -> None:
        if given:
            http_url(self, setting, given)
            self._require_encryption(setting.name, given, "upload token")

    @property
    def hosting(self) -> str:
        """The upload service, if the ship has one."""
        is_hosted = (urlsplit(self.url).hostname or "").endswith(".tlon.network")
        return self.hosting_url or (_TLON_HOSTING if is_hosted else "")

    def _require_encryption(self, name: str, given: str, secret: str) -> None:
        url = urlsplit(given)
        if url.scheme == "http" and not self.allow_http and not _is_loopback(url.hostname or ""):
            raise ValueError(
                f"{name} would send the ship's {secret} unencrypted. "
                "Use https, or set allow_http = true."
            )
