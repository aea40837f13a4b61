"""Core's tests of turns on several hosts, with this package's `msglife_store`."""

import runpy
from pathlib import Path

_SUITE = Path(__file__).parents[3] / "tests" / "inbound" / "test_several_hosts.py"
globals().update(
    (name, value) for name, value in runpy.run_path(str(_SUITE)).items() if name[0] != "_"
)
