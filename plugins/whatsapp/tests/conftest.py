import pytest

from msglife_core.testing import wait_idle
from msglife_whatsapp.simulator import WhatsAppSimulator


@pytest.fixture
async def whatsapp(clock):
    async with WhatsAppSimulator(clock).running() as simulator:
        yield simulator


@pytest.fixture
async def chat(whatsapp):
    return await whatsapp.new_conversation()


@pytest.fixture
def to(chat):
    return f"bot:{chat}"


@pytest.fixture
def turns():
    return []


@pytest.fixture
def answer(turns):
    async def answer(turn):
        turns.append(turn)
        return f"re: {turn.text}"

    return answer


@pytest.fixture
async def host(whatsapp, start_host, witness, answer):
    async with start_host(whatsapp, [witness], handler=answer) as host:
        yield host


@pytest.fixture
def deliver(clock):
    """Give the host these webhooks, and let it do all that follows."""

    async def deliver(host, *requests):
        for request in requests:
            assert (await host.handle_webhook("bot", request.body, request.headers)).status == 200
        await wait_idle(host, clock)

    return deliver
