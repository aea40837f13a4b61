"""What commands share: exit codes, a host to run on, and stopping on a signal."""

import asyncio
import signal
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from enum import IntEnum
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, TypeVar

import anyio
import click

from .. import Config, Host, StoreError
from ._output import invocation, set_up_logging

if TYPE_CHECKING:
    # `msglife send` starts sooner without it.
    from ..operations import Operator

T = TypeVar("T")


class Exit(IntEnum):
    """A command's exit code."""

    OK = 0
    FAILED = 1
    USAGE = 2
    QUEUED = 3
    UNKNOWN = 4
    """Somebody must look: a send may or may not have arrived, or work waits for an operator."""
    INTERRUPTED = 130


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")


def with_host(
    work: Callable[[Host], Awaitable[T]],
    *,
    may_create_store: bool = False,
    is_dry_run: bool = False,
    chat_on_stderr: bool = False,
) -> T:
    """Run `work` on a host that takes no account from anybody.

    `chat_on_stderr` keeps the console channel from coming between a script and its JSON.
    """

    async def run() -> T:
        host = Host.from_config(invocation.config, worker=False, drain=0)
        if is_dry_run and not await host.operator.store_exists():
            config = Config.read(invocation.config)
            scratch = stack.enter_context(TemporaryDirectory())
            host = Host(
                f"{scratch}/store", config.accounts, config.observers, worker=False, drain=0
            )
        elif not may_create_store:
            await require_store(host)
        async with host:
            with until_signalled():
                return await work(host)
        raise click.exceptions.Exit(Exit.INTERRUPTED)

    set_up_logging()
    with ExitStack() as stack:
        if chat_on_stderr:
            stack.enter_context(redirect_stdout(sys.stderr))
        return anyio.run(run)


def operator_of_store() -> "Operator":
    """No account is loaded, so that a new machine needs neither plugins nor tokens yet."""
    return Host(Config.read(invocation.config).store, worker=False).operator


async def require_store(host: Host) -> None:
    """An empty store, made in the wrong folder or by the wrong user, would say that all is well."""
    if not await host.operator.store_exists():
        raise StoreError(
            f"There is no store at {host.operator.store}. `msglife run` or `msglife send` makes "
            "one; if the bot has run already, check --config, MSGLIFE_STORE and the user."
        )


@contextmanager
def until_signalled() -> Iterator[None]:
    """SIGTERM or Ctrl-C cancels the block, and leaves the host to finish its calls in flight.

    A further Ctrl-C kills the process. The handlers stay, to cover the host's closing too.
    """
    loop = asyncio.get_running_loop()

    def stop(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        if not loop.is_closed():
            loop.call_soon_threadsafe(scope.cancel)

    with anyio.CancelScope() as scope:
        signal.signal(signal.SIGINT, stop)
        signal.signal(signal.SIGTERM, stop)
        yield
