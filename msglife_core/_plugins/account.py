"""An account: a loaded channel, with the options that core keeps for itself."""

from __future__ import annotations

from collections.abc import Mapping
from urllib.parse import urlsplit

from attrs import Attribute, field, frozen
from attrs.validators import ge, optional

from .._model.event import Sender
from .._model.options import AckPolicy, OnUnknown
from .channel import Channel

EVERYBODY = "*"
UNVERIFIED = "unverified:"


def _web_address(_: object, setting: Attribute[str | None], value: str | None) -> None:
    if value is not None and not (
        value.startswith(("http://", "https://")) and urlsplit(value).hostname
    ):
        raise ValueError(f"{setting.name} must be an http:// or https:// URL")


def _host_and_port(_: object, __: object, value: str | None) -> None:
    host, _, port = (value or "").rpartition(":")
    if value is not None and not (host and port.isdecimal() and int(port) < 2**16):
        raise ValueError("listen must be a host and a port, like 127.0.0.1:8080")


@frozen(kw_only=True)
class AccountOptions:
    """The settings that every account has, whatever its channel."""

    allow_from: frozenset[str] | None = None
    allow_bots: bool = False
    loop_budget: int = 10
    concurrency: int | None = field(default=None, validator=optional(ge(1)))
    pace: bool = True
    on_unknown: OnUnknown | None = None
    ack: AckPolicy | None = None
    link_replies: bool = True
    follow_threads: bool | None = None
    proxy: str | None = field(default=None, validator=_web_address, repr=False)
    listen: str | None = field(default=None, validator=_host_and_port)
    public_url: str | None = field(default=None, validator=_web_address)


@frozen(eq=False)
class Account:
    """One bot on one platform, as this process has it configured."""

    name: str
    plugin_name: str
    options: AccountOptions
    channel: Channel
    fingerprint: str
    """Changes when the channel's settings do."""
    missing_secret: str | None
    """A sentence naming the credential without which this process cannot own the account."""
    shareable: Mapping[str, object]
    """Settings, free of credentials, with which another process can accept its messages."""
    is_implied: bool = False
    """Nobody configured it: it stands in for want of any other."""

    @property
    def on_unknown(self) -> OnUnknown:
        return self.options.on_unknown or self.channel.profile.on_unknown

    @property
    def ack_policy(self) -> AckPolicy:
        return self.options.ack or self.channel.profile.ack_policies[0]

    @property
    def follows_threads(self) -> bool:
        chosen = self.options.follow_threads
        return self.channel.profile.follow_threads if chosen is None else chosen

    def allows(self, sender: Sender) -> bool:
        """Whether `allow_from` admits them."""
        allowed = self.options.allow_from
        if allowed is None:
            return self.channel.profile.is_local
        if EVERYBODY in allowed or UNVERIFIED + sender.id in allowed:
            return True
        return sender.is_verified and sender.id in allowed
