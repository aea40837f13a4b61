"""The pytest plugin. Every pytest run loads it, so the fixtures import what they need."""

from __future__ import annotations

import itertools
import os
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from ._summary import earned_guarantees

if TYPE_CHECKING:
    from ._clock import FakeClock
    from ._fake_chat import FakeChat
    from ._hosts import HostStarter
    from ._witness import Witness

pytest.register_assert_rewrite("msglife_core.testing.conformance", f"{__package__}.store_suite")


@pytest.fixture
def clock() -> FakeClock:
    """A clock that the test can move."""
    from ._clock import FakeClock

    return FakeClock()


@pytest.fixture
def chat(clock: FakeClock) -> FakeChat:
    """A chat platform in memory, with every capability."""
    from ._fake_chat import FakeChat

    return FakeChat(clock)


@pytest.fixture
def witness() -> Witness:
    """An observer that keeps what it is told."""
    from ._witness import Witness

    return Witness()


@pytest.fixture
def msglife_store(tmp_path: Path) -> str | os.PathLike[str]:
    """The path or URL of the store that `start_host` uses. Override it for another database."""
    return tmp_path / "store" / "msglife.db"


@pytest.fixture
def start_host(msglife_store: str | os.PathLike[str], clock: FakeClock) -> HostStarter:
    """`async with start_host(simulator) as host:` runs a host on this test's store and clock."""
    from ._hosts import HostStarter
    from ._store import FaultyStore

    return HostStarter(FaultyStore(msglife_store), clock)


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """The fake clock needs asyncio. Overriding `anyio_backend` would take Trio from every test."""
    items[:] = [item for item in items if not _has_fake_clock_off_asyncio(item)]


def _has_fake_clock_off_asyncio(item: pytest.Item) -> bool:
    if not isinstance(item, pytest.Function) or not hasattr(item, "callspec"):
        return False
    clocks = item._fixtureinfo.name2fixturedefs.get("clock", ())
    is_ours = bool(clocks) and clocks[-1].func.__module__ == __name__
    return is_ours and item.callspec.params.get("anyio_backend") == "trio"


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    reports = itertools.chain.from_iterable(terminalreporter.stats.values())
    if lines := list(earned_guarantees(reports)):
        terminalreporter.section("guarantees earned")
        for line in lines:
            terminalreporter.line(line)
