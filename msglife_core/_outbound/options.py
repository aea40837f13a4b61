"""How one message is to be sent."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from datetime import datetime, timedelta
from functools import cache
from typing import Literal, TypedDict, TypeVar

from attrs import fields_dict, frozen

from .._model.errors import InvalidMessage, StoreError
from .._model.message import Message
from .._model.options import Durability, OnUnknown, Priority
from .._plugins.account import Account
from .._plugins.settings import did_you_mean
from .._text.clean import clean
from .new_intents import DEFAULT_TTL

Choice = TypeVar("Choice", Durability, OnUnknown)
_LONGEST_KEY = 512
_MOST_FALLBACKS = 10
_PRIORITIES = {priority.name.lower(): priority for priority in Priority}


class SendOptions(TypedDict, total=False):
    """The keyword arguments of `send` and its kin."""

    key: str | None
    """Names the message. Sending with it again, for 30 days, returns the first result."""
    ttl: float | timedelta
    """How long to keep trying, from when it is due. Seconds; 24 hours by default."""
    send_at: datetime | None
    """When to send it. It needs a time zone."""
    durability: Durability | str | None
    """Whether it may go without being stored. By default it may not."""
    on_unknown: OnUnknown | str | None
    """What to do about a send in doubt. By default, as the account does."""
    priority: Literal["urgent", "normal", "bulk"] | None
    """Whose conversation goes first when not all can. A turn's sends are urgent by default."""
    fallback: Sequence[str] | str | None
    """Addresses to try in turn if the message fails, expires or is held."""
    dry_run: bool
    """Check and render it, and store and send nothing."""


@frozen
class Policy:
    """`SendOptions`, checked and completed with the account's defaults."""

    durability: Durability
    on_unknown: OnUnknown
    priority: Priority = Priority.NORMAL
    key: str | None = None
    ttl: float = DEFAULT_TTL
    send_at: float | None = None
    dry_run: bool = False
    fallback: tuple[str, ...] = ()
    may_be_marked: bool = False
    """It may have to carry the mark of a possible duplicate, whatever `on_unknown` is."""

    @property
    def allows_preview(self) -> bool:
        """A preview is stored, and seen at once."""
        return not (self.send_at or self.dry_run or self.durability is Durability.DISABLED)

    def tolerating_store_errors(self) -> AbstractContextManager[None]:
        """Skip a look at the store if it fails, unless the message needs the store anyway."""
        return nullcontext() if self.durability is Durability.REQUIRED else suppress(StoreError)


plain_policy = cache(Policy)


def check_timeout(timeout: float) -> float:
    if not (isinstance(timeout, int | float) and timeout >= 0):
        raise InvalidMessage("timeout is a number of seconds; math.inf waits without a limit.")
    return timeout


def policy_for(
    account: Account, options: SendOptions, priority: Priority = Priority.NORMAL
) -> Policy:
    if not options:
        return plain_policy(account.channel.profile.durability, account.on_unknown, priority)
    for name in options.keys() - SendOptions.__optional_keys__:
        hint = did_you_mean(name, SendOptions.__optional_keys__)
        if name in fields_dict(Message):
            hint = f"; write Message(text, {name}=...)."
        raise TypeError(f"{name!r} is not an option of a send{hint}")
    key, ttl, send_at = options.get("key"), options.get("ttl", DEFAULT_TTL), options.get("send_at")
    durability = _choice(Durability, options.get("durability"), account.channel.profile.durability)
    fallback = fallback_in(options)

    if key is not None:
        check_key(key)
    if durability is Durability.DISABLED and (key or send_at or fallback):
        raise InvalidMessage(
            "key, send_at and fallback need the store, so durability cannot be disabled."
        )
    if (named := options.get("priority")) not in (None, *_PRIORITIES):
        raise InvalidMessage(f"{named!r} is not one of {', '.join(_PRIORITIES)}.")
    return Policy(
        durability=Durability.REQUIRED if fallback else durability,
        priority=_PRIORITIES[named] if named else priority,
        on_unknown=_choice(OnUnknown, options.get("on_unknown"), account.on_unknown),
        key=key,
        ttl=seconds_of(ttl),
        send_at=None if send_at is None else timestamp_of(send_at),
        fallback=fallback,
        dry_run=options.get("dry_run", False),
    )


def check_key(key: object) -> str:
    if not (isinstance(key, str) and 0 < len(key) <= _LONGEST_KEY and clean(key) == key):
        raise InvalidMessage(f"A key is a string of 1 to {_LONGEST_KEY} ordinary characters.")
    return key


def seconds_of(ttl: float | timedelta) -> float:
    seconds = ttl.total_seconds() if isinstance(ttl, timedelta) else ttl
    if not (isinstance(seconds, int | float) and seconds > 0):
        raise InvalidMessage("ttl must be a timedelta or a number of seconds, more than 0.")
    return seconds


def timestamp_of(send_at: object) -> float:
    if not (isinstance(send_at, datetime) and send_at.tzinfo):
        raise InvalidMessage("send_at must be a datetime with a time zone.")
    return send_at.timestamp()


def refuse(options: Mapping[str, object], action: str, *names: str) -> None:
    for name in names:
        if options.get(name):
            raise InvalidMessage(f"{action} takes no {name}.")


def fallback_in(options: SendOptions) -> tuple[str, ...]:
    if not (given := options.get("fallback")):
        return ()
    addresses = (given,) if isinstance(given, str) else given
    if not isinstance(addresses, list | tuple) or len(addresses) > _MOST_FALLBACKS:
        raise InvalidMessage(f"fallback is a list of up to {_MOST_FALLBACKS} addresses.")
    return tuple(addresses)


def _choice(kind: type[Choice], given: str | None, default: Choice) -> Choice:
    try:
        return default if given is None else kind(given)
    except ValueError:
        raise InvalidMessage(f"{given!r} is not one of {', '.join(kind)}.") from None
