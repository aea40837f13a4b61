"""From a `store` setting to a database."""

import os
from importlib.metadata import entry_points
from pathlib import Path

from .._model.errors import ConfigError
from .database import Database
from .sqlite import SqliteDatabase

_SQLITE = "sqlite:///"


def database_for(store: str | os.PathLike[str] | None, relative_to: Path = Path()) -> Database:
    """Takes a URL or a path. Nothing is opened yet."""
    if store is None:
        import platformdirs

        return SqliteDatabase(platformdirs.user_state_path("msglife") / "msglife.db")
    location = os.fspath(store).removeprefix(_SQLITE)
    scheme, is_url, _ = location.partition("://")
    if location in ("", ":memory:") or (is_url and scheme == "sqlite"):
        raise ConfigError(f"A SQLite store is a file, named like {_SQLITE}bot.db.")
    if not is_url:
        return SqliteDatabase(relative_to / Path(location).expanduser())
    for entry_point in entry_points(group="msglife.stores", name=scheme):
        database: Database = entry_point.load()(location)
        return database
    package = "msglife-postgres" if scheme.startswith("postgres") else f"msglife-{scheme}"
    raise ConfigError(f"No installed plugin provides {scheme}:// stores; install {package}.")
