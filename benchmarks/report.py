"""The targets, and how the figures stand against them."""

import operator
from collections.abc import Callable
from contextlib import suppress
from operator import itemgetter
from pathlib import Path

from .common import Figures


def _ratio(ours: str, theirs: str) -> Callable[[Figures], float]:
    return lambda figures: figures[ours] / figures[theirs]


_COMPARE = {">=": operator.ge, "<=": operator.le}
_TARGETS: list[tuple[str, Callable[[Figures], float], str, float]] = [
    ("send rate / bare aiohttp", _ratio("send.rate", "bare.rate"), ">=", 0.5),
    ("send rate / aiogram", _ratio("send.rate", "aiogram.rate"), ">=", 1),
    ("send rate / huey", _ratio("send.rate", "huey.rate"), ">=", 2),
    (
        "added ms, less two fsyncs",
        lambda f: f["send.latency_ms"] - f["bare.latency_ms"] - 2 * f["fsync.ms"],
        "<=",
        0.8,
    ),
    ("a reply's place in a backlog", itemgetter("reply_behind_backlog.worst_place"), "<=", 5),
    *(
        (f"beside {kind} chats, {figure}", itemgetter(f"{kind}.{figure}"), "<=", limit)
        for kind in ("throttled", "paced")
        for figure, limit in (("slowdown", 2), ("tasks", 200), ("mb", 100))
    ),
    ("scheduled rate / queued rate", _ratio("scheduled.rate", "scheduled.queued_rate"), ">=", 0.8),
    ("expiry reported after, s", itemgetter("expiry.late_seconds"), "<=", 1),
    ("recipients accepted a second", itemgetter("broadcast_accept.rate"), ">=", 50_000),
    ("accepting them, MB", itemgetter("broadcast_accept.peak_mb"), "<=", 120),
    ("rows of a file accepted a second", itemgetter("broadcast_file.rate"), ">=", 50_000),
    ("accepting the file, MB", itemgetter("broadcast_file.peak_mb"), "<=", 120),
    ("their progress, s", itemgetter("broadcast_accept.progress_s"), "<=", 1),
    ("cancelling them, s", itemgetter("broadcast_accept.cancel_s"), "<=", 1),
    ("broadcast / paced rate", itemgetter("broadcast_paced.share"), ">=", 0.95),
    ("broadcast / send rate", _ratio("broadcast_unpaced.rate", "send.rate"), ">=", 0.8),
    ("a reply's place in a broadcast", itemgetter("broadcast_paced.reply_place"), "<=", 5),
    ("a notice's place in a broadcast", itemgetter("broadcast_paced.notice_place"), "<=", 5),
    ("steps / DBOS, alone", _ratio("steps.alone", "dbos_steps.alone"), ">=", 3),
    ("steps / DBOS, 64 turns", _ratio("steps.together", "dbos_steps.together"), ">=", 20),
    ("suspended turns, MB", itemgetter("suspended.mb"), "<=", 100),
    ("inbound rate / send rate", _ratio("inbound.rate", "send.rate"), ">=", 0.5),
    ("restart to first send, s", itemgetter("backlog.restart_seconds"), "<=", 1),
    ("drain rate / send rate", _ratio("backlog.rate", "send.rate"), ">=", 0.8),
    ("draining, MB", itemgetter("backlog.mb"), "<=", 120),
    ("idle, MB", itemgetter("idle.mb"), "<=", 60),
    ("idle, % of a core", itemgetter("idle.cpu_percent"), "<=", 1),
    (
        "msglife send / import aiohttp",
        _ratio("command_line.send_ms", "command_line.import_ms"),
        "<=",
        2,
    ),
    ("split / markdown-it", _ratio("splitting.ms", "splitting.markdown_it_ms"), "<=", 1.5),
    ("slowest console page, ms", itemgetter("api_pages.worst_ms"), "<=", 200),
    ("POST /v1/messages / host.send", _ratio("api_send.rate", "api_send.direct_rate"), ">=", 0.5),
    (
        "the same, under msglife run",
        _ratio("api_send_tuned.rate", "api_send_tuned.direct_rate"),
        ">=",
        0.5,
    ),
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
