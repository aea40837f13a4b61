"""The command's root: its options, its table of commands, and how errors end it."""

import atexit
import gc
import sys
from collections.abc import Iterator, Mapping
from importlib import import_module
from pathlib import Path

import click

from .. import AddressError, ConfigError, InvalidMessage, MsglifeError, StoreError
from . import _output
from ._output import invocation
from ._session import Exit

_MODULES = {
    "run": "_run",
    "dev": "_dev",
    "send": "_send",
    "upsert": "_changes",
    "cancel": "_changes",
    "reschedule": "_changes",
    "broadcast": "_broadcast",
    "status": "_accounts",
    "pause": "_accounts",
    "resume": "_accounts",
    "trace": "_trace",
    "outbox": "_outbox",
    "inbox": "_inbox",
    "doctor": "_checks",
    "plugins": "_checks",
    "check": "_live_check",
    "backup": "_backups",
    "restore": "_backups",
    "move": "_move",
    "new-plugin": "_new_plugin",
}


class _Commands(Mapping[str, click.Command]):
    """Imports only the command that is asked for, since `send` starts afresh for each message."""

    def __getitem__(self, name: str) -> click.Command:
        module = import_module(f"{__package__}.{_MODULES[name]}")
        command: click.Command = getattr(module, name.replace("-", "_"))
        return command

    def __iter__(self) -> Iterator[str]:
        return iter(_MODULES)

    def __len__(self) -> int:
        return len(_MODULES)


@click.group(
    commands=_Commands(),
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.option(
    "--config",
    type=Path,
    metavar="FILE",
    help="By default $MSGLIFE_CONFIG, else msglife.toml if it is here.",
)
@click.option("--verbose", "-v", is_flag=True, help="Log every step.")
@click.version_option(package_name="msglife-core", message="msglife %(version)s")
def root(config: Path | None, verbose: bool) -> None:
    """The delivery layer under chat bots and AI agents."""
    invocation.config, invocation.is_verbose = config, verbose


def main() -> None:
    # The collection at exit would take a tenth of a short command's time.
    atexit.register(gc.freeze)
    _output.tolerate_any_text()
    try:
        root(prog_name="msglife")
    except MsglifeError as error:
        if not _output.was_logged(str(error)):
            _output.note(str(error))
        sys.exit(_exit_code(error))


def _exit_code(error: MsglifeError) -> Exit:
    if isinstance(error, ConfigError | AddressError | InvalidMessage):
        return Exit.USAGE
    return Exit.UNKNOWN if isinstance(error, StoreError) and error.maybe_stored else Exit.FAILED
