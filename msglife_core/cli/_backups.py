"""`msglife backup` and `restore`."""

import shlex
from functools import partial
from pathlib import Path

import anyio
import click

from .. import ConfigError, Host
from . import _views as views
from ._output import count_of, print_json, say
from ._session import json_option, operator_of_store, with_host


@click.command()
@click.argument("file", type=Path)
@click.option("--overwrite", is_flag=True, help="Replace the file if it exists.")
@json_option
def backup(file: Path, overwrite: bool, as_json: bool) -> None:
    """Copy the store to a file, while bots go on running."""

    async def work(host: Host) -> str:
        with views.progress_bar("Copying"):
            await host.operator.backup(file, overwrite=overwrite)
        return host.operator.store

    store = with_host(work)
    if as_json:
        print_json({"store": store, "backup": file})
    else:
        say(f"Copied {store}. To go back to it, run `msglife restore {shlex.quote(str(file))}`.")


@click.command()
@click.argument("file", type=Path, required=False)
@click.option("--in-place", is_flag=True, help="Other tools have restored it: only do the holding.")
@json_option
def restore(file: Path | None, in_place: bool, as_json: bool) -> None:
    """Replace the store with a backup, while no bot runs.

    What was unfinished in the backup may have been finished since, so it is not repeated: sends
    are held, and turns become dead letters.
    """
    if bool(file) == in_place:
        raise ConfigError("Give either a backup's file, or --in-place.")
    operator = operator_of_store()
    with views.progress_bar("Restoring") as on_progress:
        restored = anyio.run(partial(operator.restore, file, on_progress=on_progress))
    if as_json:
        return print_json(restored)
    former = restored.former_store
    say(f"Restored {operator.store}.", f"The former store is kept as {former}." if former else "")
    if restored.held:
        held = count_of(restored.held, "unfinished message")
        say(f"Held {held}; see `msglife outbox list --status held`.")
    if restored.dead:
        dead = count_of(restored.dead, "unanswered event")
        say(f"Set aside {dead}; see `msglife inbox list --status dead`.")
    return say(
        "Start `msglife run`. What was written to the bot before now may have been answered, so it",
        "is not answered again; see it with `msglife inbox list --reason before_restore`.",
    )
