import pytest

from msglife_core.testing import ConformanceSuite, Guarantee
from msglife_imessage.simulator import IMessageSimulator


class StockMac(IMessageSimulator):
    def account(self):
        # The suite asks a channel that is not open what it can do, so it has no `status` to go by.
        return super().account() | {"bridge": False}


class TestStock(ConformanceSuite):
    guarantee = Guarantee.EXACTLY_ONCE

    @pytest.fixture
    def simulator(self, clock):
        return StockMac(clock, bridge=False)


class TestBridge(ConformanceSuite):
    guarantee = Guarantee.EXACTLY_ONCE

    @pytest.fixture
    def simulator(self, clock):
        return IMessageSimulator(clock)
