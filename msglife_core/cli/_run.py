"""`msglife run`."""

import sys
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import anyio
import click

from .. import ConfigError, Host
from ._handlers import load_handler
from ._notices import Notices
from ._output import invocation, note, set_up_logging, was_logged
from ._session import until_signalled
from ._times import seconds

_DEFAULTS = {k: v for k, v in (Host.serve.__kwdefaults__ or {}).items() if v is not None}


def _refuse_zero(_: click.Context, option: click.Parameter, value: float) -> float:
    if not value:
        raise ConfigError(f"{option.opts[0]} must be more than 0.")
    return value


@click.command(context_settings={"default_map": _DEFAULTS})
@click.argument("handler", required=False)
@click.option("--deliver-only", is_flag=True, help="Send what others queue, and receive nothing.")
@click.option("--api", metavar="HOST:PORT", help="Serve msglife-web's API and console there.")
@click.option("--interrupt", multiple=True, help="A command, like /stop, that cancels the turn.")
@click.option(
    "--event",
    "events",
    multiple=True,
    type=click.Choice(["deleted", "membership", "other", "reaction"]),
    help="A further kind of event that starts a turn.",
)
@click.option(
    "--command",
    "commands",
    multiple=True,
    metavar="NAME=DESCRIPTION",
    callback=lambda _, __, given: dict(each.partition("=")[::2] for each in given) or None,
    help="A slash command for the platform's menu.",
)
@click.option(
    "--scope",
    type=click.Choice(["thread", "conversation"]),
    help="What has one turn at a time.",
)
@click.option("--debounce", type=seconds, help="Closer messages form one turn.")
@click.option("--prefix", help="Put before every reply.")
@click.option("--attempts", type=click.IntRange(1), help="How often a turn may fail.")
@click.option("--timeout", type=seconds, callback=_refuse_zero, help="For one run of the handler.")
@click.option("--concurrency", type=click.IntRange(1), help="Most handlers at once.")
@click.option("--failure-notice", help="Sent if a turn is given up.")
@click.option("--grace", type=seconds, help="On stopping, for turns to finish.")
@click.option("--drain", type=seconds, default=5, help="On stopping, to send what is due.")
def run(
    handler: str | None, deliver_only: bool, api: str | None, drain: float, **options: Any
) -> None:
    """Run a bot, until SIGTERM or Ctrl-C.

    HANDLER is module:function, imported from this folder. Without it, the bot echoes.
    """
    if deliver_only and handler:
        raise ConfigError("--deliver-only receives nothing, so it takes no handler.")
    answer = load_handler(handler)
    set_up_logging(timestamps=not sys.stderr.isatty())
    notices = Notices()
    host = Host.from_config(invocation.config, observers=[notices], drain=drain)
    notices.host = host
    serving_api = nullcontext() if api is None else _api(host, api)

    async def serve() -> None:
        async with host, serving_api:
            with until_signalled():
                if deliver_only:
                    _announce_delivering(host)
                    await anyio.sleep_forever()
                await host.serve(answer, **options)

    anyio.run(serve)


def _api(host: Host, address: str) -> AbstractAsyncContextManager[None]:
    """A missing package or token is reported now, before the host has begun any work."""
    if not find_spec("msglife_web"):
        raise ConfigError("--api needs the package msglife-web; install it beside msglife-core.")
    web = import_module("msglife_web")
    app = web.create_app(host)

    @asynccontextmanager
    async def serving() -> AsyncIterator[None]:
        async with web.listening(app, address) as url:
            note(f"The API and the console are at {url}/")
            yield

    return serving()


def _announce_delivering(host: Host) -> None:
    accounts = host.operator.accounts()
    troubles = [account.trouble for account in accounts if account.trouble]
    able = [account.name for account in accounts if not account.trouble]
    if not able:
        raise ConfigError(troubles[0])
    for trouble in troubles:
        if not was_logged(trouble):
            note(trouble)
    note(f"Delivering for {', '.join(able)}.")
