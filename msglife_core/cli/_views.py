"""Tables and progress bars. Rich is given only `Text`, so it never reads markup."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Column, Table
from rich.text import Text

from ..sdk.text import printable
from ._output import one_line

_STYLES = {
    **dict.fromkeys(("ready", "sent", "done", "answered"), "green"),
    **dict.fromkeys(("in_doubt", "retrying"), "yellow"),
    **dict.fromkeys(("held", "paused", "stopped", "abandoned", "unknown_after_send"), "yellow"),
    **dict.fromkeys(("failed", "dead", "frozen", "unreachable", "disabled", "undelivered"), "red"),
}
_UNITS = (("d", 86400), ("h", 3600), ("m", 60))
# In a pipe, nothing is cut or wrapped to fit a screen that is not there.
_PIPE_WIDTH = 10_000


def console() -> Console:
    screen = Console()
    return screen if screen.is_terminal else Console(width=_PIPE_WIDTH)


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    """On a narrow screen a cell wraps, and loses nothing."""
    columns = (Column(header, overflow="fold", no_wrap=header == "ID") for header in headers)
    drawn = Table(*columns, box=None, pad_edge=False, header_style="bold")
    for row in rows:
        drawn.add_row(*map(_cell, row))
    return drawn


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    console().print(table(headers, rows))


def print_fields(fields: Iterable[tuple[str, object]]) -> None:
    """Print the fields that have a value. Further lines are indented, so none poses as a field."""
    for label, value in fields:
        if value:
            print(f"{label:<9} " + printable(str(value)).replace("\n", "\n        | "))


def state(name: str) -> Text:
    return Text(one_line(name), style=_STYLES.get(name, ""))


def excerpt(text: str, length: int = 60) -> str:
    words = " ".join(text[: 4 * length].split())
    return words if len(words) <= length else f"{words[: length - 1]}…"


def span(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    unit, size = next((unit for unit in _UNITS if seconds >= 2 * unit[1]), ("s", 1))
    return f"{seconds // size:.0f}{unit}"


def local_time(moment: datetime | None) -> str | None:
    return moment.astimezone().strftime("%Y-%m-%d %H:%M:%S") if moment else None


@contextmanager
def progress_bar(action: str) -> Iterator[Callable[[int, int], None]]:
    """On standard error, and only if that is a terminal. It pulses until it is given numbers."""
    screen = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=screen, transient=True, disable=not screen.is_terminal
    ) as progress:
        task = progress.add_task(action, total=None)
        yield lambda done, total: progress.update(task, completed=done, total=total)


def _cell(value: object) -> Text:
    if isinstance(value, Text):
        return value
    return Text("-" if value is None else one_line(str(value)))
