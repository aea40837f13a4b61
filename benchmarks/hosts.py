"""One account on several hosts: turns a second, round trips, and the work of PostgreSQL.

Each person writes again as soon as they have their answer, through a channel that costs nothing.
The server is a throwaway one on this machine.
"""

import argparse
import asyncio
import logging
import multiprocessing
import random
import secrets
import time
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from typing import NamedTuple
from urllib.parse import urlsplit

import psutil
import psycopg

from msglife_core import Host, Turn
from msglife_core.sdk import AckPolicy, Call, Event, Inbox, Profile, Sender, Sent, hookimpl
from msglife_postgres.testing import Cluster, find_programs, throwaway_store

WARM_UP = 3
# More hosts than this share processes. Each still has its own connections.
MOST_PROCESSES = 3


class Load(NamedTuple):
    hosts: int
    people: int
    concurrency: int = 64
    handler_seconds: float = 0
    delay: float | None = None
    """Added to each round trip, which are then counted."""


class Work(NamedTuple):
    """Running totals, or their growth in a second."""

    answers: float
    round_trips: float
    transactions: float
    server_cpu: float


class People:
    def __init__(self, count: int) -> None:
        self._answered = [str(number) for number in range(count)]
        self._may_write = asyncio.Event()

    @hookimpl
    def profile(self) -> Profile:
        return Profile(ack_policies=(AckPolicy.AFTER_RECEIVE_RECORD,), calls_in_flight=64)

    @hookimpl
    async def send(self, call: Call) -> Sent:
        self._answered.append(call.conversation)
        self._may_write.set()
        return Sent(call.id)

    @hookimpl
    async def receive(self, inbox: Inbox) -> None:
        while True:
            chats, self._answered = self._answered, []
            self._may_write.clear()
            await inbox.accept(
                [
                    Event(
                        id=secrets.token_hex(8), conversation=chat, sender=Sender(chat), text="Hi"
                    )
                    for chat in chats
                ]
            )
            await self._may_write.wait()


class DelayingProxy:
    """A proxy on loopback that delays each request to the server."""

    def __init__(self, port: int, delay: float) -> None:
        self.requests = 0
        self._port = port
        self._delay = delay

    async def connect(self, near: asyncio.StreamReader, back: asyncio.StreamWriter) -> None:
        async def forward() -> None:
            while data := await near.read(1 << 20):
                self.requests += 1
                asyncio.get_running_loop().call_later(self._delay, onward.write, data)

        async def answer() -> None:
            while data := await far.read(1 << 20):
                back.write(data)

        far, onward = await asyncio.open_connection("127.0.0.1", self._port)
        answering = asyncio.create_task(answer())
        with suppress(OSError, asyncio.CancelledError):
            await forward()
        answering.cancel()
        onward.close()


def serve(store: str, load: Load, hosts: int) -> None:
    async def answer(turn: Turn) -> str:
        if load.handler_seconds:
            await asyncio.sleep(load.handler_seconds * random.uniform(0.5, 1.5))
        return "Hello"

    async def run() -> None:
        async with AsyncExitStack() as stack, asyncio.TaskGroup() as tasks:
            for _ in range(hosts):
                account = {"plugin": People(load.people), "allow_from": "*", "pace": False}
                host = await stack.enter_async_context(Host(store, {"bot": account}))
                tasks.create_task(host.serve(answer, concurrency=load.concurrency))

    asyncio.run(run())


@contextmanager
def serving(store: str, load: Load) -> Iterator[None]:
    count, spawning = min(load.hosts, MOST_PROCESSES), multiprocessing.get_context("spawn")
    shares = [len(range(first, load.hosts, count)) for first in range(count)]
    processes = [spawning.Process(target=serve, args=(store, load, share)) for share in shares]
    try:
        for process in processes:
            process.start()
        yield
    finally:
        for process in processes:
            process.kill()
            process.join()


