"""A process that has lost its turns, as when a cleaner removes its lock file."""

import anyio
import pytest

from msglife_core import Host, StoreError
from msglife_core.testing import serving


async def test_a_lost_run_sends_nothing_even_on_the_owner(chat, clock, tmp_path):
    runs = []

    async def answer(turn):
        runs.append(turn)
        await turn.send("Begun")
        if turn.attempt == 1:
            await anyio.sleep_forever()
        return "Done"

    account = {**chat.account(), "allow_from": "*", "pace": False}
    async with Host(tmp_path / "bot.db", {"bot": account}) as host, serving(host, answer):
        await chat.say("room", "hi")
        await clock.until(chat.texts, within=0)
        [lock] = tmp_path.glob("bot.db.locks/holder-*")
        lock.unlink()
        await clock.until(lambda: len(chat.texts()) > 1, within=0)
        with pytest.raises(StoreError, match="taken over"):
            await runs[0].send("Late")
    assert chat.texts() == ["Begun", "Done"]
