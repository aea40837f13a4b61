import pytest

from msglife_core.testing import ConformanceSuite, Guarantee
from msglife_tlon.simulator import TlonSimulator


class TestChannels(ConformanceSuite):
    guarantee = Guarantee.EXACTLY_ONCE

    @pytest.fixture
    def simulator(self, clock):
        return TlonSimulator(clock, "channel")


class TestDms(ConformanceSuite):
    guarantee = Guarantee.EXACTLY_ONCE

    @pytest.fixture
    def simulator(self, clock):
        return TlonSimulator(clock, "dm")
