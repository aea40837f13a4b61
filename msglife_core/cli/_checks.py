"""`msglife doctor` and `plugins`."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio
import click

from .. import Config, ConfigError, Host, StoreError
from ..operations import Finding, Operator, PluginInfo
from . import _views as views
from ._output import invocation, print_json, say, set_up_logging
from ._session import Exit, json_option
from ._times import seconds


@click.command()
@click.option("--timeout", type=seconds, default=20, help="How long to wait for each platform.")
@json_option
def doctor(timeout: float, as_json: bool) -> None:
    """Check the configuration, store, plugins and credentials. Exits with 1 on a fault."""
    set_up_logging()
    with TemporaryDirectory() as folder:
        findings = anyio.run(_examine, timeout, Path(folder, "stand-in.db"))
    for finding in findings:
        if as_json:
            print_json(finding)
        else:
            mark = "FAULT" if finding.is_fault else "note " if finding.remedy else "ok   "
            say(mark, f"{finding.subject}:", finding.text, finding.remedy)
    sys.exit(Exit.FAILED if any(finding.is_fault for finding in findings) else Exit.OK)


async def _examine(timeout: float, stand_in: Path) -> list[Finding]:
    """Accounts are added one by one, since a host would report only the first wrong one."""
    findings = list[Finding]()
    try:
        config = Config.read(invocation.config)
        source = f"Read {config.file}." if config.file else "No file; only the environment."
        findings.append(Finding("config", source))
        operator = Host(config.store, worker=False).operator
        has_store = await operator.store_exists()
        host = Host(config.store if has_store else stand_in, {}, config.observers, worker=False)
    except ConfigError as error:
        return [Finding("config", str(error), is_fault=True)]
    except StoreError as error:
        return [*findings, Finding("store", str(error), is_fault=True)]
    if not has_store:
        remedy = "`msglife run` or `msglife send` makes it."
        findings.append(Finding("store", f"There is none yet at {operator.store}.", remedy))
    for name, settings in config.accounts.items():
        try:
            await host.add_account(name, settings)
        except ConfigError as error:
            findings.append(Finding(name, str(error), is_fault=True))
    try:
        async with host:
            found = await host.operator.doctor(timeout=timeout)
    except StoreError as error:
        return [*findings, Finding("store", str(error), is_fault=True)]
    return findings + [finding for finding in found if has_store or finding.subject != "store"]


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
