import pytest

from msglife_core.testing import ConformanceSuite, Guarantee
from msglife_discord.simulator import DiscordSimulator


class TestConformance(ConformanceSuite):
    guarantee = Guarantee.EXACTLY_ONCE

    @pytest.fixture
    def simulator(self, clock):
        return DiscordSimulator(clock)
