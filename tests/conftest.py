import os

import pytest


@pytest.fixture(autouse=True)
def _no_settings_from_the_environment(monkeypatch):
    for name in os.environ.keys() - {"MSGLIFE_KILLS", "MSGLIFE_SCHEDULES"}:
        if name.startswith("MSGLIFE_"):
            monkeypatch.delenv(name)


@pytest.fixture
def echo():
    async def handler(turn):
        handler.turns.append(turn)
        return f"re: {turn.text}"

    handler.turns = []
    return handler
