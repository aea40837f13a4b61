import importlib
import os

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
