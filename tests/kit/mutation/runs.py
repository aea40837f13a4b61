"""Running one adapter's conformance suite in a fork, which alone imports the adapter."""

import os
import pickle
import sys
import threading
import warnings
from collections import defaultdict
from importlib.machinery import SourceFileLoader
from pathlib import Path

import attrs
import pytest

from msglife_core.testing.conformance._rig import Rig

# Real seconds to wait for what a mutant never shows. A busy machine can take longer to show it,
# so a failure counts only if it repeats with the suite's own patience.
PATIENCE = 3
PLUGINS = ("anyio.pytest_plugin", "pytest_timeout", "msglife_core.testing.plugin")
OPTIONS = [
    *("-x", "--tb=no", "--assert=plain", "--noconftest", "--timeout=60", "-pno:cacheprovider"),
    *("--disable-plugin-autoload", *(f"-p{name}" for name in PLUGINS)),
]


@attrs.frozen
class Adapter:
    """A channel's package, and the file with its `ConformanceSuite`."""

    name: str
    package: Path
    suite: Path


class Watch:
    """A pytest plugin that runs the given checks in that order, and notes the one that fails."""

    def __init__(self, checks=None):
        self.checks = checks
        self.failed = None

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items):
        if self.checks is not None:
            by_name = {_name(item.nodeid): item for item in items}
            items[:] = [by_name[check] for check in self.checks]

    def pytest_runtest_logreport(self, report):
        if report.failed:
            self.failed = _name(report.nodeid)


class Trace:
    """A pytest plugin that notes which checks run each line of a package."""

    def __init__(self, package):
        self.checks = defaultdict(dict)
        self._check = None
        self._files = {str(path) for path in package.glob("*.py")}

    def pytest_collection_finish(self):
        sys.settrace(self._on_call)
        threading.settrace(self._on_call)

    def pytest_runtest_logstart(self, nodeid):
        self._check = _name(nodeid)

    def _on_call(self, frame, *_):
        return self._on_line if self._check and frame.f_code.co_filename in self._files else None

    def _on_line(self, frame, *_):
        self.checks[frame.f_code.co_filename, frame.f_lineno][self._check] = None
        return self._on_line


def checks_by_line(adapter):
    """Run the unbroken adapter, which must pass."""

    def run():
        trace, watch = Trace(adapter.package), Watch()
        status = pytest.main([str(adapter.suite), *OPTIONS], [trace, watch])
        return status, watch.failed, dict(trace.checks)

    status, failed, checks = _in_a_fork(run)
    if status != pytest.ExitCode.OK:
        raise SystemExit(f"{adapter.name} does not pass unbroken: {failed or status.name}.")
    return checks


def first_failure(adapter, mutant, checks):
    """The first of `checks` that the mutant fails twice running."""

    def run(checks, patience):
        warnings.simplefilter("ignore", SyntaxWarning)
        Rig.patience, code, get_code = patience, mutant.code(), SourceFileLoader.get_code
        SourceFileLoader.get_code = lambda loader, name: (
            code if loader.path == str(mutant.path) else get_code(loader, name)
        )
        status = pytest.main([str(adapter.suite), *OPTIONS], [watch := Watch(checks)])
        assert watch.failed or status == pytest.ExitCode.OK, f"{mutant} could not be run."
        return watch.failed

    while checks and (failed := _in_a_fork(run, checks, PATIENCE)):
        if _in_a_fork(run, [failed], Rig.patience):
            return failed
        checks = checks[checks.index(failed) + 1 :]
    return None


def _in_a_fork(function, *arguments):
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            with os.fdopen(writing, "wb") as pipe:
                pickle.dump(function(*arguments), pipe)
        except BaseException:
            sys.excepthook(*sys.exc_info())
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        answer = pickle.load(pipe)
    os.waitpid(child, 0)
    return answer


def _name(node_id):
    return node_id.partition("::")[2]
