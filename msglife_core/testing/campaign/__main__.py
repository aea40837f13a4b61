"""`python -m msglife_core.testing.campaign`: one long campaign over several channels."""

import os
import pkgutil
from functools import partial
from importlib import import_module
from typing import Annotated

import anyio
import typer

from ...sdk.simulator import Simulator
from ._run import KILLS_VARIABLE, run_campaign


def main(
    channels: Annotated[
        list[str],
        typer.Argument(
            help="A plugin's name, or module:callable for something that makes a simulator."
        ),
    ],
    kills: Annotated[int, typer.Option(min=1, help="In all, shared between the channels.")] = 200,
    seed: int = 1,
    streamed: Annotated[bool, typer.Option(help="Stream the answers, with previews.")] = False,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="CHANNEL.KEY=VALUE", help="An account's setting."),
    ] = None,
) -> None:
    """SIGKILL a bot on each channel's simulator. Exits with 1 if that did any damage."""
    simulators = {channel: _simulator_for(channel) for channel in channels}
    accounts: dict[str, dict[str, str]] = {channel: {} for channel in channels}
    for setting in settings or ():
        name, is_set, value = setting.partition("=")
        channel, _, key = name.rpartition(".")
        if not is_set or channel not in accounts:
            raise typer.BadParameter(f"{setting!r} is not CHANNEL.KEY=VALUE for a given channel.")
        accounts[channel][key] = value
    os.environ.pop(KILLS_VARIABLE, None)

    findings = 0
    for index, (channel, simulator) in enumerate(simulators.items()):
        share = len(range(index, kills, len(simulators)))
        campaign = partial(run_campaign, streamed=streamed, account=accounts[channel])
        report = anyio.run(campaign, simulator, share, seed)
        typer.echo(f"{channel}: {report}")
        findings += len(report.findings)
    raise typer.Exit(1 if findings else 0)


def _simulator_for(channel: str) -> Simulator:
    try:
        if ":" in channel:
            make = pkgutil.resolve_name(channel)
        else:
            members = vars(import_module(f"msglife_{channel}.simulator"))
            make = {name.lower(): value for name, value in members.items()}[f"{channel}simulator"]
    except (ImportError, AttributeError, KeyError, ValueError) as error:
        raise typer.BadParameter(f"No simulator was found for {channel!r}: {error}.") from None
    simulator: Simulator = make()
    return simulator


if __name__ == "__main__":
    typer.run(main)
