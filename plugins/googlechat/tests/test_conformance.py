import inspect
import os

import pytest

from msglife_core.testing import ConformanceSuite, Guarantee

# What a webhook or an add-on changes. `MSGLIFE_WHOLE_KIT=1` runs every check for those too.
RECEIVING = ("webhook", "click", "event", "journal", "ack_policy", "content_is_put", "group")
RECEIVING += ("membership", "command", "private")


class TestPubSub(ConformanceSuite):
    guarantee = Guarantee.EXACTLY_ONCE

    @pytest.fixture
    def simulator(self, checked_simulator):
        return checked_simulator


class TestAddOnByWebhook(TestPubSub):
    @pytest.fixture
    def options(self):
        return {"audience": "url", "add_on": True}


if not os.environ.get("MSGLIFE_WHOLE_KIT"):
    for name, _ in inspect.getmembers(ConformanceSuite):
        if name.startswith("test_") and not any(word in name for word in RECEIVING):
            setattr(TestAddOnByWebhook, name, None)
