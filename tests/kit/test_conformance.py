"""Honest channels of different shapes pass, and earn what they should."""

import pytest

from msglife_core.sdk import AckPolicy, Capability, MediaMode
from msglife_core.testing import ConformanceSuite, FakeChat, Guarantee


class TestNonceAndHistory(ConformanceSuite):
    guarantee = Guarantee.EXACTLY_ONCE

    @pytest.fixture
    def simulator(self, clock):
        return FakeChat(clock, idempotent_for=180, reconciles=True)


class TestWebhookWithFallbacks(ConformanceSuite):
    guarantee = Guarantee.MARKED

    @pytest.fixture
    def simulator(self, clock):
        degraded = {
            Capability(n) for n in ("poll", "buttons", "native_quote", "reply_to", "silent")
        }
        return FakeChat(
            clock,
            webhook=True,
            without=[*degraded, "thread", "edit", "delete", "react"],
            fallbacks=degraded,
            media_mode=MediaMode.URL_ONLY,
            on_unknown="resend",
            ack_policies=(AckPolicy.AFTER_RECEIVE_RECORD,),
        )
