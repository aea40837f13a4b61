"""The campaign against a bot that answers each question at once."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import anyio

from ..._model.receipt import Status
from ...sdk.simulator import Fault, Simulator
from ._campaign import Campaign
from ._process import BotProcess
from ._report import Report, question_answered_by, tally

_ASKED_WHILE_DOWN = 3
_MOST_ASKED_WHILE_UP = 12


async def run_campaign(
    simulator: Simulator,
    kills: int = 50,
    seed: int = 1,
    *,
    chats: int = 10,
    streamed: bool = False,
    account: Mapping[str, Any] | None = None,
    faults: Mapping[Fault, float] | None = None,
    pause: float = 0,
    patience: float = 60,
    folder: Path | None = None,
) -> Report:
    """SIGKILL a real `msglife run` process again and again, and count the damage.

    All of it runs on real time, so the simulator's clock must not have been moved.

    Args:
        simulator: Running or not. Its `account()` must name the plugin by its entry point.
        kills: `MSGLIFE_KILLS` in the environment overrides it.
        seed: Fixes the questions, faults and waits, though not the scheduler's timing.
        streamed: Answers are streamed, and so previewed.
        account: Settings to lay over the simulator's.
        faults: The odds of each fault for a send. By default about one call in 14 fails.
        pause: Seconds between a kill and the restart.
        patience: Seconds without a call after which what is unanswered counts as lost.
        folder: Where to leave the store and `bot.log`. By default they are removed.
    """
    campaign = _ReplyCampaign(simulator, "stream" if streamed else "answer", seed, patience)
    return await campaign.run(
        kills, chats=chats, account=account, faults=faults, pause=pause, folder=folder
    )


class _ReplyCampaign(Campaign[Report]):
    """People who ask faster than the bot can answer."""

    async def _talk(self, bot: BotProcess) -> None:
        await self._ask_until_it_calls(bot, _ASKED_WHILE_DOWN)
        for _ in range(self._chance.randint(0, _MOST_ASKED_WHILE_UP)):
            await self._ask(1)
            await anyio.sleep(self._chance.uniform(0, 0.02))
        # Left to chance, few kills would fall between a call and its receipt.
        if self._chance.random() < 0.5:
            called = self._next_call()
            await self._ask(1)
            await self._wait(bot, called, 0.5)

    async def _report(self, bot: BotProcess, kills: int) -> Report:
        rows = await bot.outbox(Status.UNKNOWN_AFTER_SEND)
        held = {question for row in rows if (question := question_answered_by(row["text"]))}
        return tally(kills, self._asked, self._shown(), held)
