import os

import pytest

from msglife_core import hookimpl


@pytest.fixture(autouse=True)
def _no_settings_from_the_environment(monkeypatch):
    for name in os.environ.keys() - {"MSGLIFE_KILLS", "MSGLIFE_SCHEDULES"}:
        if name.startswith("MSGLIFE_"):
            monkeypatch.delenv(name)


class Witness:
    """An observer that keeps what it is told."""

    def __init__(self):
        self.sent, self.undelivered, self.dropped, self.states = [], [], [], []

    @hookimpl
    def message_sent(self, result):
        self.sent.append(result)

    @hookimpl
    async def message_undelivered(self, result):
        self.undelivered.append(result)

    @hookimpl
    def inbound_dropped(self, event, reason):
        self.dropped.append((event.text, reason))

    @hookimpl
    def account_state_changed(self, state, detail):
        self.states.append((state, detail))


@pytest.fixture
def witness():
    return Witness()


@pytest.fixture
def echo():
    async def handler(turn):
        handler.turns.append(turn)
        return f"re: {turn.text}"

    handler.turns = []
    return handler
