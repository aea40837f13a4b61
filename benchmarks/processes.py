"""msglife as whole processes: start-up, an idle bot, and a restart into a large backlog."""

import asyncio
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import apsw
import psutil

from msglife_core import Host

from . import server
from .common import TEXT, Figures, median_ms, write_config

MSGLIFE = str(Path(sys.executable).with_name("msglife"))
OLD, QUEUED, CHATS = 1_000_000, 100_000, 1000
_IDLE_SECONDS = 10


def _run(*command: str) -> None:
    # pip compiles what it installs, so compiling is no part of a command's time.
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    done = subprocess.run(command, capture_output=True, text=True, env=env)
    # `status` says by its exit code that nobody is delivering.
    assert done.returncode == 0 or "status" in command, done.stderr


@contextmanager
def bot(*options: str) -> Iterator[psutil.Process]:
    with subprocess.Popen([MSGLIFE, "run", *options], stderr=subprocess.DEVNULL) as process:
        try:
            yield psutil.Process(process.pid)
        finally:
            process.kill()


def command_line(url: str) -> Figures:
    write_config(url)
    return {
        "import_ms": median_ms(lambda: _run(sys.executable, "-c", "import aiohttp"), 9),
        "send_ms": median_ms(lambda: _run(MSGLIFE, "send", "telegram:1", TEXT), 9),
    }


def idle(url: str) -> Figures:
    write_config(url)
    with bot() as process:
        server.tell(url, "feed", 1, 1)
        server.tell(url, "until", 1)
        time.sleep(2)
        return {
            "cpu_percent": process.cpu_percent(_IDLE_SECONDS),
            "mb": process.memory_info().rss / 1e6,
        }


async def idle_accounts(url: str) -> Figures:
    process, began = psutil.Process(), time.perf_counter()
    async with Host("bot.db", {f"bot{n}": server.account(url) for n in range(500)}):
        start_seconds = time.perf_counter() - began
        await asyncio.sleep(2)
        cpu_percent = await asyncio.to_thread(process.cpu_percent, _IDLE_SECONDS)
        megabytes = process.memory_info().rss / 1e6
    return {"start_seconds": start_seconds, "cpu_percent": cpu_percent, "mb": megabytes}


def backlog(url: str) -> Figures:
    write_config(url)
    _fill_store()
    figures = {
        "status_ms": median_ms(lambda: _run(MSGLIFE, "status"), 3),
        "list_ms": median_ms(lambda: _run(MSGLIFE, "outbox", "list"), 3),
        "list_failed_ms": median_ms(
            lambda: _run(MSGLIFE, "outbox", "list", "--status", "failed"), 3
        ),
    }
    with bot("--deliver-only"):
        server.tell(url, "until", 1000)
    # Calls that were on their way when it was killed.
    time.sleep(0.5)
    sent = server.tell(url, "until", 0)

    began = time.perf_counter()
    with bot("--deliver-only") as process:
        server.tell(url, "until", sent + 1)
        resumed = time.perf_counter()
        server.tell(url, "until", QUEUED)
        drained, megabytes = time.perf_counter(), process.memory_info().rss / 1e6
    drain_rate = (QUEUED - sent) / (drained - resumed)
    return figures | {"restart_seconds": resumed - began, "rate": drain_rate, "mb": megabytes}


def _fill_store() -> None:
    """Copies of one real sent message, and of one real queued one."""
    _run(MSGLIFE, "send", "telegram:1", TEXT)
    subprocess.run([MSGLIFE, "send", "telegram:1", TEXT, "--wait", "0"], capture_output=True)
    store = apsw.Connection("bot.db")
    columns = [name for _, name, *_ in store.execute("PRAGMA table_info(msglife_intents)")][1:]
    varied = {"token": "lower(hex(randomblob(8)))", "conversation": f"n % {CHATS} + 1"}
    for original, copies in ((1, OLD), (2, QUEUED)):
        store.execute(
            f"""WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers LIMIT ?)
                INSERT INTO msglife_intents ({", ".join(columns)})
                SELECT {", ".join(varied.get(name, name) for name in columns)}
                FROM numbers, msglife_intents WHERE id = ?""",
            (copies, original),
        )
    store.close()
