"""Real processes under SIGKILL. `MSGLIFE_KILLS=50` makes these long, and runs all."""

import os
from collections import Counter

import pytest

from msglife_core.testing import Fault, run_campaign
from msglife_matrix.simulator import MatrixSimulator

ODDS = {
    Fault.POST_THEN_HANG_UP: 0.05,
    Fault.POST_THEN_ERROR: 0.05,
    Fault.HANG_UP: 0.02,
    Fault.ERROR: 0.02,
}

pytestmark = pytest.mark.timeout(1800)
long = pytest.mark.skipif("MSGLIFE_KILLS" not in os.environ, reason="Set MSGLIFE_KILLS to run it.")


@pytest.mark.parametrize("encrypted", [False, True], ids=["plain", "encrypted"])
@pytest.mark.parametrize(
    "streamed", [False, pytest.param(True, marks=long)], ids=["whole", "streamed"]
)
async def test_kills_and_dropped_answers_lose_and_repeat_nothing(server, streamed, encrypted):
    matrix = MatrixSimulator(server=server, encrypted=encrypted)
    report = await run_campaign(matrix, kills=3, seed=1, faults=ODDS, streamed=streamed)

    sends = Counter(url.name for _, url in matrix.requests if "/send/" in url.path)
    print(
        f"{report}\n{len(sends)} transactions, {sends.total() - len(sends)} repeated requests, "
        f"{matrix.lost_answers} answers dropped by the proxy, {len(matrix.ciphertexts)} ciphertexts"
    )
    assert not matrix.breaches
    assert len(matrix.ciphertexts) >= (report.questions if encrypted else 0)
    assert not report.findings
    assert (report.marked, report.held) == (0, 0)
