import pytest

from msglife_core.testing import ConformanceSuite, Guarantee
from msglife_telegram.simulator import TelegramSimulator


class TestPolling(ConformanceSuite):
    guarantee = Guarantee.MARKED

    @pytest.fixture
    def simulator(self, clock):
        return TelegramSimulator(clock)


class TestWebhook(ConformanceSuite):
    guarantee = Guarantee.MARKED

    @pytest.fixture
    def simulator(self, clock):
        return TelegramSimulator(clock, public_url="https://bot.invalid")
