"""Run the measurements in turn, several rounds over, and print their medians and ratios."""

import argparse
import statistics
import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from . import report, server
from .common import measure

MEASUREMENTS = {
    name: f"benchmarks.{module}:{name}"
    for module, names in {
        "peers": ("bare", "fsync", "aiogram", "huey", "dbos", "dbos_steps"),
        "sharing": ("reply_behind_backlog", "throttled", "paced", "scheduled", "expiry"),
        "broadcasts": (
            "broadcast_accept",
            "broadcast_file",
            "broadcast_unpaced",
            "broadcast_paced",
        ),
        "agents": ("steps", "suspended"),
        "in_process": ("send", "inbound", "outbox", "streaming", "attachment"),
        "processes": ("command_line", "idle", "idle_accounts", "backlog"),
        "text": ("splitting",),
        "channels": ("channels",),
        "web": ("api_send", "api_send_tuned", "api_pages"),
    }.items()
    for name in names
}
# These take long, and vary little.
ONCE = {"idle", "idle_accounts", "backlog", "splitting", "channels", "suspended", "api_pages"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help=f"any of: {', '.join(MEASUREMENTS)}")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--chart", type=Path, help="write the send rates to this SVG file")
    options = parser.parse_args()

    samples = defaultdict(list)
    for round_number in range(options.rounds):
        for name in options.only or MEASUREMENTS:
            if round_number and name in ONCE:
                continue
            print(f"round {round_number + 1}: {name}", file=sys.stderr)
            with server.running() as url, ProcessPoolExecutor(1, get_context("spawn")) as process:
                for figure, value in (
                    process.submit(measure, MEASUREMENTS[name], url).result().items()
                ):
                    samples[f"{name}.{figure}"].append(value)

    medians = {name: statistics.median(values) for name, values in samples.items()}
    for name, values in samples.items():
        print(f"{name:32} {medians[name]:10.2f}   ({min(values):.2f} to {max(values):.2f})")
    report.print_targets(medians)
    if options.chart:
        report.draw_chart(medians, options.chart)


if __name__ == "__main__":
    main()
