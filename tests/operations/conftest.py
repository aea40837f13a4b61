import pytest

from msglife_core import Host
from msglife_core.testing import Fault


@pytest.fixture
def beside(msglife_store, chat, clock):
    """An operator's own host, as in another process."""

    def make(simulator=chat, **settings):
        account = {**simulator.account(), "allow_from": ["*"], "pace": False, **settings}
        return Host(msglife_store, {"bot": account}, worker=False, clock=clock)

    return make


@pytest.fixture
def send_held(chat, clock):
    async def send(host, content="Booked.", fault=Fault.HANG_UP, on=chat, skip=0, **options):
        on.faults.inject(fault, skip=skip)
        result = await clock.run(host.send(on.address, content, timeout=3600, **options))
        assert result.status == "unknown_after_send"
        return result.id

    return send


@pytest.fixture
def listed():
    async def collect(box, **where):
        return [row async for row in box.list(**where)]

    return collect
