from contextlib import asynccontextmanager

import pytest

from msglife_core.testing import Witness
from msglife_tlon.simulator import TlonSimulator


@pytest.fixture
async def ship(clock):
    async with TlonSimulator(clock).running() as ship:
        yield ship


@pytest.fixture
def nest(ship):
    return ship.new_channel()


@pytest.fixture(params=["channel", "dm", "club"])
async def anywhere(request, ship):
    ship.kind = request.param
    return await ship.new_conversation()


class Bot(Witness):
    """Answers every turn, and keeps what a host tells its observers."""

    def __init__(self, ship, start_host, clock):
        super().__init__()
        self.turns = []
        self._ship, self._start_host, self._clock = ship, start_host, clock

    @asynccontextmanager
    async def serving(self, **settings):
        async with self._start_host(self._ship, [self], handler=self.answer, **settings) as host:
            await self._clock.until(lambda: self._ship.is_heard)
            await self._clock.settle()
            yield host

    def sending(self, **settings):
        return self._start_host(self._ship, [self], **settings)

    async def answer(self, turn):
        self.turns.append(turn)
        return f"re: {turn.text}"

    async def shows(self, conversation, *texts):
        await self._clock.until(lambda: len(self._ship.chats.texts(conversation)) >= len(texts))
        await self._clock.settle()
        assert self._ship.chats.texts(conversation) == list(texts)

    async def drops(self, text, reason):
        await self._clock.until(lambda: (text, reason) in self.dropped)

    async def reports(self, words):
        await self._clock.until(lambda: self.was_told(words))


@pytest.fixture
def bot(ship, start_host, clock):
    return Bot(ship, start_host, clock)
