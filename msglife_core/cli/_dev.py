"""`msglife dev`."""

import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import anyio
import click

from .. import ConfigError, Handler, Host
from ._handlers import load_handler
from ._output import note, set_up_logging
from ._run import run
from ._session import Exit, until_signalled

_ONLY_OF_RUN = ("deliver_only", "api", "grace", "drain")


@click.command(
    params=[each for each in run.params if each.name not in _ONLY_OF_RUN],
    context_settings=run.context_settings,
)
@click.option("--port", type=click.IntRange(0, 65535), default=8700, help="0 takes any free one.")
def dev(handler: str | None, port: int, **options: Any) -> None:
    """Chat with a bot in the browser, beside its trace, with no token.

    HANDLER is module:function, imported from this folder. Without it, the bot echoes. No
    configuration is read, and the chats and the store last only as long as this command.
    """
    if not find_spec("msglife_web"):
        raise ConfigError(
            "The playground needs the package msglife-web; install it beside msglife-core."
        )
    playground = import_module("msglife_web.playground")
    # The playground runs this same command again, as the process that it can kill.
    if host := playground.bot_host():
        answer = load_handler(handler)
        set_up_logging()
        return anyio.run(_serve, host, answer, options)

    async def supervise() -> int:
        command = [sys.executable, "-m", "msglife_core", *sys.argv[1:]]
        async with playground.running(command, handler or "echo", port) as served:
            with until_signalled():
                note(f"The playground is at {served.url}/")
                return int(await served.run_bot())
        return Exit.OK

    set_up_logging()
    sys.exit(anyio.run(supervise))


async def _serve(host: Host, answer: Handler, options: dict[str, Any]) -> None:
    async with host:
        with until_signalled():
            await host.serve(answer, grace=0, **options)
