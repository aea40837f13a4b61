"""The example unit: systemd accepts it, and its command behaves as its settings assume."""

import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from msglife_core._host.owned import _LONGEST_WAIT_FOR_CALLS
from msglife_core.cli._run import run

UNIT = Path(__file__).parents[2] / "examples/msglife-bot.service"
BOT = """
import os, signal

async def answer(turn):
    if turn.text == "crash" and turn.attempt == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    return f"re: {turn.text}"
"""


def values(key, text=None):
    lines = (text or UNIT.read_text()).splitlines()
    return [line.removeprefix(f"{key}=") for line in lines if line.startswith(f"{key}=")]


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed.")
def test_systemd_has_no_complaint(tmp_path):
    installed = tmp_path / UNIT.name
    installed.write_text(UNIT.read_text().replace("/opt/bot/.venv", sys.prefix))
    checked = subprocess.run(
        ["systemd-analyze", "verify", installed], capture_output=True, text=True
    )

    # A setting that it cannot read is only a warning.
    assert (checked.returncode, UNIT.name in checked.stdout + checked.stderr) == (0, False), checked


def test_the_stop_timeout_outlasts_the_slowest_stop():
    defaults = run.make_context("run", []).params
    waits = defaults["grace"], defaults["drain"]

    assert int(*values("TimeoutStopSec")) > sum(waits) + _LONGEST_WAIT_FOR_CALLS


async def test_its_command_survives_a_kill_stops_cleanly_and_gives_up_on_a_bad_setting(
    msglife, platform, until
):
    [folder], [state] = values("WorkingDirectory"), values("StateDirectory")
    here = UNIT.read_text().replace(folder, str(msglife.folder))
    here = here.replace("/var/lib", str(msglife.folder / "var"))
    (msglife.folder / "var" / state).mkdir(parents=True)
    msglife.environment.update(each.split("=", 1) for each in values("Environment", here))
    _, *arguments = shlex.split(*values("ExecStart"))
    msglife.write("bot.py", BOT)

    first = await msglife.bot(*arguments)
    platform.say("crash")
    assert (await first.ended()).code == -signal.SIGKILL

    platform.may_answer.clear()
    second = await msglife.bot(*arguments)
    await until(lambda: platform.rooms["room"])
    second.process.send_signal(signal.SIGTERM)
    platform.may_answer.set()
    assert (await second.ended()).code == 0
    [reply] = (await msglife("outbox", "list", "--json")).records
    assert (reply["state"], platform.rooms["room"]) == ("sent", ["re: crash"])

    # ProtectSystem leaves it nowhere else to write.
    made = {path.name for path in msglife.folder.iterdir() if not path.name.startswith("process")}
    assert made == {"bot.py", "msglife.toml", "var"}
    assert [path.name for path in (msglife.folder / "var").iterdir()] == [state]

    msglife.write("msglife.toml", "[channels.bot]\nplugin = 'loopback'\nprot = 1\n")
    assert (await msglife(*arguments)).code == int(*values("RestartPreventExitStatus"))
