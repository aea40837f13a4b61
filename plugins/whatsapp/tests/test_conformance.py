import pytest

from msglife_core.testing import ConformanceSuite, Guarantee
from msglife_whatsapp.simulator import WhatsAppSimulator


class TestConformance(ConformanceSuite):
    """The suite delivers no statuses, so it sees the channel at its weakest."""

    guarantee = Guarantee.MARKED

    @pytest.fixture
    def simulator(self, clock):
        return WhatsAppSimulator(clock)
