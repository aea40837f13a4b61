import pytest

from msglife_core.testing import ConformanceSuite, Guarantee


class TestConformance(ConformanceSuite):
    guarantee = Guarantee.MARKED

    @pytest.fixture
    def simulator(self, checked_simulator):
        return checked_simulator
