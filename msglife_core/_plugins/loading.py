"""Finding plugins, and building an account from its configuration."""

import hashlib
import os
import re
from collections.abc import Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, get_type_hints
from urllib.parse import urlsplit

import attrs

from .._model.errors import AddressError, ConfigError
from .._model.secret import Redactor, Secret
from .._model.versions import BrokenPlugin as BrokenPlugin
from .._model.versions import load_entry_point
from . import settings
from .account import EVERYBODY, UNVERIFIED, Account, AccountOptions
from .channel import Channel
from .guard import Guard
from .sharing import shareable

CHANNELS, OBSERVERS = "msglife.channels", "msglife.observers"
is_account_name = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}").fullmatch


class FromFile(dict[str, Any]):
    """An account's settings as a file gives them, which the environment overrides."""


class Implied(FromFile):
    """The settings of an account that is there only because none is configured."""


@cache
def installed(group: str) -> Mapping[str, EntryPoint]:
    """Nothing is imported."""
    return {entry_point.name: entry_point for entry_point in entry_points(group=group)}


def load_plugin(group: str, name: str) -> Any:
    if name not in (known := installed(group)):
        hint = settings.did_you_mean(name, known)
        remedy = hint if hint.endswith("?") else f"; install the package msglife-{name}."
        raise ConfigError(f"No plugin named {name!r} is installed{remedy}")
    return load_entry_point(known[name])


def load_observer(observer: object) -> object:
    """Takes an observer, its class, or the name of an installed one."""
    if isinstance(observer, str):
        return load_plugin(OBSERVERS, observer)()
    return observer() if isinstance(observer, type) else observer


def load_account(name: str, given: object) -> Account:
    """`given` is the account's table of settings, or a channel object.

    The environment overrides a file, and code overrides the environment.
    """
    if not is_account_name(name):
        raise ConfigError(
            f"The account name {name!r} must be lower-case letters, digits, '-' and '_'."
        )
    table: dict[str, Any] = dict(given) if isinstance(given, Mapping) else {"plugin": given}

    def with_environment(keys: list[str]) -> dict[str, Any]:
        found = {key: os.environ.get(settings.variable_for(name, key)) for key in keys}
        environment = {key: value for key, value in found.items() if value}
        return table | environment if isinstance(given, FromFile) else environment | table

    chosen = with_environment(["plugin"]).get("plugin", name)
    plugin = load_plugin(CHANNELS, chosen) if isinstance(chosen, str) else chosen
    settings_class = settings_class_of(plugin)
    keys = ["plugin", *settings.keys_of(AccountOptions), *settings.keys_of(settings_class)]
    for key in table.keys() - set(keys):
        hint = settings.did_you_mean(key, keys)
        raise ConfigError(f"Account {name} has an unknown setting {key!r}{hint}")

    values = with_environment(keys)
    options = settings.structure(AccountOptions, values, name)
    own = settings.structure(settings_class, values, name) if settings_class else None
    secrets = _secrets(own)
    redact = Redactor(secret.reveal() for secret in secrets.values())
    redact.add(urlsplit(options.proxy or "").password or "")
    plugin_name = chosen if isinstance(chosen, str) else _class_of(plugin).__name__
    try:
        if isinstance(plugin, type):
            plugin = plugin(settings=own) if own else plugin()
        channel = Channel(plugin, Guard(redact), ack=options.ack)
        if options.allow_from:
            entries = (_resolve_entry(entry, channel, name) for entry in sorted(options.allow_from))
            options = attrs.evolve(options, allow_from=frozenset(entries))
    except ConfigError:
        raise
    except Exception as error:
        raise broken(plugin_name, redact(str(error))) from None

    if options.ack and options.ack not in channel.profile.ack_policies:
        supported = ", ".join(channel.profile.ack_policies)
        raise ConfigError(f"Account {name}: this channel's ack can only be {supported}.")
    lacking = [key for key, secret in secrets.items() if not secret and _is_required(own, key)]
    return Account(
        name=name,
        plugin_name=plugin_name,
        options=options,
        channel=channel,
        fingerprint=_fingerprint(own, secrets, options),
        missing_secret=settings.missing(name, lacking[0]) if lacking else None,
        shareable={"plugin": chosen, **shareable(values, options, own, redact)}
        if isinstance(chosen, str)
        else {},
        is_implied=isinstance(given, Implied),
    )


def broken(plugin_name: str, why: str) -> BrokenPlugin:
    return BrokenPlugin(f"The plugin {plugin_name} is broken: {settings.with_full_stop(why)}")


def _resolve_entry(entry: str, channel: Channel, account: str) -> str:
    """An entry of `allow_from`, spelt as the channel spells its senders."""
    if entry == EVERYBODY:
        return entry
    prefix = UNVERIFIED if entry.startswith(UNVERIFIED) else ""
    sender = entry.removeprefix(prefix).strip()
    try:
        if sender in ("", EVERYBODY):
            raise AddressError(f'{entry!r} names nobody. Write an id, or "*" for everybody.')
        return prefix + channel.resolve_sender(sender, is_verified=not prefix)
    except AddressError as error:
        # The channel quotes the entry, or leaves out one that may be a secret key.
        why = channel.guard.tidy(error)
        raise ConfigError(f"Account {account} has a wrong entry in allow_from: {why}") from None


def _class_of(plugin: object) -> type:
    return plugin if isinstance(plugin, type) else type(plugin)


def settings_class_of(plugin: Any) -> type | None:
    if not isinstance(plugin, type):
        return None
    if attrs.has(plugin):
        field = attrs.fields_dict(attrs.resolve_types(plugin))
        return next((f.type for f in field.values() if f.alias == "settings"), None)
    hints = get_type_hints(getattr(plugin, "__init__"))  # noqa: B009
    return hints.get("settings")


def _secrets(own: Any) -> dict[str, Secret]:
    values = attrs.asdict(own, recurse=False) if own else {}
    return {key: value for key, value in values.items() if isinstance(value, Secret)}


def _is_required(own: Any, key: str) -> bool:
    return attrs.fields_dict(type(own))[key].default is attrs.NOTHING


def _fingerprint(own: Any, secrets: Mapping[str, Secret], options: AccountOptions) -> str:
    values = attrs.asdict(own, recurse=False) if own else {}
    values |= {key: secret.reveal() for key, secret in secrets.items()}
    # The order of a set differs from one process to the next.
    stable = {k: sorted(v) if isinstance(v, set | frozenset) else v for k, v in values.items()}
    # A short digest notices a change, and is useless for checking guesses at a secret.
    return hashlib.sha256(repr((stable, options.proxy)).encode()).hexdigest()[:8]
