from contextlib import asynccontextmanager

import pytest

from msglife_core.testing import Witness
from msglife_matrix.simulator import MatrixSimulator, Synapse


class Bot(Witness):
    """Repeats what it is told, and keeps its turns and what was dropped."""

    def __init__(self):
        super().__init__()
        self.turns = []

    async def answer(self, turn):
        self.turns.append(turn)
        return f"re: {turn.text}"

    @property
    def heard(self):
        return [turn.text for turn in self.turns]


@pytest.fixture(scope="session")
def server():
    with Synapse.running() as server:
        yield server


@pytest.fixture(autouse=True)
def quick_secret_storage(monkeypatch):
    """Each test's new bot would spend half a second on stretching its passphrase."""
    monkeypatch.setattr("msglife_matrix.encryption.secret_storage._ITERATIONS", 1000)


@pytest.fixture
async def matrix(clock, server):
    async with MatrixSimulator(clock, server).running() as simulator:
        yield simulator


@pytest.fixture
async def room(matrix):
    return await matrix.new_conversation()


@pytest.fixture
def to(room):
    return f"bot:{room}"


@pytest.fixture
def bot():
    return Bot()


@pytest.fixture
def listen(bot):
    """A handler that does not answer, which spares the server."""

    async def listen(turn):
        bot.turns.append(turn)

    return listen


@pytest.fixture
def until(clock):
    """Waits on real time, which is all that the server knows."""
    return lambda predicate: clock.until(predicate, within=0, timeout=60)


@pytest.fixture
def serve(start_host, matrix, bot, until):
    """Runs the bot, from the moment that its first sync is in the journal."""

    def is_polling(requests):
        return any(url.query.get("timeout", "0") != "0" for _, url in requests)

    @asynccontextmanager
    async def serve(handler=bot.answer, **settings):
        before = len(matrix.requests)
        async with start_host(matrix, [bot], handler=handler, **settings) as host:
            await until(lambda: is_polling(matrix.requests[before:]))
            yield host

    return serve
