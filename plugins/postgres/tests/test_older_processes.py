"""Real processes of release 0.1 are at work when the store is upgraded."""

import io
import os
import random
import subprocess
import sys
import tarfile
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

import anyio
import campaign_host
import pytest
from campaign import Platform

from msglife_core.testing.campaign._report import tally

RELEASE = "eb1e8e7"
NOTICE = "The store was upgraded. Upgrade msglife-core in this process"
ENQUEUER = """
import itertools, os, sys, anyio
from campaign_host import accounts_at, two_parts
from msglife_core import Host

async def main():
    async with Host(os.environ["STORE"], accounts_at(sys.argv[1]), worker=False) as host:
        for number in itertools.count(1):
            await host.enqueue("plain-0:orders", two_parts(number))
            print(number, flush=True)
            await anyio.sleep(0.2)

anyio.run(main)
"""


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The import path of the released code."""
    command = ["git", "archive", RELEASE, "msglife_core", "plugins/postgres/msglife_postgres"]
    try:
        archive = subprocess.check_output(command, cwd=Path(__file__).parent / "../../..")
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("The released code is taken from the git history, which is not here.")
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return [folder, folder / "plugins" / "postgres", Path(__file__).parent]


async def until(predicate):
    with anyio.fail_after(60):
        while not predicate():
            await anyio.sleep(0.05)


async def test_they_stop_with_a_notice_and_nothing_is_lost_or_repeated(
    released, msglife_store, tmp_path
):
    def start(name, *program, path=()):
        environment = {"STORE": msglife_store, "PYTHONPATH": os.pathsep.join(map(str, path))}
        with (tmp_path / name).open("w") as output, (tmp_path / f"{name}.log").open("w") as log:
            process = subprocess.Popen(
                [sys.executable, *program, platform.url],
                cwd=tmp_path,
                env=os.environ | environment,
                stdout=output,
                stderr=log,
            )
        processes.enter_context(process)
        processes.callback(process.kill)
        return process

    async def keep_asking():
        while True:
            account = chance.choice(campaign_host.ACCOUNTS)
            numbers = asked[f"{account}:talk"]
            numbers.append(len(numbers) + 1)
            platform.say(account, "talk", str(numbers[-1]))
            await anyio.sleep(0.02)

    def report():
        return tally(0, asked, platform.shown, held=())

    chance, asked = random.Random(1), defaultdict(list)
    async with Platform(chance).running() as platform:
        with ExitStack() as processes:
            old = [
                start("bot", campaign_host.__file__, path=released),
                start("standby", campaign_host.__file__, path=released),
                start("enqueuer", "-c", ENQUEUER, path=released),
            ]
            async with anyio.create_task_group() as tasks:
                await until(lambda: len(set(platform.owners.values())) == 2)
                tasks.start_soon(keep_asking)
                await until(lambda: platform.shown["plain-0:orders"] and len(platform.shown) > 20)
                new = [start(f"new-{number}", campaign_host.__file__) for number in range(2)]
                await until(lambda: all(process.poll() for process in old))
                await until(lambda: set(platform.owners.values()) == {each.pid for each in new})
                tasks.cancel_scope.cancel()
            asked["plain-0:orders"] = list(map(int, (tmp_path / "enqueuer").read_text().split()))
            await until(lambda: not report().lost)

    assert (report().findings, report().marked) == ((), 0)
    assert len(platform.shown["plain-0:orders"]) == 2 * len(asked["plain-0:orders"])
    for name in ("bot", "standby", "enqueuer"):
        assert NOTICE in (tmp_path / f"{name}.log").read_text()[-300:]
