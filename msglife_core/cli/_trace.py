"""`msglife trace`."""

import shlex
from datetime import datetime

import click
from rich.text import Text

from .. import ConfigError, Host
from ..operations import LARGEST_PAGE, Trace, TraceEntry
from . import _views as views
from ._output import one_line, print_json, say
from ._selection import time_option
from ._session import json_option, with_host

_LONGEST_TEXT = 200


@click.command()
@click.argument("address", required=False)
@time_option("--around", help="Such as 14:02, 2027-01-02T14:02, or 15m for that ago.")
@click.option("--key", help="Around the message that was sent with this key.")
@click.option(
    "--limit",
    type=click.IntRange(1, LARGEST_PAGE),
    default=20,
    help="How many events and messages. Each brings the rest of its turn.",
)
@click.option("--cursor", help="From an earlier trace, to go on from there.")
@json_option
def trace(
    address: str | None,
    around: datetime | float | None,
    key: str | None,
    limit: int,
    cursor: str | None,
    as_json: bool,
) -> None:
    """Show what happened in a chat: events, runs, steps, replies and their delivery.

    ADDRESS may be only an account. Without it, every chat is shown.
    """

    async def work(host: Host) -> Trace:
        try:
            return await host.operator.trace(
                address, key=key, around=around, cursor=cursor, limit=limit
            )
        except ValueError as error:
            raise ConfigError(str(error)) from None

    found = with_host(work)
    if as_json:
        for entry in found.entries:
            print_json(entry)
    elif not found.entries:
        say("The store has nothing there. It keeps what was said for 7 days.")
    else:
        _print_table(found.entries)
        print()
        _advise(found, [*filter(None, [address]), *(["--key", key] if key else ())])


def _print_table(entries: tuple[TraceEntry, ...]) -> None:
    has_many_chats = len({entry.address for entry in entries}) > 1
    rows = []
    for entry in entries:
        what = Text(one_line(entry.summary), style="red" if entry.is_trouble else "")
        if entry.kind in ("turn", "question") and entry.message:
            what.append(f": message {entry.message}")
        words = " ".join((entry.text, *(f"[{name}]" for name in entry.files)))
        rows.append(
            (
                *(views.local_time(entry.at), *([entry.address] if has_many_chats else ())),
                *(entry.turn, what, views.excerpt(words, _LONGEST_TEXT)),
            )
        )
    views.print_table(("When", *(["Chat"] if has_many_chats else ()), "Turn", "What", ""), rows)


def _advise(found: Trace, arguments: list[str]) -> None:
    for entry in found.entries:
        if entry.kind == "turn" and entry.state == "dead":
            say(f"To mend turn {entry.turn}, see `msglife inbox show {entry.event}`.")
        elif entry.kind in ("reply", "message") and entry.state in ("failed", "held"):
            id = entry.message
            say(f"To mend message {id}, see `msglife outbox show {id}`.")
    for which, cursor in (("earlier", found.older), ("later", found.newer)):
        if cursor:
            command = shlex.join(["trace", *arguments, "--cursor", cursor])
            say(f"For {which} ones, run `msglife {command}`.")
