"""Waiting for a broadcast, and saying how it stands."""

import math
import shlex
from collections.abc import Iterator
from contextlib import contextmanager

import anyio
import click
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from ... import Broadcast, BroadcastProgress, BroadcastState, Host
from .._output import count_of, note, print_json, say
from .._session import Exit
from .._times import seconds

_SECONDS_BETWEEN_LOOKS = 0.5
_STILL_LOOKS_BEFORE_ASKING_WHY = 6
_NOT_DELIVERING = ("paused", "stopped", "disabled")

wait_option = click.option(
    "--wait", type=seconds, help="For delivery; by default, to the end. With 0, leave it to a bot."
)


def command_for(verb: str, key: str) -> str:
    return f"`msglife broadcast {verb} {'-- ' * key.startswith('-')}{shlex.quote(key)}`"


@contextmanager
def bar(label: str) -> Iterator[Progress]:
    """On standard error, and only if that is a terminal."""
    screen = Console(stderr=True)
    with Progress(
        *(label, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), "{task.description}"),
        console=screen,
        transient=True,
        redirect_stdout=False,
        disable=not screen.is_terminal,
    ) as progress:
        yield progress


async def follow(host: Host, broadcast: Broadcast, wait: float | None) -> BroadcastProgress:
    """Until it ends, cannot go on, or has had `wait` seconds. Cancelling this pauses it."""

    async def watch() -> None:
        await _watch(host, broadcast)
        group.cancel_scope.cancel()

    try:
        await anyio.lowlevel.checkpoint()
        if wait != 0:
            async with anyio.create_task_group() as group:
                group.start_soon(watch)
                await broadcast.wait(math.inf if wait is None else wait)
                group.cancel_scope.cancel()
        return await broadcast.progress()
    except anyio.get_cancelled_exc_class():
        with anyio.CancelScope(shield=True):
            if (progress := await broadcast.progress()).state is BroadcastState.RUNNING:
                progress = await broadcast.pause()
            note(*_describe(progress))
        raise
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None


async def _watch(host: Host, broadcast: Broadcast) -> None:
    """Show its progress, and return when it cannot go on."""
    progress, still_looks, told = await broadcast.progress(), 0, set[str]()
    with bar("Sending") as shown:
        task = shown.add_task("", total=progress.total, completed=progress.total - progress.queued)
        while progress.state is not BroadcastState.PAUSED:
            missed = progress.failed + progress.held
            shown.update(
                task,
                total=progress.total,
                completed=progress.total - progress.queued,
                description=f"left, {missed:,} undelivered" if missed else "left",
            )
            await anyio.sleep(_SECONDS_BETWEEN_LOOKS)
            before, progress = progress, await broadcast.progress()
            still_looks = still_looks + 1 if progress == before else 0
            if still_looks == _STILL_LOOKS_BEFORE_ASKING_WHY:
                still_looks = 0
                if await _is_stuck(host, progress, told):
                    return


async def _is_stuck(host: Host, progress: BroadcastProgress, told: set[str]) -> bool:
    """Say, once each, what keeps its accounts from delivering. An outage passes by itself."""
    stuck = []
    for account in progress.accounts:
        [status] = await host.operator.status(account)
        if status.queued or status.scheduled:
            stuck.append(status.state in _NOT_DELIVERING)
        if status.findings and (status.is_down or status.state in _NOT_DELIVERING):
            first = status.findings[0]
            if (words := f"Account {account}: {first.text} {first.remedy}") not in told:
                told.add(words)
                note(words)
    return bool(stuck) and all(stuck)


def report(progress: BroadcastProgress, *, as_json: bool) -> Exit:
    print_json(progress) if as_json else say(*_describe(progress))
    if progress.queued:
        return Exit.QUEUED
    if progress.held:
        return Exit.UNKNOWN
    return Exit.OK if progress.sent == progress.total else Exit.FAILED


def state_of(progress: BroadcastProgress) -> str:
    is_done = not progress.queued and progress.state is not BroadcastState.CANCELLED
    return "done" if is_done else progress.state


def _describe(progress: BroadcastProgress) -> Iterator[str]:
    key, state = progress.key, state_of(progress)
    others = (
        f", {count:,} {name}"
        for name in ("queued", "failed", "held", "cancelled")
        if (count := getattr(progress, name))
    )
    total = count_of(progress.total, "recipient")
    yield f"Broadcast {key} is {state}: of {total}, {progress.sent:,} sent{''.join(others)}."
    if progress.failed or progress.held:
        yield f"To see who did not get it, run {command_for('failures', key)}."
    if state == BroadcastState.PAUSED:
        yield f"To go on, run {command_for('resume', key)}."
    elif state == BroadcastState.RUNNING:
        yield f"A running bot delivers it, or else {command_for('resume', key)} does."