async def measure(cluster: Cluster, load: Load, seconds: float) -> Work:
    port = urlsplit(cluster.url).port or 0
    delaying = DelayingProxy(port, load.delay or 0)
    proxy = await asyncio.start_server(delaying.connect, "127.0.0.1", 0)
    with (
        throwaway_store(cluster.url) as store,
        psycopg.connect(cluster.url, autocommit=True) as admin,
    ):
        schema = store.partition("schema=")[2]
        server = psutil.Process(admin.info.backend_pid).parent()
        assert server

        def number(sql: str) -> float:
            return float(admin.execute(sql).fetchall()[0][0])

        def totals() -> Work:
            times = [process.cpu_times() for process in (server, *server.children())]
            return Work(
                number(f"SELECT count(*) FROM {schema}.msglife_intents WHERE state = 'sent'"),
                delaying.requests,
                number("SELECT sum(xact_commit + xact_rollback) FROM pg_stat_database"),
                sum(sum(each[:4]) for each in times),
            )

        async with Host(store, {}, worker=False):
            """The tables now exist."""
        if load.delay is not None:
            store = store.replace(f":{port}/", f":{proxy.sockets[0].getsockname()[1]}/")
        with serving(store, load):
            async with asyncio.timeout(120):
                while number(f"SELECT count(*) FROM {schema}.msglife_holders") < load.hosts:
                    await asyncio.sleep(0.2)
            await asyncio.sleep(WARM_UP)
            began, before = time.perf_counter(), totals()
            await asyncio.sleep(seconds)
            taken, after = time.perf_counter() - began, totals()
    proxy.close()
    return Work(*((late - early) / taken for early, late in zip(before, after, strict=True)))


async def waiting(cluster: Cluster, seconds: float) -> None:
    print("Handlers that wait 0.5 s, 32 at once on each host, for 300 people\n")
    one, three = [await measure(cluster, Load(n, 300, 32, 0.5), seconds) for n in (1, 3)]
    print(f"1 host: {one.answers:.0f} turns a second. 3 hosts: {three.answers:.0f}.")
    print(f"That is {three.answers / one.answers:.2f} times as many; the target is 2.7.\n")


async def distant(cluster: Cluster, seconds: float) -> None:
    print("A server 3 ms away, and handlers that answer at once, for 1,000 people")
    print("The targets are 300 turns a second, and 1 round trip for each.\n")
    print("| Hosts | Turns a second | Round trips for each |\n|---|---|---|")
    for hosts in (1, 3):
        work = await measure(cluster, Load(hosts, 1000, delay=0.003), seconds)
        print(f"| {hosts} | {work.answers:,.0f} | {work.round_trips / work.answers:.2f} |")
    print()


async def many(cluster: Cluster, seconds: float) -> None:
    print("The server's work: idle, and with 60 handlers of 1 s in 90 slots on all hosts\n")
    print(
        "| Hosts | Idle: transactions a second | CPU | Busy: turns a second | Transactions | CPU |"
    )
    print("|---|---|---|---|---|---|")
    for hosts in (1, 3, 10, 30):
        idle = await measure(cluster, Load(hosts, 0), seconds)
        busy = await measure(cluster, Load(hosts, 60, 90 // hosts, 1), seconds)
        print(
            f"| {hosts} | {idle.transactions:,.0f} | {idle.server_cpu:.0%} "
            f"| {busy.answers:.0f} | {busy.transactions:,.0f} | {busy.server_cpu:.0%} |"
        )
    print()


async def broadcast(cluster: Cluster, seconds: float) -> None:
    with throwaway_store(cluster.url) as store:
        async with Host(store, {"bot": {"plugin": People(0), "pace": False}}) as host:
            began = time.perf_counter()
            sale = await host.broadcast((f"bot:{number}" for number in range(20_000)), "Sale")
            rate = (await sale.wait()).sent / (time.perf_counter() - began)
    print(f"A broadcast to 20,000 people, from the call to the last receipt: {rate:,.0f} a second")


def main() -> None:
    measurements = {each.__name__: each for each in (waiting, distant, many, broadcast)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help=f"any of: {', '.join(measurements)}")
    parser.add_argument("--seconds", type=float, default=10, help="of each measurement")
    options = parser.parse_args()
    if not (programs := find_programs()):
        parser.error("install PostgreSQL")
    # The proxy may still write to a connection whose host has been killed.
    logging.getLogger("asyncio").setLevel(logging.ERROR)
    with Cluster(programs) as cluster:
        for name in options.only or measurements:
            asyncio.run(measurements[name](cluster, options.seconds))


if __name__ == "__main__":
    main()
