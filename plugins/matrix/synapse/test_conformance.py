import os

import pytest

from msglife_core.testing import ConformanceSuite, Guarantee
from msglife_matrix.simulator import MatrixSimulator

QUICK = (
    "test_a_crash_at_any_step_loses_and_repeats_nothing",
    "test_reconciling_tells_the_truth",
    "test_credentials_stay_out_of_logs_and_the_store",
)


class TestConformance(ConformanceSuite):
    guarantee = Guarantee.EXACTLY_ONCE

    @pytest.fixture
    def simulator(self, clock, server):
        return MatrixSimulator(clock, server)


class TestEncryptedConformance(ConformanceSuite):
    """`MSGLIFE_LONG=1` runs every check."""

    guarantee = Guarantee.EXACTLY_ONCE

    @pytest.fixture
    def simulator(self, clock, server, request):
        if "MSGLIFE_LONG" not in os.environ and request.node.originalname not in QUICK:
            pytest.skip("Set MSGLIFE_LONG to run it.")
        yield (matrix := MatrixSimulator(clock, server, encrypted=True))
        assert not matrix.breaches
