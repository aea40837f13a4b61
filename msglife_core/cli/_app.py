"""The command's root: its options, its table of commands, and how errors end it."""

import sys
from collections.abc import Iterator, Mapping
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from .._model.errors import AddressError, ConfigError, InvalidMessage, MsglifeError, StoreError
from . import _output
from ._output import invocation
from ._session import Exit, new_app

_MODULES = {
    "run": "_run",
    "send": "_send",
    "status": "_accounts",
    "pause": "_accounts",
    "resume": "_accounts",
    "outbox": "_outbox",
    "inbox": "_inbox",
    "doctor": "_checks",
    "plugins": "_checks",
    "backup": "_backups",
    "restore": "_backups",
    "move": "_move",
    "new-plugin": "_new_plugin",
}


class _Commands(Mapping[str, Any]):
    """Imports only the command that is asked for, since `send` starts afresh for each message."""

    def __getitem__(self, name: str) -> Any:
        module = import_module(f"{__package__}.{_MODULES[name]}")
        return typer.main.get_group(module.app).commands[name]

    def __iter__(self) -> Iterator[str]:
        return iter(_MODULES)

    def __len__(self) -> int:
        return len(_MODULES)


class _Root(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        settings["commands"] = _Commands()
        super().__init__(**settings)


app = new_app(cls=_Root)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"msglife {version('msglife-core')}")
        raise typer.Exit


@app.callback()
def root(
    config: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="By default $MSGLIFE_CONFIG, else msglife.toml if it is here."
        ),
    ] = None,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Log every step.")] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """The delivery layer under chat bots and AI agents."""
    invocation.config, invocation.is_verbose = config, verbose


def main() -> None:
    _output.tolerate_any_text()
    try:
        app(prog_name="msglife")
    except MsglifeError as error:
        if not _output.was_logged(str(error)):
            _output.note(str(error))
        sys.exit(_exit_code(error))


def _exit_code(error: MsglifeError) -> Exit:
    if isinstance(error, ConfigError | AddressError | InvalidMessage):
        return Exit.USAGE
    return Exit.UNKNOWN if isinstance(error, StoreError) and error.maybe_stored else Exit.FAILED
