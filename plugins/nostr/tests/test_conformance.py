import pytest

from msglife_core.testing import ConformanceSuite, Guarantee
from msglife_nostr.simulator import NostrSimulator


class TestConformance(ConformanceSuite):
    guarantee = Guarantee.EXACTLY_ONCE

    @pytest.fixture
    def simulator(self, clock):
        return NostrSimulator(clock)
