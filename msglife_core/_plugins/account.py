"""An account: a loaded channel, with the options that core keeps for itself."""

from __future__ import annotations

import traceback
from urllib.parse import urlsplit

from attrs import Attribute, field, frozen

from .._model.errors import MsglifeError
from .._model.failure import Failure, FailureKind, PlatformError, Posted
from .._model.log import log
from .._model.options import AckPolicy, OnUnknown
from .._model.secret import Redactor
from .._text.clean import clean
from .channel import Channel

_LONGEST_DETAIL = 500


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
    allow_from: frozenset[str] | None = None
    allow_bots: bool = False
    loop_budget: int = 10
    pace: bool = True
    on_unknown: OnUnknown | None = None
    ack: AckPolicy | None = None
    link_replies: bool = True
    proxy: str | None = field(default=None, validator=_web_address, repr=False)
    listen: str | None = field(default=None, validator=_host_and_port)
    public_url: str | None = field(default=None, validator=_web_address)


@frozen(eq=False)
class Account:
    name: str
    plugin_name: str
    options: AccountOptions
    channel: Channel
    fingerprint: str
    """Changes when the channel's settings do."""
    missing_secret: str | None
    """A sentence naming the credential without which this process cannot own the account."""
    redact: Redactor

    @property
    def on_unknown(self) -> OnUnknown:
        return self.options.on_unknown or self.channel.profile.on_unknown

    @property
    def ack_policy(self) -> AckPolicy:
        return self.options.ack or self.channel.profile.ack_policies[0]

    def explain(self, error: BaseException, posted: Posted = Posted.MAYBE) -> Failure:
        """What a hook's exception means, free of secrets. `posted` is for an unclassified one."""
        error = first_cause(error)
        if isinstance(error, PlatformError):
            known = error.failure
            detail = self._tidy(known.detail)
            return Failure(
                known.kind, known.posted, detail, known.retry_after, known.scope, known.may_resend
            )
        if isinstance(error, MsglifeError):
            return Failure(FailureKind.UNKNOWN, posted, self._tidy(str(error)))
        log.debug("%s", self.redact("".join(traceback.format_exception(error))))
        kind = FailureKind.UNKNOWN if isinstance(error, Exception) else FailureKind.CANCELLED
        detail = f"{type(error).__name__}: {error}".removesuffix(": ")
        return Failure(kind, posted, self._tidy(detail))

    def _tidy(self, detail: str) -> str:
        return clean(self.redact(detail)[:_LONGEST_DETAIL])


def first_cause(error: BaseException) -> BaseException:
    """The error inside the groups that task groups wrap it in."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error
