import pytest

from msglife_core.testing import ConformanceSuite, Guarantee
from msglife_slack.simulator import SlackSimulator


class TestSocketMode(ConformanceSuite):
    guarantee = Guarantee.MARKED

    @pytest.fixture
    def simulator(self, clock):
        return SlackSimulator(clock)


class TestHttpEvents(ConformanceSuite):
    guarantee = Guarantee.MARKED

    @pytest.fixture
    def simulator(self, clock):
        return SlackSimulator(clock, socket_mode=False)
