"""What commands share: exit codes, common options, a host, and stopping on a signal."""

import asyncio
import re
import signal
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from datetime import UTC, datetime, time, timedelta
from enum import IntEnum
from tempfile import TemporaryDirectory
from typing import TypeVar

import anyio
import click

from .. import Config, Host, StoreError
from ._output import invocation, set_up_logging

T = TypeVar("T")

_DURATION = re.compile(r"(\d+(?:\.\d*)?|\.\d+) ?([smhd]?)")
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}
_CLOCK_TIME = rf"(?:({'|'.join(_DAYS)}) +)?(\d\d?)(:\d\d.*)"


class Exit(IntEnum):
    """A command's exit code."""

    OK = 0
    FAILED = 1
    USAGE = 2
    QUEUED = 3
    UNKNOWN = 4
    """Somebody must look: a send may or may not have arrived, or work waits for an operator."""
    INTERRUPTED = 130


def seconds(given: object) -> float:
    """The type of an option that is a time, in seconds or with a unit."""
    if match := _DURATION.fullmatch(str(given).strip()):
        return float(match[1]) * _UNITS[match[2]]
    raise click.BadParameter(f"{given!r} is not a time such as 90, 15m, 12h or 7d.")


def clock_time(text: str, *, is_ahead: bool) -> datetime:
    """A local time, unless it has an offset. Raises `ValueError` or `OverflowError`.

    Without a day, the next time that the clock shows it if `is_ahead`, and else the last.
    """
    if not (match := re.fullmatch(_CLOCK_TIME, text, re.IGNORECASE)):
        return datetime.fromisoformat(text).astimezone()
    day, hour, rest = match.groups("")
    shown = time.fromisoformat(hour.zfill(2) + rest)
    now = datetime.now(shown.tzinfo)
    today = datetime.combine(now.date(), shown)
    nearest = int(today < now) if is_ahead else -int(today > now)
    return (today + timedelta(days=_DAYS.get(day.lower(), nearest))).astimezone()


def later_time(given: object) -> datetime:
    """The type of an option that is a clock time, or a time from now. A bare 9 could be either."""
    text = str(given).strip()
    with suppress(ValueError, OverflowError, click.BadParameter):
        if _DURATION.fullmatch(text) and text[-1].isalpha():
            return datetime.now(UTC) + timedelta(seconds=seconds(text))
        return clock_time(text, is_ahead=True)
    raise click.BadParameter(
        f"{text!r} is not a time such as 15m, 7d, 14:02, 'tomorrow 14:02' or 2027-01-02T14:02."
    )


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")


def with_host(
    work: Callable[[Host], Awaitable[T]],
    *,
    may_create_store: bool = False,
    is_dry_run: bool = False,
    chat_on_stderr: bool = False,
) -> T:
    """Run it on a host that takes no account from anybody.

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
