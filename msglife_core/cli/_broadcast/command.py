"""`msglife broadcast FILE TEXT`."""

import hashlib
import io
import re
import shlex
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import anyio
import click

from ... import (
    BroadcastEstimate,
    BroadcastProgress,
    BroadcastState,
    ConfigError,
    Host,
    InvalidMessage,
    Markdown,
    Message,
)
from .. import _views as views
from .._output import count_of, note, print_json, say
from .._send import at_option, attach_option, markdown_option, read_text, silent_option
from .._session import json_option, with_host
from .._times import seconds
from .following import bar, follow, report, wait_option
from .managing import manage
from .recipients import Recipients
from .table import Table

_ROWS_BETWEEN_UPDATES = 5000


class _WithSubcommands(click.Command):
    """A first argument that names one of them is not a file."""

    def make_context(
        self,
        info_name: str | None,
        args: list[str],
        parent: click.Context | None = None,
        **more: Any,
    ) -> click.Context:
        if args and args[0] in manage.commands:
            return manage.make_context(info_name, args, parent, **more)
        return super().make_context(info_name, args, parent, **more)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        manage.format_commands(ctx, formatter)


@click.command(cls=_WithSubcommands)
@click.argument("file", type=click.File("rb"))
@click.argument("text", required=False)
@click.option("--account", metavar="NAME", help="Whose ids FILE lists, if there are several.")
@click.option("--column", metavar="HEADING", help="Or its number. Needed if several could be it.")
@click.option("--skip-bad", is_flag=True, help="Name the bad rows, and send to the rest.")
@click.option("--exact-ids", is_flag=True, help="Long ids that end in zeros are not rounded.")
@click.option("--key", help="Names it. Nobody gets the same key twice.")
@attach_option
@markdown_option
@silent_option
@at_option
@click.option("--ttl", type=seconds, default="24h", help="How long to keep trying each recipient.")
@wait_option
@click.option("--dry-run", is_flag=True, help="Only check it, and give its count and duration.")
@json_option
def broadcast(
    file: io.BufferedReader,
    text: str | None,
    key: str | None,
    attach: tuple[str, ...],
    markdown: bool,
    silent: bool,
    send_at: datetime | None,
    ttl: float,
    wait: float | None,
    dry_run: bool,
    as_json: bool,
    **reading: Any,
) -> None:
    """Send one message to everybody in a file.

    FILE has addresses or ids, one a line or in a CSV column. Either it or TEXT may be - for
    standard input. Ctrl-C pauses the broadcast, and the same command goes on with it.

    Exits with 0 if everybody got it, 1 if somebody did not, 2 for bad input, 3 if some are still
    queued, and 4 if somebody may or may not have it.
    """
    is_piped = sys.stdin is not None and file is sys.stdin.buffer
    if is_piped and (text == "-" or (text is None and not attach)):
        raise ConfigError("Standard input holds the list, so give TEXT as an argument.")
    words = text or "" if is_piped else read_text(text)
    message = Message(Markdown(words) if markdown else words, attachments=attach, silent=silent)
    table = Table(file, "standard input" if is_piped else file.name)
    name = key if key is not None else _key_for(table.name, words, attach, reading)

    async def read(host: Host) -> Recipients:
        accounts = [status.name for status in await host.operator.status(patience=0)]
        if account := reading["account"]:
            # Only to refuse a name that is no account's.
            await host.operator.status(account, patience=0)
        return Recipients(table, host, accounts, **reading)

    async def estimate(host: Host) -> BroadcastEstimate:
        recipients = await read(host)
        if earlier := await _progress_of(host, name):
            note(f"{earlier.total:,} have been given {name} already, and would not get it again.")
        else:
            _check_time(send_at)
        with _counted(recipients) as addresses:
            return await host.estimate_broadcast(addresses, message)

    async def send(host: Host) -> BroadcastProgress:
        recipients, earlier = await read(host), await _progress_of(host, name)
        if earlier:
            _check_repeat(earlier, is_named=key is not None)
        else:
            _check_time(send_at)
        with anyio.CancelScope() as storing, _counted(recipients, storing) as addresses:
            stored = await host.broadcast(addresses, message, key=name, ttl=ttl, send_at=send_at)
            progress = await stored.resume()
        if earlier:
            note(f"{name} had {count_of(earlier.total, 'recipient')}, who do not get it twice.")
        is_later = send_at and send_at > datetime.now(UTC)
        if is_later:
            note(f"It begins at {views.local_time(send_at)}.")
        elif progress.queued and wait != 0:
            note(f"Sending {name} to {progress.queued:,}. Ctrl-C pauses it.")
        return await follow(host, stored, 0 if is_later and wait is None else wait)

    if not dry_run:
        progress = with_host(send, may_create_store=True, chat_on_stderr=as_json)
        sys.exit(report(progress, as_json=as_json))
    found = with_host(estimate, may_create_store=True, is_dry_run=True)
    print_json(found) if as_json else say(_describe(found))


