"""Real processes under SIGKILL. MSGLIFE_KILLS=50 makes it a long campaign."""

import itertools

import pytest

from msglife_core.testing import run_campaign
from msglife_tlon.simulator import TlonSimulator


class EveryKindOfChat(TlonSimulator):
    """Channels, DMs and group DMs in turn, and a thread in every second channel."""

    def __init__(self):
        super().__init__()
        self._kinds = itertools.cycle(["channel", "dm", "thread", "club"])
        self._threads = {}

    async def new_conversation(self):
        kind = next(self._kinds)
        self.kind = "channel" if kind == "thread" else kind
        conversation = await super().new_conversation()
        if kind == "thread":
            self._threads[conversation] = await self.new_thread(conversation)
        return conversation

    async def say(self, conversation, text, *, thread=None):
        return await super().say(conversation, text, thread=self._threads.get(conversation))


@pytest.mark.timeout(900)
async def test_kills_lose_nothing_and_repeat_nothing():
    report = await run_campaign(EveryKindOfChat(), kills=3, seed=1, account={"lands_within": 1})
    print(report)
    assert not report.findings, str(report)
    assert not report.marked
    assert not report.held
