"""What `outbox` and `inbox` share: filters, and acting on ids or on all that match."""

import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

import click

from .. import ConfigError, Host
from ..operations import Refused, Tally
from ._output import count_of, note, print_json, say
from ._session import Exit, with_host
from ._times import age_or_time

Row = TypeVar("Row")
Command = TypeVar("Command", bound=Callable[..., None])

_ROWS_FOR_PEOPLE = 20
_REFUSALS_SHOWN = 10


time_option = partial(click.option, type=age_or_time, metavar="TIME")
ids_argument = click.argument("ids", type=int, nargs=-1)
older_than = time_option("--older-than", "--until", help="An age such as 7d, or a clock time.")
newer_than = time_option("--newer-than", "--since", help="An age, or a clock time such as 14:02.")
last_option = click.option(
    "--last",
    type=click.IntRange(1),
    metavar="N",
    help=f"The newest N. A table has {_ROWS_FOR_PEOPLE}, and JSON has all.",
)
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def print_rows(
    rows: Callable[[Host, int | None], AsyncIterator[Row]],
    last: int | None,
    print_each: Callable[[Row], None] | None,
    print_table: Callable[[list[Row], bool], None],
) -> None:
    """Stream the rows to `print_each`, or else print a table of the latest ones."""

    async def work(host: Host) -> None:
        if print_each:
            async for row in rows(host, last):
                print_each(row)
        else:
            shown = last or _ROWS_FOR_PEOPLE
            found = [row async for row in rows(host, shown + 1)]
            print_table(found[-shown:], len(found) > shown)

    with_host(work)


def require_one_way(ids: Sequence[int], where: Mapping[str, object], every: bool) -> None:
    """Acting on everything is never the default."""
    if bool(ids) == (every or any(value is not None for value in where.values())):
        raise ConfigError("Give either ids, or filters such as --status, or --all.")


def confirm(question: str, *, yes: bool) -> None:
    """Ask before the host starts, since asking blocks."""
    if yes:
        return
    if not (sys.stdin and sys.stdin.isatty()):
        raise ConfigError(f"{question} Add --yes to go ahead.")
    click.confirm(question, abort=True, err=True)


async def act_on_each(ids: Sequence[int], act: Callable[[int], Awaitable[None]]) -> Exit:
    """Act on each id. A refusal is printed, and does not stop the rest."""
    code = Exit.OK
    for id in dict.fromkeys(ids):
        try:
            await act(id)
        except Refused as refusal:
            note(str(refusal))
            code = Exit.FAILED
    return code


def report(tally: Tally, verb: str, noun: str, then: str = "", *, as_json: bool) -> Exit:
    if as_json:
        print_json(tally)
    else:
        say(f"{verb} {count_of(tally.changed, noun)}.", then if tally.changed else "")
        reasons = list(tally.refusals.values())
        for reason in reasons[:_REFUSALS_SHOWN]:
            note(reason)
        if more := len(reasons[_REFUSALS_SHOWN:]):
            note(f"{more:,} more were left as they are.")
    return Exit.FAILED if tally.refusals else Exit.OK


async def next_step(host: Host, address: str, then: str) -> str:
    """Return `then`, unless the account is down or paused: in that case, say so instead."""
    [status] = await host.operator.status(address.partition(":")[0])
    if status.findings and (status.is_down or status.state == "paused"):
        first = status.findings[0]
        return f"Account {status.name}: {first.text} {first.remedy}"
    return then
