import json

import pytest
from google.apps import chat_v1

from msglife_core.testing import wait_idle
from msglife_googlechat.simulator import GoogleChatSimulator


@pytest.fixture
def options():
    """The simulator's, for a test to parametrize."""
    return {}


@pytest.fixture
def checked_simulator(clock, options):
    """Every message of every test must also satisfy Google's own model, which is strict."""
    google = GoogleChatSimulator(clock, **options)
    yield google
    for *_, body in google.requests:
        if body is not None:
            chat_v1.Message.from_json(json.dumps(body))


@pytest.fixture
async def google(checked_simulator):
    async with checked_simulator.running() as simulator:
        yield simulator


@pytest.fixture
async def chat(google):
    return await google.new_conversation()


@pytest.fixture
def to(chat):
    return f"bot:{chat}"


@pytest.fixture
async def sender(google, start_host, witness):
    """A host that only sends."""
    async with start_host(google, [witness]) as host:
        yield host


class Bot:
    """A host whose handler keeps each turn, and answers "re: TEXT"."""

    def __init__(self, google, clock):
        self.turns = []
        self.host = None
        self._google = google
        self._clock = clock

    async def answer(self, turn):
        self.turns.append(turn)
        return f"re: {turn.text}"

    async def post(self, request):
        return await self.host.handle_webhook("bot", request.body, request.headers)

    async def take(self, *requests):
        """Deliver those that are webhooks, and wait until every event has been dealt with."""
        for request in filter(None, requests):
            assert (await self.post(request)).status == 200
        await self._clock.until(lambda: not self._google.pubsub.waiting, within=60)
        await wait_idle(self.host, self._clock)

    async def hear(self, message):
        await self.take(self._google.webhook_for(message))
        return self.turns[-1]

    @property
    def heard(self):
        return [turn.text for turn in self.turns]


@pytest.fixture
def unstarted_bot(google, clock):
    return Bot(google, clock)


@pytest.fixture
async def bot(unstarted_bot, google, start_host, witness):
    async with start_host(google, [witness], handler=unstarted_bot.answer) as unstarted_bot.host:
        yield unstarted_bot
