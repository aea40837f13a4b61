"""The command: its options, its questions and its exit code."""

import json
import sys
from contextlib import redirect_stdout
from functools import partial

import anyio
import click

from ..._host.probing import ProbingHost
from ...sdk import Json
from .._output import count_of, invocation, note, one_line, set_up_logging
from .._selection import confirm
from .._session import Exit, json_option, seconds
from .account import CheckedAccount
from .outcomes import Outcome
from .report import print_report
from .run import Check
from .steps import Samples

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
        host, account = _load(address)
        question = f"Post about 20 messages in {account.address}, and delete them where possible?"
        confirm(one_line(question), yes=yes)
        if receive is None and account.receives and not (yes or anyio.run(_has_served, address)):
            receive = click.confirm(_ELSEWHERE, err=True)
        samples = Samples(attach, thread, native or {})
        trial = Check(host, account, samples, timeout=timeout, wait=wait)
        anyio.run(partial(trial.run, may_receive=receive))
    print_report(trial.rows, account, samples, as_json=as_json)
    if others := len(account.watch.others):
        note(f"The store keeps {count_of(others, 'other event')} for the bot's next start.")
    if trial.was_interrupted:
        sys.exit(Exit.INTERRUPTED)
    sys.exit(Exit.FAILED if any(row.outcome is Outcome.FAILED for row in trial.rows) else Exit.OK)


def _load(address: str) -> tuple[ProbingHost, CheckedAccount]:
    host = ProbingHost.from_config(invocation.config, worker=False, drain=0)
    return host, CheckedAccount(host, address)


async def _has_served(address: str) -> bool:
    host, account = _load(address)
    async with host:
        return await account.serving_since() is not None
