"""`msglife move`."""

import anyio
import click

from . import _views as views
from ._output import count_of, print_json, say
from ._session import json_option, operator_of_store


@click.command()
@click.argument("url")
@json_option
def move(url: str, as_json: bool) -> None:
    """Move the SQLite store to PostgreSQL, whole, while no bot runs.

    URL is an empty store, such as postgresql://HOST/DATABASE. The file keeps its data, but can no
    longer be used. If the move is cut short, run it again.
    """
    operator = operator_of_store()
    with views.progress_bar("Moving"):
        moved = anyio.run(operator.move, url)
    if as_json:
        return print_json({"from": operator.store, "to": moved.store, "rows": moved.rows})
    messages, events = count_of(moved.messages, "message"), count_of(moved.events, "event")
    return say(
        f"Moved {messages} and {events} to {moved.store}.",
        "Set `store` to that URL, and start `msglife run`.",
    )
