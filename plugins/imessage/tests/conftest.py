import pytest

from msglife_imessage.simulator import IMessageSimulator


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
async def mac():
    async with IMessageSimulator().running() as simulator:
        yield simulator


@pytest.fixture
async def chat(mac):
    return await mac.new_conversation()
