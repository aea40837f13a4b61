import pytest

from msglife_core.testing import ConformanceSuite, Guarantee
from msglife_matrix.simulator import MatrixSimulator


class TestConformance(ConformanceSuite):
    guarantee = Guarantee.EXACTLY_ONCE

    @pytest.fixture
    def simulator(self, clock, server):
        return MatrixSimulator(clock, server)
