"""`msglife check`."""

import json
import platform
import sys
from collections import Counter
from contextlib import redirect_stdout
from importlib.metadata import entry_points, version

import anyio
import click

from ..live_check import CheckOutcome, LiveCheck
from ..sdk import Json
from . import _views as views
from ._output import count_of, invocation, note, one_line, print_json, say, set_up_logging
from ._selection import confirm
from ._session import Exit, json_option, until_signalled
from ._times import seconds

_ELSEWHERE = (
    "To get your reply, it must receive for the account. A bot that runs on it from another store "
    "would lose the messages that arrive meanwhile. Are you sure that there is none?"
)


def _json_object(given: str) -> dict[str, Json]:
    if not isinstance(options := json.loads(given), dict):
        raise ValueError("it must be a JSON object.")
    return options


def _patience(given: object) -> float:
    if not (time := seconds(given)):
        raise ValueError("it must be more than 0.")
    return time


@click.command()
@click.argument("address")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@click.option(
    "--receive/--no-receive",
    default=None,
    help="Ask for a reply and a click. By default, if a bot has run from this store.",
)
@click.option("--wait", type=_patience, default=90, metavar="TIME", help="For each of those.")
@click.option("--timeout", type=_patience, default=60, metavar="TIME", help="For each message.")
@click.option("--attach", metavar="FILE", help="A path or a URL, in place of a small picture.")
@click.option("--thread", metavar="ID", help="Where no message can start a thread.")
@click.option("--native", type=_json_object, metavar="JSON", help="The platform's own options.")
@json_option
def check(
    address: str,
    yes: bool,
    receive: bool | None,
    wait: float,
    timeout: float,
    attach: str | None,
    thread: str | None,
    native: dict[str, Json] | None,
    as_json: bool,
) -> None:
    """Try each of a channel's capabilities in a real chat.

    ADDRESS is account:conversation. The table that it prints can go into a bug report. Exits with
    1 if a step failed.
    """
    set_up_logging()
    # The console channel's chat must not come between the lines of the report.
    with redirect_stdout(sys.stderr):
        trial = LiveCheck(
            address,
            invocation.config,
            attachment=attach,
            thread=thread,
            native=native,
            timeout=timeout,
            wait=wait,
            tell=note,
            keyboard=bool(sys.stdin) and sys.stdin.isatty(),
        )
        question = f"Post about 20 messages in {trial.address}, and delete them where possible?"
        confirm(one_line(question), yes=yes)
        if receive is None and trial.receives and not (yes or anyio.run(trial.has_served)):
            receive = click.confirm(_ELSEWHERE, err=True)
        anyio.run(_run, trial, receive)
    if as_json:
        for row in trial.rows:
            print_json(row)
    else:
        _print_report(trial)
    if others := trial.other_events:
        note(f"The store keeps {count_of(others, 'other event')} for the bot's next start.")
    if not trial.is_finished:
        sys.exit(Exit.INTERRUPTED)
    has_failed = any(row.outcome is CheckOutcome.FAILED for row in trial.rows)
    sys.exit(Exit.FAILED if has_failed else Exit.OK)


async def _run(trial: LiveCheck, receive: bool | None) -> None:
    async with trial:
        with until_signalled():
            await trial.run(receive=receive)


def _print_report(trial: LiveCheck) -> None:
    say(", ".join(_versions(trial.plugin)))
    views.print_table(
        ("Step", "Result", "Seconds", "Detail"),
        ((row.step, row.outcome, row.seconds, row.detail) for row in trial.rows),
    )
    counts = Counter(row.outcome for row in trial.rows)
    say(", ".join(f"{counts[outcome]} {outcome.lower()}" for outcome in CheckOutcome) + ".")


def _versions(plugin: str) -> list[str]:
    found = entry_points(group="msglife.channels", name=plugin)
    packages = dict.fromkeys(["msglife-core", *(each.dist.name for each in found if each.dist)])
    return [
        f"Channel {plugin}",
        *(f"{package} {version(package)}" for package in packages),
        f"Python {platform.python_version()} on {platform.system()}",
    ]
