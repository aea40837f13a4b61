"""The targets, and how the figures stand against them."""

import operator
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from .common import Figures

_COMPARE = {">=": operator.ge, "<=": operator.le}
_TARGETS: list[tuple[str, Callable[[Figures], float], str, float]] = [
    ("send rate / huey", lambda f: f["send.rate"] / f["huey.rate"], ">=", 3),
    ("send rate / DBOS", lambda f: f["send.rate"] / f["dbos.rate"], ">=", 20),
    ("send rate / bare aiohttp", lambda f: f["send.rate"] / f["bare.rate"], ">=", 0.33),
    ("  and then", lambda f: f["send.rate"] / f["bare.rate"], ">=", 0.5),
    (
        "added ms, less two fsyncs",
        lambda f: f["send.latency_ms"] - f["bare.latency_ms"] - 2 * f["fsync.ms"],
        "<=",
        1,
    ),
    ("inbound rate / send rate", lambda f: f["inbound.rate"] / f["send.rate"], ">=", 0.5),
    ("restart to first send, s", lambda f: f["backlog.restart_seconds"], "<=", 1),
    ("drain rate / send rate", lambda f: f["backlog.rate"] / f["send.rate"], ">=", 0.8),
    ("draining, MB", lambda f: f["backlog.mb"], "<=", 120),
    ("idle, MB", lambda f: f["idle.mb"], "<=", 60),
    ("idle, % of a core", lambda f: f["idle.cpu_percent"], "<=", 1),
    (
        "msglife send / import aiohttp",
        lambda f: f["command_line.send_ms"] / f["command_line.import_ms"],
        "<=",
        2,
    ),
    ("split / markdown-it", lambda f: f["splitting.ms"] / f["splitting.markdown_it_ms"], "<=", 1.5),
]
_CHARTED = {
    "dbos": "DBOS",
    "huey": "huey",
    "send": "msglife",
    "aiogram": "aiogram (not durable)",
    "bare": "aiohttp (not durable)",
}


def print_targets(figures: Figures) -> None:
    print()
    for name, measured, sign, target in _TARGETS:
        # Not every measurement need have been run.
        with suppress(KeyError):
            value = measured(figures)
            verdict = "met" if _COMPARE[sign](value, target) else "MISSED"
            print(f"{name:32} {value:10.2f}   {sign} {target:<5} {verdict}")


def draw_chart(figures: Figures, path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 2.4), layout="tight")
    axes = figure.subplots()
    colours = ["#1f6feb" if name == "send" else "#8c959f" for name in _CHARTED]
    rates = [figures[f"{name}.rate"] for name in _CHARTED]
    axes.bar_label(
        axes.barh(list(_CHARTED.values()), rates, color=colours), fmt="{:,.0f}", padding=3
    )
    axes.set_xlabel("Sends a second, 64 conversations")
    axes.spines[["top", "right"]].set_visible(False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "msglife"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
