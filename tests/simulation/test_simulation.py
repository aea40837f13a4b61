import os
import subprocess
import sys
from pathlib import Path

import pytest

from msglife_core.sdk import AckPolicy

from .world import World

SCHEDULES = int(os.environ.get("MSGLIFE_SCHEDULES", 600))
BATCH = 100


@pytest.mark.parametrize("first", range(0, SCHEDULES, BATCH))
def test_every_promise_holds(first):
    for seed in range(first, min(first + BATCH, SCHEDULES)):
        findings = World(seed).run().findings
        assert not findings, f"{findings[0]}\nIn tests/, run: python -m simulation --replay {seed}"


RARE = (
    *(700161, 1006202, 1007844, 1045684, 1060349, 1091870, 7009523),
    *(2006280, 2019658, 2022299, 2026039, 2059061, 2066474, 2077151),
    *(2048453, 2087034, 2088584, 2092588, 2068919, 2077508, 3014144, 3029955),
)


@pytest.mark.parametrize("seed", RARE)
def test_a_schedule_with_a_rare_race(seed):
    assert not World(seed).run().findings


@pytest.mark.parametrize("seed", [124, 1216, 51706])
def test_a_schedule_with_a_rare_race_under_manual_acks(seed):
    world = World(seed)
    world.ack = AckPolicy.MANUAL
    assert not world.run().findings


def test_a_seed_gives_the_same_run_whatever_ran_before():
    traces = {seed: World(seed).run().trace for seed in range(40)}
    for seed in reversed(traces):
        assert World(seed).run().trace == traces[seed]


def test_a_seed_replays_in_another_process():
    world = next(w for seed in range(1000) if len((w := World(seed).run()).faults) == 3)
    replay = subprocess.run(
        [sys.executable, "-m", "simulation", "--replay", str(world.seed)],
        cwd=Path(__file__).parents[1],
        capture_output=True,
        check=True,
        encoding="utf-8",
        env=os.environ | {"PYTHONUTF8": "1"},
    )
    told = [line for line in replay.stdout.splitlines() if "    stored: " not in line]
    assert told == world.story().splitlines()
