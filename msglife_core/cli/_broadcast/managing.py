"""`msglife broadcast list`, `show`, `pause`, `resume`, `cancel` and `failures`."""

import csv
import io
import sys
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from typing import BinaryIO

import click

from ... import BroadcastProgress, Host, Result
from .. import _views as views
from .._output import one_line, print_json, say
from .._selection import confirm, last_option, print_rows, yes_option
from .._session import json_option, with_host
from .cells import as_text
from .following import command_for, follow, report, state_of, wait_option

_COUNTS = ("total", "queued", "sent", "failed", "held", "cancelled")

manage = click.Group()
_key = click.argument("key")


@manage.command("list")
@last_option
@json_option
def list_broadcasts(last: int | None, as_json: bool) -> None:
    """List broadcasts."""

    async def rows(host: Host, last: int | None) -> AsyncIterator[BroadcastProgress]:
        newest = []
        async for progress in host.broadcasts():
            newest.append(progress)
            if len(newest) == last:
                break
        for progress in reversed(newest):
            yield progress

    print_rows(rows, last, print_json if as_json else None, _print_list)


@manage.command()
@_key
@json_option
def show(key: str, as_json: bool) -> None:
    """Say how far one has come."""
    report(with_host(lambda host: host.broadcast_named(key).progress()), as_json=as_json)


@manage.command()
@_key
@json_option
def pause(key: str, as_json: bool) -> None:
    """Stop one until it is resumed."""
    report(with_host(lambda host: host.broadcast_named(key).pause()), as_json=as_json)


@manage.command()
@_key
@wait_option
@json_option
def resume(key: str, wait: float | None, as_json: bool) -> None:
    """Go on with one, and wait for it."""

    async def work(host: Host) -> BroadcastProgress:
        broadcast = host.broadcast_named(key)
        await broadcast.resume()
        return await follow(host, broadcast, wait)

    sys.exit(report(with_host(work, chat_on_stderr=as_json), as_json=as_json))


@manage.command()
@_key
@yes_option
@json_option
def cancel(key: str, yes: bool, as_json: bool) -> None:
    """Stop one for good. No other message is touched."""
    if not yes and (queued := with_host(lambda host: host.broadcast_named(key).progress()).queued):
        confirm(f"Cancel {one_line(key)}, which {queued:,} have yet to get?", yes=yes)
    report(with_host(lambda host: host.broadcast_named(key).cancel()), as_json=as_json)


@manage.command()
@_key
@click.option("--output", "-o", type=click.File("wb"), default="-", help="A file, or - to print.")
@json_option
def failures(key: str, output: BinaryIO, as_json: bool) -> None:
    """List who did not get it, as CSV.

    The list opens in a spreadsheet as text, and can be the FILE of another broadcast.
    """

    async def work(host: Host) -> None:
        broadcast = await host.broadcast_named(key)
        # Without the byte-order mark, Excel reads it in the local code page.
        text = io.TextIOWrapper(output, "utf-8" if as_json else "utf-8-sig", newline="")
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
        if not as_json:
            text.write("address,outcome,gone,kind,reason,message\r\n")
        async for result in broadcast.undelivered():
            print_json(result, file=text) if as_json else writer.writerow(_cells_of(result))
        text.detach()

    with_host(work)


def _cells_of(result: Result) -> list[object]:
    failure = result.failure
    assert failure
    outcome = {"suppressed": "cancelled", "unknown_after_send": "held"}.get(result.status, "failed")
    gone = "yes" if failure.recipient_gone else "no"
    address, reason = as_text(one_line(result.to), is_first=True), as_text(one_line(failure.detail))
    return [address, outcome, gone, failure.kind, reason, result.id]


def _print_list(broadcasts: list[BroadcastProgress], has_more: bool) -> None:
    if not broadcasts:
        return say("There is no broadcast.")
    views.print_table(
        ("Key", "State", "Accepted", *map(str.title, _COUNTS)),
        (
            (
                *(each.key, views.state(state_of(each))),
                views.local_time(datetime.fromtimestamp(each.created_at, UTC)),
                *(f"{getattr(each, name):,}" for name in _COUNTS),
            )
            for each in broadcasts
        ),
    )
    return say(
        "There are earlier ones; --last N lists more." if has_more else "",
        f"For the next step with one, run {command_for('show', broadcasts[-1].key)}.",
    )
