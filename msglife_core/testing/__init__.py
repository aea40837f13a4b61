"""Tools for testing bots and channels. The fixtures come with the pytest plugin."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..sdk.simulator import Fault
    from ._clock import FakeClock
    from ._fake_channel import FakeChannel
    from ._fake_chat import FakeChat
    from ._hosts import HostStarter, crash, serving, wait_idle
    from ._store import FaultyStore
    from ._witness import Witness
    from .campaign import (
        AgentReport,
        BroadcastReport,
        Report,
        run_agent_campaign,
        run_broadcast_campaign,
        run_campaign,
    )
    from .conformance import ConformanceSuite, Effect, Guarantee, Scene

__all__ = [
    "AgentReport",
    "BroadcastReport",
    "ConformanceSuite",
    "Effect",
    "FakeChannel",
    "FakeChat",
    "FakeClock",
    "Fault",
    "FaultyStore",
    "Guarantee",
    "HostStarter",
    "Report",
    "Scene",
    "Witness",
    "crash",
    "run_agent_campaign",
    "run_broadcast_campaign",
    "run_campaign",
    "serving",
    "wait_idle",
]

# Imported on first use, because every pytest run imports this package for its plugin.
_HOMES = {
    "AgentReport": ".campaign",
    "BroadcastReport": ".campaign",
    "ConformanceSuite": ".conformance",
    "Effect": ".conformance",
    "FakeChannel": "._fake_channel",
    "FakeChat": "._fake_chat",
    "FakeClock": "._clock",
    "Fault": "..sdk.simulator",
    "FaultyStore": "._store",
    "Guarantee": ".conformance",
    "HostStarter": "._hosts",
    "Report": ".campaign",
    "Scene": ".conformance",
    "Witness": "._witness",
    "crash": "._hosts",
    "run_agent_campaign": ".campaign",
    "run_broadcast_campaign": ".campaign",
    "run_campaign": ".campaign",
    "serving": "._hosts",
    "wait_idle": "._hosts",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_HOMES[name], __name__), name)
