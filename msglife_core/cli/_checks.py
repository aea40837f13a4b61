"""`msglife doctor` and `plugins`."""

import sys

import anyio
import click

from .._host.config import config_file, read_config
from .._host.host import Host
from .._model.errors import ConfigError, StoreError
from .._operations.operator import Operator
from .._operations.records import Finding, PluginInfo
from . import _views as views
from ._output import invocation, print_json, say, set_up_logging
from ._session import Exit, json_option, seconds


@click.command()
@click.option("--timeout", type=seconds, default=20, help="How long to wait for each platform.")
@json_option
def doctor(timeout: float, as_json: bool) -> None:
    """Check the configuration, store, plugins and credentials. Exits with 1 on a fault."""
    set_up_logging()
    findings = anyio.run(_examine, timeout)
    for finding in findings:
        if as_json:
            print_json(finding)
        else:
            mark = "FAULT" if finding.is_fault else "note " if finding.remedy else "ok   "
            say(mark, f"{finding.subject}:", finding.text, finding.remedy)
    sys.exit(Exit.FAILED if any(finding.is_fault for finding in findings) else Exit.OK)


async def _examine(timeout: float) -> list[Finding]:
    """A host refuses the first wrong account, so they are added one by one to hear of them all."""
    try:
        config = read_config(invocation.config)
        host = Host(config.store, observers=config.observers, worker=False)
    except ConfigError as error:
        return [Finding("config", str(error), is_fault=True)]
    file = config_file(invocation.config)
    findings = [Finding("config", f"Read {file}." if file else "No file; only the environment.")]
    for name, settings in config.accounts.items():
        try:
            await host.add_account(name, settings)
        except ConfigError as error:
            findings.append(Finding(name, str(error), is_fault=True))
    try:
        async with host:
            return findings + await host.operator.doctor(timeout=timeout)
    except StoreError as error:
        return [*findings, Finding("store", str(error), is_fault=True)]


@click.command()
@json_option
def plugins(as_json: bool) -> None:
    """List the plugins, with their capabilities and guarantees."""
    for plugin in Operator.plugins():
        print_json(plugin) if as_json else _print_plugin(plugin)


def _print_plugin(plugin: PluginInfo) -> None:
    say(f"{plugin.name}: {plugin.kind}, from {plugin.package} {plugin.version}")
    abilities = ", ".join(("receive",) * plugin.receives + plugin.capabilities)
    views.print_fields(
        [("  can", abilities), ("  promise", plugin.guarantee), ("  trouble", plugin.trouble)]
    )
