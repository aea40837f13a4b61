import pytest

from msglife_core.sdk.http import Http
from msglife_core.testing import ConformanceSuite, Guarantee
from msglife_nostr.simulator import NostrSimulator


@pytest.fixture(autouse=True)
def _loopback_passes_for_public(monkeypatch):
    monkeypatch.setattr(Http, "download_public", Http.download)


class TestConformance(ConformanceSuite):
    guarantee = Guarantee.EXACTLY_ONCE

    @pytest.fixture
    def simulator(self, clock):
        simulator = NostrSimulator(clock)
        # A real page is 500 events, which takes too long to sign here.
        simulator.page_size = 20
        return simulator
