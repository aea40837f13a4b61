import pytest

from msglife_core.testing import ConformanceSuite, Guarantee
from msglife_zalo.simulator import ZaloSimulator


class TestWebhook(ConformanceSuite):
    guarantee = Guarantee.MARKED

    @pytest.fixture
    def simulator(self, clock, free_tcp_port):
        return ZaloSimulator(clock, listen=f"127.0.0.1:{free_tcp_port}")


class TestRepeatingPolls(ConformanceSuite):
    guarantee = Guarantee.MARKED

    @pytest.fixture
    def simulator(self, clock):
        return ZaloSimulator(clock, repeats_updates=True)
