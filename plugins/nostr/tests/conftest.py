from contextlib import asynccontextmanager

import pytest

from msglife_core.sdk import hookimpl
from msglife_nostr.simulator import NostrSimulator


class Watcher:
    """An observer that keeps what it is told."""

    def __init__(self):
        self.dropped = []
        self.states = []

    @hookimpl
    def inbound_dropped(self, event, reason):
        self.dropped.append((event.text, reason))

    @hookimpl
    def account_state_changed(self, state, detail):
        self.states.append((state, detail))


@pytest.fixture
def network():
    """Options for the simulator. A test overrides it by parametrizing."""
    return {}


@pytest.fixture
async def simulator(clock, network):
    async with NostrSimulator(clock, **network).running() as simulator:
        yield simulator


@pytest.fixture
def relay(simulator):
    return simulator.relays[0]


@pytest.fixture
async def person(simulator):
    return await simulator.new_person()


@pytest.fixture
def to(person):
    return f"bot:{person.npub}"


@pytest.fixture
def watcher():
    return Watcher()


@pytest.fixture
def turns():
    return []


@pytest.fixture
def eventually(clock):
    """Waits on real time, which is all that a relay knows."""
    return lambda predicate: clock.until(predicate, within=0)


@pytest.fixture
def shows(simulator, eventually):
    async def shows(person, texts):
        await eventually(lambda: len(simulator.chats.texts(person.npub)) >= len(texts))
        assert simulator.chats.texts(person.npub) == texts

    return shows


@pytest.fixture
def serve(start_host, simulator, watcher, turns, eventually):
    """Runs a bot that notes its turns and says nothing, once it has caught up."""

    async def note(turn):
        turns.append(turn)

    @asynccontextmanager
    async def serve(handler=note, **settings):
        greeter, greeted = await simulator.new_person(), []

        async def handle(turn):
            if turn.sender.id == greeter.npub:
                return greeted.append(turn)
            return await handler(turn)

        async with start_host(simulator, [watcher], handler=handle, **settings) as host:
            await eventually(lambda: watcher.states and watcher.states[-1][0] == "ready")
            await simulator.say(greeter.npub, "anybody there?")
            await eventually(lambda: greeted)
            yield host
        watcher.states.clear()

    return serve


@pytest.fixture
def heard(simulator, person, turns, eventually):
    """The texts that have reached the handler, once all that `person` has said is through."""

    async def heard():
        last = await simulator.say(person.npub, "that is all")
        await eventually(lambda: any(turn.raw["id"] == last.id for turn in turns))
        return [turn.text for turn in turns if turn.text != last.text]

    return heard
