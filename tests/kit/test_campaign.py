import importlib
import os
import re
import shutil
import subprocess
import sys

import anyio
import pytest

from msglife_core.testing import FakeChat, Fault, run_campaign


@pytest.fixture
def pigeon(request, tmp_path, monkeypatch):
    """The toy platform's module, installed as a plugin for the processes that the test starts."""
    source = request.path.with_name("pigeon")
    metadata = tmp_path / "pigeon-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: pigeon\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[msglife.channels]\npigeon = pigeon:Pigeon\n")
    monkeypatch.setenv("PYTHONPATH", f"{source}{os.pathsep}{tmp_path}", prepend=os.pathsep)
    monkeypatch.syspath_prepend(source)
    return importlib.import_module("pigeon")


async def test_an_idempotent_channel_shows_every_answer_once(pigeon):
    report = await run_campaign(pigeon.PigeonSimulator(), kills=4)

    assert report.questions >= 3 * report.kills
    assert (report.findings, report.marked, report.held) == ((), 0, 0), str(report)


async def test_a_platform_that_ignores_the_nonce_is_found_out(pigeon, monkeypatch):
    monkeypatch.setenv("MSGLIFE_KILLS", "1")
    simulator = pigeon.PigeonSimulator(honours_nonces=False)
    report = await run_campaign(simulator, faults={Fault.POST_THEN_ERROR: 0.5})

    assert report.kills == 1
    assert report.repeated


async def test_a_bot_that_cannot_start_shows_its_log(pigeon):
    with pytest.raises(AssertionError, match=r"(?s)exited by itself.*unknown setting 'urk'"):
        await run_campaign(pigeon.PigeonSimulator(), account={"urk": "typo"})


async def test_a_channel_in_memory_is_refused():
    with pytest.raises(TypeError, match="by its entry point"):
        await run_campaign(FakeChat())


def campaign_command(*arguments):
    command = [sys.executable, "-m", "msglife_core.testing.campaign", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_command_prints_each_channels_counts(pigeon):
    done = campaign_command("pigeon:PigeonSimulator", "--kills", "1")

    assert done.returncode == 0, done.stderr
    assert re.match(r"pigeon:PigeonSimulator: 1 kills, \d+ questions: 0 lost, ", done.stdout)


def test_the_command_names_a_missing_simulator():
    done = campaign_command("telegraph")

    assert done.returncode == 2
    assert "telegraph" in done.stderr


async def test_the_intent_reaches_the_disk_before_the_request_is_written(pigeon, tmp_path):
    """No kill can show this, since the system's cache outlives the process."""
    trace = tmp_path / "trace"
    strace = ["strace", "-f", "-y", "-s", "9000", "-o", trace]
    if not shutil.which("strace") or subprocess.run([*strace, "true"]).returncode:
        pytest.skip("needs strace")
    calls = "trace=pwrite64,fsync,fdatasync,sendto,sendmsg"
    async with pigeon.PigeonSimulator().running() as simulator:
        config = tmp_path / "msglife.toml"
        config.write_text(f'store = "sqlite:///bot.db"\nchannels.pigeon.url = "{simulator.url}"')
        send = [sys.executable, "-m", "msglife_core", "--config", config, "send", "pigeon:loft"]
        await anyio.run_process([*strace, "-e", calls, *send, "needle"])

    before_the_request, _ = re.split(r"send\w+\(.*needle", trace.read_text(), maxsplit=1)
    *_, since_last_write = re.split(r"pwrite64\(\d+<.*-wal>.*needle", before_the_request)
    assert since_last_write != before_the_request, "The intent was never written."
    assert re.search(r"sync\(\d+<.*-wal>", since_last_write)
