from contextlib import asynccontextmanager

import pytest

from msglife_core.testing import Witness
from msglife_slack.simulator import SlackSimulator


@pytest.fixture
def options():
    return {}


@pytest.fixture
async def slack(clock, options):
    async with SlackSimulator(clock, **options).running() as simulator:
        yield simulator


@pytest.fixture
async def channel(slack):
    return await slack.new_conversation()


@pytest.fixture
def send(clock, channel):
    """Send to the channel, and let as much time pass as the result takes."""

    def send(host, content, **options):
        return clock.run(host.send(f"bot:{channel}", content, timeout=3600, **options))

    return send


class Bot(Witness):
    """Answers "re: TEXT", and keeps what it sees as a handler and as an observer."""

    def __init__(self, slack, start_host, clock):
        super().__init__()
        self.turns = []
        self._slack, self._start_host, self._clock = slack, start_host, clock

    async def answer(self, turn):
        self.turns.append(turn)
        return f"re: {turn.text}"

    @property
    def drops(self):
        return [reason for _, reason in self.dropped if reason != "echo"]

    @asynccontextmanager
    async def serving(self, handler=None, **settings):
        events, before = self._slack.events, self._slack.events.connections
        is_socket = "app_token" in self._slack.account()
        handler = handler or self.answer
        async with self._start_host(self._slack, [self], handler=handler, **settings) as host:
            await self.sees(lambda: events.connections > before or not is_socket)
            yield host
        await self.sees(lambda: not events.sockets)

    async def sees(self, predicate, within=0):
        await self._clock.until(predicate, within=within)
        await self._clock.settle()

    async def has_said(self, channel, *texts, within=0):
        try:
            await self.sees(lambda: len(self._slack.chats.texts(channel)) >= len(texts), within)
        finally:
            assert self._slack.chats.texts(channel) == list(texts)


@pytest.fixture
def bot(slack, start_host, clock):
    return Bot(slack, start_host, clock)