def _key_for(file: str, words: str, attach: tuple[str, ...], reading: dict[str, Any]) -> str:
    """The same for the same command, so that repeating it after a kill sends nobody a copy."""
    command = Path(file).name, words, attach, reading["account"]
    digest = hashlib.sha256(ascii(command).encode()).hexdigest()[:10]
    return "-".join([*re.findall(r"[^\W_]+", Path(file).stem[:40]), digest])


async def _progress_of(host: Host, key: str) -> BroadcastProgress | None:
    broadcast = host.broadcast_named(key)
    with suppress(InvalidMessage):
        return await broadcast.progress()
    return None


def _check_time(send_at: datetime | None) -> None:
    if send_at and send_at < datetime.now(UTC):
        raise InvalidMessage(f"--at is {views.local_time(send_at)}, which has passed.")


def _check_repeat(earlier: BroadcastProgress, *, is_named: bool) -> None:
    """A repeat of one that has ended may mean either, so it does not guess."""
    afresh = "To send it to everybody afresh, add --key with a new name."
    if earlier.state is BroadcastState.CANCELLED:
        raise InvalidMessage(f"Broadcast {earlier.key} was cancelled, which is final. {afresh}")
    if earlier.total and not earlier.queued and not is_named:
        when = views.local_time(datetime.fromtimestamp(earlier.created_at, UTC))
        raise InvalidMessage(
            f"This was broadcast at {when}, to {count_of(earlier.total, 'recipient')}. {afresh} "
            f"To reach only those who are new, add --key {shlex.quote(earlier.key)}."
        )


@contextmanager
def _counted(
    recipients: Recipients, storing: anyio.CancelScope | None = None
) -> Iterator[AsyncIterator[str]]:
    """Once all are read, Ctrl-C waits for `storing`, since half a list could not be resumed."""

    async def addresses() -> AsyncIterator[str]:
        async for address in recipients:
            if not recipients.count % _ROWS_BETWEEN_UPDATES:
                shown.update(task, completed=recipients.count)
            yield address
        shown.update(task, completed=recipients.count)
        if storing:
            storing.shield = True

    with bar("Reading") as shown:
        task = shown.add_task("", total=None)
        try:
            yield addresses()
        except anyio.get_cancelled_exc_class():
            note("Stopped while reading the list, so nobody was added.")
            raise


def _describe(estimate: BroadcastEstimate) -> str:
    minutes, rest = divmod(max(round(estimate.seconds), 1), 60)
    hours, minutes = divmod(minutes, 60)
    units = ((hours, "hour"), (minutes, "minute"), (0 if hours else rest, "second"))
    duration = " ".join(count_of(number, unit) for number, unit in units if number)
    basis = "at the platform's pace" if estimate.is_paced else "if the platform answers promptly"
    return f"It would go to {count_of(estimate.total, 'recipient')} in about {duration}, {basis}."
