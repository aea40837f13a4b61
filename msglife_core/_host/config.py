"""Reading `msglife.toml` and the environment."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from attrs import field, frozen

from .._model.errors import ConfigError
from .._plugins.loading import CHANNELS, FromFile, Implied, installed
from .._plugins.settings import did_you_mean, variable_for
from .._store.opening import locate

DEFAULT_FILE = "msglife.toml"
_KEYS = {"store": (str, "a string"), "channels": (dict, "tables"), "observers": (list, "a list")}


@frozen
class Config:
    """What `msglife.toml` and the environment say, as the arguments of a `Host`."""

    store: str = field(repr=False)
    accounts: Mapping[str, object] = field(repr=False)
    observers: Sequence[str]
    file: Path | None
    """None if only the environment was read."""

    @staticmethod
    def read(path: str | os.PathLike[str] | None = None) -> Config:
        """Without a path: `MSGLIFE_CONFIG`, else `msglife.toml` if the working folder has one."""
        named = path or os.environ.get("MSGLIFE_CONFIG")
        file = Path(named or DEFAULT_FILE).expanduser()
        return _read(file if named or file.exists() else None)

    @staticmethod
    def variable(account: str, key: str) -> str:
        """The name of the environment variable that overrides an account's setting."""
        return variable_for(account, key)


def _read(file: Path | None) -> Config:
    document = _parse(file) if file else {}
    for key, value in document.items():
        if key not in _KEYS:
            raise ConfigError(f"{file} has an unknown setting {key!r}{did_you_mean(key, _KEYS)}")
        if not isinstance(value, _KEYS[key][0]):
            raise ConfigError(f"In {file}, {key} must be {_KEYS[key][1]}.")
    tables = document.get("channels", {})
    for name, table in tables.items():
        if not isinstance(table, dict):
            raise ConfigError(f"In {file}, {name} belongs in an account's table: [channels.NAME].")

    names = [*tables, *_accounts_in_environment(list(tables))]
    if store := os.environ.get("MSGLIFE_STORE"):
        store = locate(store)
    else:
        store = locate(document.get("store"), relative_to=file.parent if file else Path())
    accounts = {name: FromFile(tables.get(name, {})) for name in names}
    return Config(store, accounts or {"console": Implied()}, document.get("observers", []), file)


def _parse(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ConfigError(f"{file} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{file} is not UTF-8; save it again in that encoding.") from None
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{file} is not valid TOML: {error}.") from None


def _accounts_in_environment(configured: list[str]) -> list[str]:
    """The accounts with a `plugin` variable, or any variable and an installed plugin's name."""
    variables = [
        name for name, value in os.environ.items() if value and name.startswith("MSGLIFE_")
    ]
    chosen = [
        name.removeprefix("MSGLIFE_").removesuffix("_PLUGIN").lower()
        for name in variables
        if name.endswith("_PLUGIN")
    ]
    # The longest name claims a variable first, and among equals a configured one.
    candidates = sorted([*configured, *chosen, *installed(CHANNELS)], key=len, reverse=True)
    owners = (
        next((name for name in candidates if variable.startswith(variable_for(name, ""))), None)
        for variable in sorted(variables)
    )
    return [name for name in dict.fromkeys(owners) if name and name not in configured]
