"""Run many schedules, or replay one with its trace."""

import argparse
import gc
import itertools
import sys
import time
from collections import Counter

from .world import World, has_changes, has_several_hosts


def replay(seed):
    world = World(seed, traces_rows=True).run()
    print(world.story())
    return bool(world.findings)


def run_many(first, count, is_wanted):
    faults, broken, done = Counter(), 0, 0
    gc.freeze()
    try:
        for seed in itertools.islice(filter(is_wanted, itertools.count(first)), count):
            world = World(seed).run()
            faults, done = faults + world.faults, done + 1
            if world.findings:
                broken += 1
                print(f"seed {seed}: {str(world.findings[0]).splitlines()[0]}", flush=True)
            if done % 1000 == 0:
                print(f"{done:,} done, {time.process_time():.0f} s of CPU", file=sys.stderr)
    except KeyboardInterrupt:
        print("Interrupted.")
    print(f"{done:,} schedules from seed {first}, {time.process_time():.0f} s of CPU")
    print("Faults:", ", ".join(f"{name} {times:,}" for name, times in faults.most_common()))
    print(f"{broken:,} broke a promise." + (" See one with --replay SEED." if broken else ""))
    return bool(broken)


parser = argparse.ArgumentParser(prog="python -m simulation", description=__doc__)
parser.add_argument("--schedules", type=int, default=1000, metavar="N")
parser.add_argument("--first", type=int, default=0, metavar="SEED")
for flag, kind, words in (
    ("--changes", has_changes, "only broadcasts and changed messages"),
    ("--hosts", has_several_hosts, "only turns on several hosts"),
):
    parser.add_argument(flag, dest="only", action="store_const", const=kind, help=words)
parser.add_argument("--replay", type=int, metavar="SEED")
arguments = parser.parse_args()
if arguments.replay is None:
    sys.exit(run_many(arguments.first, arguments.schedules, arguments.only or (lambda seed: True)))
sys.exit(replay(arguments.replay))
