"""`python -m msglife_core.testing.campaign`: one long campaign over several channels."""

import os
import pkgutil
import sys
from collections.abc import Awaitable, Callable
from functools import partial
from importlib import import_module

import anyio
import click

from ...sdk.simulator import Simulator
from ._agent import run_agent_campaign
from ._agent_report import AgentReport
from ._broadcast import run_broadcast_campaign
from ._broadcast_report import BroadcastReport
from ._campaign import KILLS_VARIABLE
from ._report import Report
from ._run import run_campaign


@click.command()
@click.argument("channels", nargs=-1, required=True)
@click.option("--kills", type=click.IntRange(1), default=200, help="Shared between the channels.")
@click.option("--seed", default=1)
@click.option("--streamed", is_flag=True, help="Stream the answers, with previews.")
@click.option("--agent", is_flag=True, help="Kill a refund agent, with steps and approvals.")
@click.option(
    "--broadcast", type=click.IntRange(1), metavar="N", help="Kill a broadcast to N chats."
)
@click.option("--set", "settings", multiple=True, metavar="CHANNEL.KEY=VALUE", help="A setting.")
def main(
    channels: tuple[str, ...],
    kills: int,
    seed: int,
    streamed: bool,
    agent: bool,
    broadcast: int | None,
    settings: tuple[str, ...],
) -> None:
    """SIGKILL a bot on each channel's simulator. Exits with 1 if that did any damage.

    A channel is a plugin's name, or module:callable for something that makes a simulator.
    """
    simulators = {channel: _simulator_for(channel) for channel in channels}
    accounts: dict[str, dict[str, str]] = {channel: {} for channel in channels}
    for setting in settings:
        name, is_set, value = setting.partition("=")
        channel, _, key = name.rpartition(".")
        if not is_set or channel not in accounts:
            raise click.BadParameter(f"{setting!r} is not CHANNEL.KEY=VALUE for a given channel.")
        accounts[channel][key] = value
    os.environ.pop(KILLS_VARIABLE, None)

    campaign = _campaign_for(streamed, agent, broadcast)
    findings = 0
    for index, (channel, simulator) in enumerate(simulators.items()):
        share = len(range(index, kills, len(simulators)))
        report = anyio.run(partial(campaign, simulator, share, seed, account=accounts[channel]))
        click.echo(f"{channel}: {report}")
        findings += len(report.findings)
    sys.exit(1 if findings else 0)


def _campaign_for(
    streamed: bool, agent: bool, broadcast: int | None
) -> Callable[..., Awaitable[Report | AgentReport | BroadcastReport]]:
    if broadcast is None:
        return run_agent_campaign if agent else partial(run_campaign, streamed=streamed)
    if agent or streamed:
        raise click.UsageError("--broadcast goes with neither --agent nor --streamed.")
    return partial(run_broadcast_campaign, recipients=broadcast)


def _simulator_for(channel: str) -> Simulator:
    try:
        if ":" in channel:
            make = pkgutil.resolve_name(channel)
        else:
            members = vars(import_module(f"msglife_{channel}.simulator"))
            make = {name.lower(): value for name, value in members.items()}[f"{channel}simulator"]
    except (ImportError, AttributeError, KeyError, ValueError) as error:
        raise click.BadParameter(f"No simulator was found for {channel!r}: {error}.") from None
    simulator: Simulator = make()
    return simulator


if __name__ == "__main__":
    main()
