"""`msglife status`, `pause` and `resume`."""

import sys
from collections import defaultdict

import anyio
import click
from rich.console import Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from .. import Host
from ..operations import AccountStatus
from . import _views as views
from ._output import print_json, say, sentence
from ._session import Exit, json_option, with_host
from ._times import seconds


@click.command()
@click.argument("account", required=False)
@click.option("--watch", is_flag=True, help="Go on, until Ctrl-C.")
@click.option("--interval", type=seconds, default=2, help="Between looks, with --watch.")
@click.option("--liveness", is_flag=True, help="Exit with 1 only if a restart would help.")
@json_option
def status(
    account: str | None, watch: bool, interval: float, liveness: bool, as_json: bool
) -> None:
    """Show each account's owner, state and waiting work.

    Exits with 0 if all is well, 1 if an account is down, and 4 if messages flow but something
    waits for an operator: a held send, a dead letter or a pause.
    """

    async def look(host: Host) -> Exit:
        statuses = await host.operator.status(account)
        _print(statuses, as_json=as_json)
        if liveness:
            return Exit.FAILED if any(status.needs_restart for status in statuses) else Exit.OK
        if any(status.is_down for status in statuses):
            return Exit.FAILED
        return Exit.UNKNOWN if any(status.needs_operator for status in statuses) else Exit.OK

    async def keep_looking(host: Host) -> Exit:
        screen = views.console()
        if as_json or not screen.is_terminal:
            while True:
                await look(host)
                await anyio.sleep(interval)
        with Live(console=screen, auto_refresh=False) as live:
            while True:
                statuses = await host.operator.status(account)
                live.update(Group(*_tables(statuses), *map(Text, _advice(statuses))), refresh=True)
                await anyio.sleep(interval)

    sys.exit(with_host(keep_looking if watch else look))


@click.command()
@click.argument("account")
@json_option
def pause(account: str, as_json: bool) -> None:
    """Stop an account's sending and receiving. Messages are still accepted, and wait."""
    status = with_host(lambda host: host.operator.pause(account))
    if as_json:
        _print([status], as_json=True)
    else:
        say(f"Account {account} is paused. To go on, run `msglife resume {account}`.")


@click.command()
@click.argument("account")
@json_option
def resume(account: str, as_json: bool) -> None:
    """Lift a pause, an operator's or the platform's. Exits with 1 if it is paused again at once."""
    status = with_host(lambda host: host.operator.resume(account))
    is_paused = status.state == "paused"
    if as_json:
        _print([status], as_json=True)
    else:
        say(f"Account {account} is {'still paused' if is_paused else 'resumed'}.")
        for line in _advice([status]):
            print(line)
    sys.exit(Exit.FAILED if is_paused else Exit.OK)


def _print(statuses: list[AccountStatus], *, as_json: bool) -> None:
    if as_json:
        for status in statuses:
            print_json(status, is_down=status.is_down, needs_operator=status.needs_operator)
    else:
        views.console().print(Group(*_tables(statuses)))
        for line in _advice(statuses):
            print(line)
    sys.stdout.flush()


def _tables(statuses: list[AccountStatus]) -> list[Table | Text]:
    """The table of accounts, and a table of hosts if there are several."""
    hosts: defaultdict[str, list[tuple[AccountStatus, int]]] = defaultdict(list)
    for status in statuses:
        for host in status.hosts:
            hosts[f"{host.pid}@{host.machine}"].append((status, host.running))
    if len(hosts) < 2:
        return [_accounts_table(statuses)]
    rows = (
        (
            name,
            f"{sum(running for _, running in served):,}",
            f"{len(served):,}",
            ", ".join(status.name for status, _ in served if _owner_of(status) == name) or None,
        )
        for name, served in sorted(hosts.items())
    )
    headings = "Host", "Running", "Accounts", "Owns"
    return [_accounts_table(statuses), Text(), views.table(headings, rows)]


def _accounts_table(statuses: list[AccountStatus]) -> Table:
    return views.table(
        (
            *("Account", "State", "Owner", "Queued", "Oldest", "Held", "Failed"),
            *("Turns", "Dead", "Polled"),
        ),
        (
            (
                *(status.name, views.state(status.state), _owner_of(status)),
                f"{status.queued:,}"
                + (f" +{status.scheduled:,} later" if status.scheduled else ""),
                views.span(status.oldest_wait),
                *(f"{status.held:,}", f"{status.failed:,}"),
                f"{status.unanswered - status.waiting:,}"
                + (f" +{status.waiting:,} waiting" if status.waiting else ""),
                f"{status.dead:,}",
                views.span(status.last_poll),
            )
            for status in statuses
        ),
    )


def _owner_of(status: AccountStatus) -> str | None:
    if status.owner_pid is None:
        return None
    return f"{status.owner_pid}@{status.owner_host}{'' if status.serves else ' (delivers)'}"


def _advice(statuses: list[AccountStatus]) -> list[str]:
    findings = (finding for status in statuses for finding in status.findings)
    lines = [sentence(f"{found.subject}:", found.text, found.remedy) for found in findings]
    return ["", *lines] if lines else []
