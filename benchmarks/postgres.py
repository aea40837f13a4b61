"""How many messages a second one, two and three hosts deliver through one PostgreSQL store.

The channel answers at once, so what is timed is the engine and the store, with durable commits.
It uses a throwaway server on this machine, or the one that MSGLIFE_TEST_POSTGRES names.
"""

import argparse
import multiprocessing
import os
import platform
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from itertools import count
from threading import Barrier

import anyio

from msglife_core import Host
from msglife_core.sdk import Sent, hookimpl
from msglife_postgres.testing import Cluster, find_programs, throwaway_store

from .broadcasts import accept_and_cancel
from .common import Figures

ACCOUNTS = [f"bot{number}" for number in range(30)]
SENDERS_PER_HOST = 120
# Long enough for the accounts to be spread, and the statements to be prepared.
WARM_UP = 3


class Instant:
    @hookimpl
    async def send(self) -> Sent:
        return Sent("1")


async def keep_sending(store: str, names: list[str], seconds: float, ready: Barrier) -> list[float]:
    """Return the latency of each send that ended within the measured time."""
    latencies: list[float] = []

    async def sender(number: int) -> None:
        for turn in count(number):
            began = time.monotonic()
            result = await host.send(f"{names[turn % len(names)]}:{os.getpid()}-{number}", "Hello")
            result.raise_for_status()
            if (ended := time.monotonic()) > start + seconds:
                return
            if ended > start:
                latencies.append(ended - began)

    async with Host(store, {name: Instant() for name in names}) as host:
        await anyio.to_thread.run_sync(ready.wait)
        start = time.monotonic() + WARM_UP
        async with anyio.create_task_group() as tasks:
            for number in range(SENDERS_PER_HOST):
                tasks.start_soon(sender, number)
        await anyio.to_thread.run_sync(ready.wait)
    return latencies


def measure(server: str, hosts: int, seconds: float, *, is_shared: bool) -> list[float]:
    spawning = multiprocessing.get_context("spawn")
    with (
        throwaway_store(server) as store,
        spawning.Manager() as manager,
        ProcessPoolExecutor(hosts, spawning) as pool,
    ):
        ready = manager.Barrier(hosts, timeout=120)
        shares = [ACCOUNTS if is_shared else ACCOUNTS[number::hosts] for number in range(hosts)]
        runs = [pool.submit(anyio.run, keep_sending, store, s, seconds, ready) for s in shares]
        return [latency for run in runs for latency in run.result()]


async def accept_broadcast(store: str) -> Figures:
    async with Host(store, {"telegram": Instant()}, worker=False) as host:
        return await accept_and_cancel(host)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10, help="of each measurement")
    parser.add_argument("--broadcast", action="store_true", help="accept a broadcast instead")
    options = parser.parse_args()
    seconds = options.seconds
    with ExitStack() as stack:
        if not (server := os.environ.get("MSGLIFE_TEST_POSTGRES")):
            if not (programs := find_programs()):
                parser.error("install PostgreSQL, or name a server in MSGLIFE_TEST_POSTGRES")
            server = stack.enter_context(Cluster(programs)).url
        if options.broadcast:
            with throwaway_store(server) as store:
                for name, value in anyio.run(accept_broadcast, store).items():
                    print(f"{name:12} {value:10.2f}")
            return
        print(
            f"Python {platform.python_version()}, {os.cpu_count()} cores, {len(ACCOUNTS)} accounts,"
        )
        print(f"{SENDERS_PER_HOST} concurrent sends on each host\n")
        print("| Hosts | Each sends for | Messages a second | Median latency |\n|---|---|---|---|")
        for hosts, is_shared in ((1, False), (2, False), (3, False), (2, True), (3, True)):
            latencies = measure(server, hosts, seconds, is_shared=is_shared)
            whose = "every account" if is_shared else "its own accounts"
            rate, median = len(latencies) / seconds, statistics.median(latencies)
            print(f"| {hosts} | {whose} | {rate:,.0f} | {median * 1000:.0f} ms |", flush=True)


if __name__ == "__main__":
    main()
